package act

import (
	"cmp"
	"context"
	"regexp"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
)

// wholeLimit is how long an editor has to give all its text.
const wholeLimit = 2 * time.Second

// keepsText matches the keys that move, select, copy, save or run.
var keepsText = regexp.MustCompile(`^((Control|Meta|Shift)\+)*(Home|End|Escape|Page\w+|Arrow\w+)$|^(Control|Meta)\+[acs]$|\+Enter$`)

// inputTo describes an input for the session's record of them.
func (st *step) inputTo(s subject, in input, effect events.Effect) inputs.Input {
	verb := in.verb
	if verb == "press" && effect.Verb == "click" {
		verb, in.key, in.text = "click", "", ""
	}
	return inputs.Input{
		Verb: verb, Page: st.page, Ref: s.Element.Sibling(s.facts.N).Ref(), Facts: s.facts, Nearby: s.nearby, Sites: []string{site.Of(s.url), st.siteOf(s)},
		Text: in.text, Secret: effect.Value != nil && effect.Value.Secrets != nil, Replace: verb == "fill", Key: in.key,
	}
}

// addChanges adds to a click what it may save, and returns what only a reviewer is shown of an action: whole values, and what it would enter.
func (st *step) addChanges(s subject, in input, effect *events.Effect) (whole gate.Real) {
	if form := s.form(); form != nil {
		for _, field := range form.Fields[:min(len(form.Fields), maxFormFields)] {
			whole.Fields = append(whole.Fields, gate.Text{Raw: field.Value, Masked: st.maskField(field, st.siteOf(s))})
		}
	}
	if st.call.Driver != "" {
		return whole
	}
	hide := func(name, value string) string { return st.call.Masker.Field(name, value, "") }
	record, input := st.call.Traffic.Inputs(), st.inputTo(s, in, *effect)
	isField := s.facts.Value != nil || s.facts.Checked != "" || s.facts.Group != nil
	if effect.Verb == "click" && !isField || in.key == "Enter" {
		whole.SetChanges(record.Unsaved(effect.Page.Document, input), hide)
		effect.Changed, effect.MoreChanged = whole.Logged()
	} else if isField {
		// This is not logged. Known secrets in it are masked when a reviewer asks for it.
		whole.SetChanges(inputs.Intended(input), unlessSecret)
	}
	return whole
}

func unlessSecret(name, value string) string {
	if value != "" && mask.SecretName(name) {
		return events.SecretPlaceholder
	}
	return value
}

// wholeText is all the text of a long code editor, or nil if it gives only part.
func (st *step) wholeText(ctx context.Context, s subject) *string {
	ref := s.Element.Sibling(s.facts.N).Ref()
	ctx, cancel := context.WithTimeout(ctx, wholeLimit)
	defer cancel()
	p, err := st.reader.ReadWhole(ctx, allowed, new(s.Element))
	if err != nil || p.ByRef(ref) == nil || p.ByRef(ref).Has(page.StatePartShown) {
		return nil
	}
	return cmp.Or(p.ByRef(ref).Uncovered, p.ByRef(ref).Value)
}

// followsWhole reports whether an input may change a code editor in a way that only reading all of it shows. Typing says for itself what it leaves.
func (st *step) followsWhole(s subject, in input) bool {
	if s.facts.Editor != reader.CodeEditor || st.call.Driver != "" || in.writes || in.verb != "press" && in.verb != "type" || keepsText.MatchString(in.key) {
		return false
	}
	control := st.page.ByRef(s.Element.Sibling(s.facts.N).Ref())
	return control != nil && control.Has(page.StatePartShown)
}

// allowed lets an editor be read whole as part of an input to it, which has passed the gate.
func allowed(_ reader.Element, ask func() error) error { return ask() }
