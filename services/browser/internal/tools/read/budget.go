package read

import (
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// MCP clients cut long results, and a cursor would then skip what they cut. So a call that names no budget gets under 30,000 characters.
const (
	// outlineBudget is the default for an outline and for a list of diagnostics, in tokens.
	outlineBudget = 2000
	// dataBytes is the default for controls and for extracted data.
	dataBytes = 24_000
	// resultBytes bounds a whole result, and leaves room for what ask_human puts around it.
	resultBytes = 27_000
	// leastBudget is enough for some text, in either unit.
	leastBudget = 20
	// leastPart lets an ordinary row come whole under the smallest budget.
	leastPart = 300
)

// budgeted returns the budget of a call for data, and a viewer that counts in its unit: tokens if the call names one, or else bytes.
func (v Viewer) budgeted(tokens int) (Viewer, int) {
	if tokens > 0 {
		return v, tokens
	}
	v.countsBytes = true
	return v, dataBytes
}

// cost is what a value takes from a budget.
func (v Viewer) cost(value any) int {
	if text, isText := value.(string); isText && !v.countsBytes {
		return view.Tokens(text)
	}
	encoded, _ := result.Encode(value) // what does not encode fails the call when its result is sent
	if v.countsBytes {
		return len(encoded) + len(",")
	}
	return view.Tokens(string(encoded))
}

// head returns the start of a text that fits a budget, ending between words where it can.
func (v Viewer) head(text string, budget int) string {
	const maxBytesPerToken = 5
	budget = max(budget, leastBudget)
	for size := budget * maxBytesPerToken; ; size = size * 9 / 10 {
		part := text
		if size < len(text) {
			part = strings.ToValidUTF8(text[:size], "")
			if space := strings.LastIndexAny(part, " \n"); space > size/2 {
				part = part[:space+1]
			}
		}
		if v.cost(part) <= budget {
			return part
		}
	}
}

// Fit takes the longest members out of a result until it is short enough, and keeps them for extract to give in parts.
func (v Viewer) Fit(o result.Object) result.Object {
	v.countsBytes = true
	if v.cost(o) < resultBytes/4 { // masking cannot make it too long
		return o
	}
	o = o.Filter(v.call.Filter.Aside)
	var rest result.Object
	var names []string
	for v.cost(o) > resultBytes {
		longest := slices.MaxFunc(o, func(a, b result.Member) int { return v.cost(a.Value) - v.cost(b.Value) })
		rest, names = append(rest, longest), append(names, longest.Key)
		o = slices.DeleteFunc(o, func(m result.Member) bool { return m.Key == longest.Key })
	}
	if rest == nil {
		return o
	}
	encoded, _ := result.Encode(rest) // likewise
	e := &extraction{rule: "rest", site: v.call.Filter.Site, text: new(string(encoded)), flagged: v.call.Filter.Flagged}
	return o.With("rest_cursor", v.tools.extractionCursor(e, view.Position{})).
		With("rest", result.Clean{Value: "Too long for one result: " + strings.Join(names, ", ") + ". Call extract with this cursor for that JSON, in parts."})
}
