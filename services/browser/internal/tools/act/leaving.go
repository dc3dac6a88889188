package act

import (
	"slices"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/leaving"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// entry finds the masked values in what an input enters. Call it before the input is prepared, which makes a password of any text in a password field.
func (st *step) entry(s subject, in input) (leaving.Entry, error) {
	if in.text == "" || st.call.Driver != "" {
		return nil, nil
	}
	entry, err := st.call.Traffic.Values().Typed(kept(s, in.verb != "type" && in.verb != "press"), in.text, s.facts.Secret)
	return entry, notEntered(err)
}

func notEntered(err error) error {
	if err != nil {
		return result.Fail("invalid_value", "Nothing was done: %v.", err)
	}
	return nil
}

// noteForeign has a value that the agent has typed out judged as its placeholder would be.
func (st *step) noteForeign(v *events.Value, entry leaving.Entry, site string) {
	source := st.call.Traffic.Values().Foreign(entry, site)
	if v != nil && source != nil && (v.Sites == nil || slices.Contains(v.Sites, site)) {
		v.Kind, v.Sites = source.Kind, source.Sites
	}
}

// leavingByForm lists the entered values that an action's form would take to another site, so that whoever approves the action sees them.
func (st *step) leavingByForm(s subject, effect events.Effect) []events.Leaving {
	values, form := st.call.Traffic.Values(), effect.Target.Form
	if form == nil || !form.Submits || effect.Verb != "click" && effect.Verb != "press" || site.Of(form.Action) == "" || !values.Any() {
		return nil
	}
	var parts []string
	for _, f := range s.facts.Form.Fields {
		parts = append(parts, f.Value)
	}
	return values.To(site.Of(form.Action), site.Of(s.url), parts...)
}
