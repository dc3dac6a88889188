package read

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/mask"
	sites "github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const maxHeading = 200 // bytes of a table's key

// extraction is what a rule found at one moment. It is read in pages, so each item comes once even if the page moves on.
type extraction struct {
	rule    string
	site    string
	partial bool
	undrawn string

	list    bool
	columns []column
	items   [][]*extract.Value

	text    *string // a single value, filtered
	flagged int     // by the filter, in the text or the keys
}

// column is one member of every item.
type column struct{ key, name, attribute string }

// Extract is the tool extract.
func (v Viewer) Extract(args toolspec.ExtractArgs) (result.Object, error) {
	budget := cmp.Or(args.Budget, jsonBudget)
	if args.Artifact != "" || strings.HasPrefix(args.Cursor, fileCursor) {
		return v.extractFile(args, budget)
	}
	if args.Cursor != "" {
		e, from, err := v.tools.resumeExtraction(args.Cursor)
		if err != nil {
			return nil, err
		}
		return v.extractPage(e, from, budget), nil
	}
	name, rule, err := v.tools.rule(args)
	if err != nil {
		return nil, err
	}
	r, err := v.Tab()
	if err == nil {
		_, err = r.Read(v.call.Context(), false) // finds the frames, the closed shadow roots and the passwords
	}
	if err != nil {
		return nil, err
	}
	found, err := r.Extract(v.call.Context(), rule, v.SeenAttribute, v.guardEditors(r))
	switch {
	case err != nil:
		return nil, err
	case found.Invalid != "":
		return nil, result.Invalid("ScriptEvalError: a selector of the rule is not valid CSS.").With("selector", v.call.Echo(found.Invalid))
	case found.Partial && found.Items == nil && found.Rows == nil:
		return nil, result.Fail("too_large", "The first match alone has over 8 MB of text. Use a narrower selector.")
	}
	o := v.extractPage(v.newExtraction(name, rule, found), 0, budget)
	var problems result.Object
	for _, p := range found.Problems(rule) {
		problems = problems.With(p.Key, v.call.Echo(p.Text))
	}
	if problems != nil {
		o = o.With("errors", problems)
	}
	if args.Debug {
		o = o.With("script", v.call.Echo(found.Script))
	}
	return o, nil
}

func (t *Tools) rule(args toolspec.ExtractArgs) (string, extract.Rule, error) {
	if (args.RuleName == "") == (args.Inline == nil) {
		return "", extract.Rule{}, result.Invalid("Give exactly one of rule_name, inline and artifact.")
	}
	if args.Inline != nil {
		rule, err := extract.Parse(*args.Inline)
		if err != nil {
			return "", rule, result.Invalid("inline: %v.", err)
		}
		return extract.Inline, rule, nil
	}
	rule, ok := t.cfg.Rules[args.RuleName]
	if !ok {
		names := strings.Join(slices.Sorted(maps.Keys(t.cfg.Rules)), ", ")
		return "", rule, result.Fail("unknown_rule", "No rule has that name. Give inline, or one of: %s.", view.Clip(names, MaxURL))
	}
	return args.RuleName, rule, nil
}

func (v Viewer) newExtraction(name string, rule extract.Rule, found *extract.Found) *extraction {
	e := &extraction{rule: name, site: cmp.Or(sites.Of(found.URL), v.call.Filter.Site), partial: found.Partial, undrawn: found.Undrawn, list: rule.Table || rule.Fields != nil, items: found.Items}
	v.call.Filter.Site = e.site
	for _, field := range rule.Fields {
		e.columns = append(e.columns, column{field.Name, field.Name, field.Attribute})
	}
	if rule.Table {
		headings, body, partial := extract.Table(found.Rows)
		e.items, e.partial = body, e.partial || partial
		shown := make([]string, len(headings))
		for i, heading := range headings {
			shown[i] = view.Clip(v.call.Filter.Text(heading), maxHeading)
		}
		for i, key := range extract.Keys(shown) {
			e.columns = append(e.columns, column{key: key, name: view.Clip(headings[i], maxHeading)})
		}
	}
	e.text = v.extracted(found.Value, column{attribute: rule.Attribute})
	e.flagged = v.call.Filter.Flagged
	return e
}

// extracted filters one value by all that is known of it. It returns nil if there is none.
func (v Viewer) extracted(value *extract.Value, col column) *string {
	return filterValue(v.call.Filter, value, col)
}

// SeenAttribute is a reader.Seen: selectors match an attribute as extract would give it.
func (v Viewer) SeenAttribute(attribute string, value *extract.Value) []string {
	masked := *filterValue(&view.Filter{Masker: v.call.Masker}, value, column{attribute: attribute})
	if masked == value.Text {
		return nil
	}
	return []string{v.call.AsSeen(masked), v.call.Masker.RevealTyped(masked)}
}

