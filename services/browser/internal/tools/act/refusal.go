package act

import (
	"cmp"
	"fmt"

	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// problems say what is wrong with a field in place of the browser's message, which may quote part of a masked value or give its length.
var problems = map[string]string{
	"valueMissing":    "It is required.",
	"typeMismatch":    "Its value is not of the right kind.",
	"patternMismatch": "Its value does not have the requested format.",
	"tooShort":        "Its value is too short.",
	"tooLong":         "Its value is too long.",
}

// refusedForm fails a step whose form the browser would not submit.
func (st *step) refusedForm(s subject, verb string) error {
	state := st.reader.Tab.State()
	if st.call.Driver != "" || state.Document != st.document || state.Stalled != nil {
		return nil
	}
	if s.facts.Form != nil && st.after == nil && (verb == "click" || verb == "press") && !st.reader.Tab.Navigating() {
		st.after, _ = st.reader.Read(st.call.Context(), false) // the report meets any error
	}
	refusal := st.reader.TakeRefusal()
	if refusal == nil {
		return nil
	}
	field, message := "a field that does not show", cmp.Or(problems[refusal.Problem], "Its value is not valid.")
	if control := st.reader.Last().ByRef(refusal.Field); control != nil {
		field = view.Clip(view.Control(st.call.Filter, control, view.Options{}), read.MaxShort/2)
		if value := view.Value(st.call.Filter, control); value == "" || value == *control.Value && !st.reader.Covers(control.Ref) {
			message = fmt.Sprint(st.viewer.Short(refusal.Message).Value)
		}
	}
	f := result.Fail("invalid_form", "The browser did not submit the form, because of %s: %s", field, message)
	if refusal.More > 0 {
		return f.With("more_invalid_fields", refusal.More)
	}
	return f
}
