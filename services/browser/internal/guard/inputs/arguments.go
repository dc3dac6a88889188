package inputs

import (
	"slices"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// ToolCall is a call of one of a page's own tools. Its text is not masked.
type ToolCall struct {
	Arguments []events.Field
	Sites     []string // of its page and its frame
	FillsForm bool     // its arguments stay in a form, which a later input may send
}

// NoteToolCall takes a call that is about to be made. Its arguments count as the fields that the agent has changed.
func (r *Record) NoteToolCall(document string, call ToolCall) Gesture {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.touch(document)
	d.dropArguments()
	d.used, d.changes.latest = nil, nil
	for _, a := range call.Arguments {
		secret := mask.SecretName(a.Name)
		e := &edit{name: a.Name, label: a.Name, kind: "textbox", text: true, typed: a.Value, now: a.Value, secret: secret, argument: !call.FillsForm}
		if a.Value == "" {
			e.was = "?" // it may empty something
		}
		if d.add(e) >= 0 && secret {
			r.enterPassword(e, call.Sites)
		}
		if len(d.changes.fields) < maxEdits {
			f := &field{label: a.Name, name: a.Name, now: a.Value, text: true, wasUnknown: true, secret: secret, touched: true, argument: !call.FillsForm}
			d.changes.fields = append(d.changes.fields, f)
		}
	}
	return Gesture{Cause: events.CauseClick}
}

// dropArguments forgets those of the latest call, which are nowhere on the page.
func (d *document) dropArguments() {
	d.edits = slices.DeleteFunc(d.edits, func(e *edit) bool { return e.argument })
	d.changes.fields = slices.DeleteFunc(d.changes.fields, func(f *field) bool { return f.argument })
}