func filterValue(f *view.Filter, value *extract.Value, col column) *string {
	switch {
	case value == nil || value.Missing != "":
		return nil
	case value.Text == "":
		return new("")
	case value.Secret:
		return new(f.Masker.Secret(value.Text, f.Site))
	case value.Hidden:
		return new(events.SecretPlaceholder) // with no number: a numbered secret is masked everywhere, and these are often order numbers
	}
	for _, name := range slices.Concat(value.Names, []string{col.attribute, col.name}) {
		if mask.SecretName(name) {
			return new(f.Field(name, value.Text))
		}
	}
	if col.attribute != "" && col.attribute != "textContent" && col.attribute != "innerText" && strings.ContainsAny(value.Text, "/?#") {
		return new(f.URL(value.Text))
	}
	return new(f.Text(value.Text))
}

// extractPage is one budget of an extraction. What a client must not lose comes before the result.
func (v Viewer) extractPage(e *extraction, from, budget int) result.Object {
	v.call.Filter.Site = e.site
	v.call.Filter.Flagged += e.flagged
	o := result.Object{}.With("rule", result.Clean{Value: e.rule}).With("security_flags", []string{})
	if e.partial {
		o = o.With("partial", result.Clean{Value: "The page has more than one extraction takes (50,000 items, 256 columns, 8 MB of text), so the end is missing."})
	} else if e.undrawn != "" {
		o = o.With("partial", result.Clean{Value: e.undrawn})
	}
	var (
		value     any
		next, end int
		unit      string
	)
	switch {
	case e.list:
		items, clipped := v.extractItems(e, from, budget)
		value, next, end, unit = items, from+len(items), len(e.items), "items"
		if clipped {
			o = o.With("warning", result.Clean{Value: "This item is over the budget, so its long values are cut. Ask again with a larger budget."})
		}
	case e.text != nil:
		part := head((*e.text)[min(from, len(*e.text)):], budget)
		value, next, end, unit = v.call.Masker.Text(part, e.site), from+len(part), len(*e.text), "bytes" // a secret may have been learnt since
	}
	if next < end {
		o = o.With("next_cursor", result.Clean{Value: fmt.Sprintf("x%d.%d", v.tools.extracts.serial(e), next)}).
			With("left", result.Clean{Value: fmt.Sprintf("%d more %s", end-next, unit)})
	}
	return o.With("result", result.Clean{Value: value}).Untrusted()
}

// extractItems returns the items that fit a budget, and at least one.
func (v Viewer) extractItems(e *extraction, from, budget int) (items []result.Object, clipped bool) {
	items = []result.Object{}
	left := budget
	for _, values := range e.items[min(from, len(e.items)):] {
		flagged := v.call.Filter.Flagged
		item := make(result.Object, len(e.columns))
		for i, col := range e.columns {
			item[i].Key = col.key
			if i >= len(values) {
				continue
			}
			if text := v.extracted(values[i], col); text != nil {
				item[i].Value = *text
			}
		}
		encoded, _ := result.Encode(item) // strings and nulls
		left -= view.Tokens(string(encoded)) + 1
		if left >= 0 {
			items = append(items, item)
			continue
		}
		if len(items) > 0 {
			v.call.Filter.Flagged = flagged
			return items, false
		}
		return append(items, item), clipValues(item, budget)
	}
	return items, false
}

// clipValues cuts an item's values to equal shares of a budget, and reports whether any was longer.
func clipValues(item result.Object, budget int) (clipped bool) {
	const minShare = 10
	for i, m := range item {
		text, _ := m.Value.(string)
		if part := head(text, max(budget/len(item), minShare)); part != text {
			item[i].Value, clipped = part+"…", true
		}
	}
	return clipped
}

// head returns the start of a text that fits a budget, ending between words where it can.
func head(text string, budget int) string {
	const maxBytesPerToken = 5
	for size := budget * maxBytesPerToken; ; size = size * 9 / 10 {
		part := text
		if size < len(text) {
			part = strings.ToValidUTF8(text[:size], "")
			if space := strings.LastIndexAny(part, " \n"); space > size/2 {
				part = part[:space+1]
			}
		}
		if view.Tokens(part) <= budget {
			return part
		}
	}
}

func (t *Tools) resumeExtraction(cursor string) (e *extraction, at int, err error) {
	var serial int
	_, err = fmt.Sscanf(cursor, "x%d.%d", &serial, &at)
	e = t.extracts.get(serial)
	if err != nil || e == nil || at < 0 || e.text != nil && at < len(*e.text) && !utf8.RuneStart((*e.text)[at]) {
		return nil, 0, result.Fail("stale_cursor", "That cursor is not from one of the last %d cut extractions. Extract again without it.", keptListings)
	}
	return e, at, nil
}
