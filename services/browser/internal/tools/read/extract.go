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
	ragged  bool // an item has only as many members as values
	columns []column
	items   [][]*extract.Value

	text    *string // a single value, filtered
	flagged int     // by the filter, in the text or the keys
}

// column is one member of every item.
type column struct{ key, name, attribute string }

// Extract is the tool extract.
func (v Viewer) Extract(args toolspec.ExtractArgs) (result.Object, error) {
	v, budget := v.budgeted(args.Budget)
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
	o := v.extractPage(v.newExtraction(name, rule, found), view.Position{}, budget)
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
func (v Viewer) extractPage(e *extraction, from view.Position, budget int) result.Object {
	v.call.Filter.Site = e.site
	v.call.Filter.Flagged += e.flagged
	o := result.Object{}.With("rule", result.Clean{Value: e.rule}).With("security_flags", []string{})
	if e.partial {
		o = o.With("partial", result.Clean{Value: "The page has more than one extraction takes (50,000 items, 256 columns, 8 MB of text), so the end is missing."})
	} else if e.undrawn != "" {
		o = o.With("partial", result.Clean{Value: e.undrawn})
	}
	var (
		value any
		next  view.Position
		end   int
		unit  string
	)
	switch {
	case e.list:
		value, next = v.extractItems(e, from, budget)
		end, unit = len(e.items), "items"
		o = o.Join(partMarks(from, next))
	case e.text != nil:
		part := v.head((*e.text)[min(from.Index, len(*e.text)):], budget)
		value, next.Index, end, unit = v.call.Masker.Text(part, e.site), from.Index+len(part), len(*e.text), "bytes" // a secret may have been learnt since
	}
	if next.Index < end {
		o = o.With("next_cursor", v.tools.extractionCursor(e, next)).
			With("left", result.Clean{Value: fmt.Sprintf("%d more %s", end-next.Index, unit)})
	}
	return o.With("result", result.Clean{Value: value}).Untrusted()
}

// partMarks says that a result holds only a part of an item, if so.
func partMarks(from, next view.Position) (o result.Object) {
	if from.Offset > 0 {
		o = o.With("continued", true)
	}
	if next.Offset > 0 {
		o = o.With("warning", result.Clean{Value: "This item is over the budget, so it comes in parts. The cursor gives the rest of its values."})
	}
	return o
}

// extractItems returns the items that fit a budget, or else a part of one, and where to go on.
func (v Viewer) extractItems(e *extraction, from view.Position, budget int) (items []result.Object, next view.Position) {
	items = []result.Object{}
	left := budget
	for i := from.Index; i < len(e.items); i++ {
		flagged := v.call.Filter.Flagged
		item := v.extractItem(e, e.items[i])
		left -= v.cost(item) + 1
		switch {
		case left >= 0 && from.Offset == 0:
			items = append(items, item)
		case len(items) > 0:
			v.call.Filter.Flagged = flagged
			return items, view.Position{Index: i}
		default:
			part, offset := v.itemPart(item, from.Offset, max(budget, leastPart))
			if offset == 0 {
				i++
			}
			return append(items, part), view.Position{Index: i, Offset: offset}
		}
	}
	return items, view.Position{Index: len(e.items)}
}

func (v Viewer) extractItem(e *extraction, values []*extract.Value) result.Object {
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
	if e.ragged {
		return item[:len(values)]
	}
	return item
}

// itemPart returns one budget of an item's members from an offset, and the offset of the rest or 0.
// An offset counts the bytes of the values, and one more for each member.
func (v Viewer) itemPart(item result.Object, offset, budget int) (part result.Object, next int) {
	part = result.Object{}
	end := 0
	for _, m := range item {
		text, isText := m.Value.(string)
		start := max(end, offset)
		end += len(text) + 1
		if end <= offset {
			continue
		}
		budget -= v.cost(result.Object{{Key: m.Key}})
		if budget < leastBudget && len(part) > 0 {
			return part, start
		}
		rest := text[len(text)-(end-1-start):]
		piece := v.head(rest, budget)
		if isText {
			m.Value = piece
		}
		part, budget = append(part, m), budget-v.cost(piece)
		if len(piece) < len(rest) {
			return part, start + len(piece)
		}
	}
	return part, 0
}

// extractionCursor keeps an extraction, and names a place in it.
func (t *Tools) extractionCursor(e *extraction, at view.Position) result.Clean {
	return result.Clean{Value: fmt.Sprintf("x%d.%d.%d", t.extracts.serial(e), at.Index, at.Offset)}
}

func (t *Tools) resumeExtraction(cursor string) (e *extraction, at view.Position, err error) {
	var serial int
	_, err = fmt.Sscanf(cursor, "x%d.%d.%d", &serial, &at.Index, &at.Offset)
	e = t.extracts.get(serial)
	if err != nil || e == nil || at.Index < 0 || at.Offset < 0 || e.text != nil && at.Index < len(*e.text) && !utf8.RuneStart((*e.text)[at.Index]) {
		return nil, at, result.Fail("stale_cursor", "That cursor is not from one of the last %d cut extractions. Extract again without it.", keptListings)
	}
	return e, at, nil
}
