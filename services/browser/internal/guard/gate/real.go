package gate

import (
	"slices"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

const (
	maxLabel = 100 // bytes
	minAlike = 3   // shorter values are equal by chance
)

// Text is a whole value, as the page has it and as masked.
type Text struct{ Raw, Masked string }

// Real is what only those who may answer for an effect are shown of it. It is never logged.
type Real struct {
	URL     Text   // of its request, unless that is a message
	Fields  []Text // of its request or its form, in their order
	Changed []RealChange
	More    int // changed fields that were not followed
}

// RealChange is a changed field with its whole values.
type RealChange struct {
	events.ChangedField // with no values
	Was, Now            Text
}

// SetChanges keeps what the agent has changed. hide masks a value by the name of its field.
// Set Fields first: a value is masked as the field that holds it is, since that may be one box of a longer value.
func (r *Real) SetChanges(changes inputs.Changes, hide func(name, value string) string) {
	text := func(name, value, covered string) Text {
		if i := slices.IndexFunc(r.Fields, func(f Text) bool { return f.Raw == value && f.Masked != value }); i >= 0 && len(value) >= minAlike {
			return r.Fields[i]
		}
		return Text{value, hide(name, covered)}
	}
	r.Changed, r.More = nil, changes.More
	for _, c := range changes.All {
		change := RealChange{ChangedField: c.ChangedField, Was: text(c.Name, c.Old, c.OldCovered), Now: text(c.Name, c.New, c.NewCovered)}
		change.Label, change.Old, change.New = view.Clip(hide("", c.Label), maxLabel), "", ""
		if mask.SecretName(c.Name) && isSecret(change.Was) && isSecret(change.Now) {
			change.Secret, change.Was, change.Now = true, Text{}, Text{}
		}
		r.Changed = append(r.Changed, change)
	}
}

func isSecret(t Text) bool {
	kind, _ := events.CutPlaceholder(t.Masked)
	return t.Raw == "" || kind == "SECRET"
}

// Logged gives the changes as the log holds them, and how many it leaves out.
func (r *Real) Logged() (changed []events.ChangedField, more int) {
	for _, c := range r.Changed[:min(len(r.Changed), events.MaxChanges)] {
		var cut bool
		c.Old, c.New, cut = plain.Excerpts(c.Was.Masked, c.Now.Masked, events.MaxChangeValue)
		c.Partial = c.Partial || cut
		changed = append(changed, c.ChangedField)
	}
	return changed, len(r.Changed) - len(changed) + r.More
}
