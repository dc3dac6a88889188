package inputs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
)

// Change is a changed field. Its text is not masked.
type Change struct {
	events.ChangedField
	Name string // its name and autocomplete attributes, which say how secret its values are
	// OldCovered and NewCovered are the values with the pieces of longer masked ones replaced, and otherwise the same.
	OldCovered, NewCovered string

	field *field
}

// Changes is what an effect may save, and how many more fields have had input than are followed.
type Changes struct {
	All  []Change
	More int
}

func (f *field) change(now string) Change {
	c := events.ChangedField{Label: f.label, Old: f.base(), New: now, OldUnknown: f.wasUnknown, Secret: f.secret, Partial: f.partial}
	if f.secret {
		c.Old, c.New = "", ""
	}
	if f.earlier {
		c.Label += " (on an earlier page)"
	}
	return Change{c, f.name, cmp.Or(f.covers[c.Old], c.Old), cmp.Or(f.covers[c.New], c.New), f}
}

func (f *field) differs(now string) bool {
	if f.writeFailed != nil && !f.writeFailed() && !f.touched {
		return false // whatever the page has made of it since
	}
	return now != f.base() || f.wasUnknown && f.picked && f.writeFailed == nil
}

func (f *field) elsewhere(form string) bool { return form != "" && f.form != "" && f.form != form }

// Unsaved returns what a click may save, without noting the click.
func (r *Record) Unsaved(document string, in Input) (found Changes) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := newChanges()
	followed := &c
	if d := r.find(document); d != nil {
		followed = &d.changes
	} else if document != "" && strings.HasPrefix(r.carried.document, document) {
		c.fields = r.carried.fields
	}
	followed.observe(in)
	form := cmp.Or(in.Facts.Form, &reader.Form{})
	var entries []events.Field
	for _, f := range form.Fields {
		entries = append(entries, events.Field{Name: f.Name, Value: f.Value})
	}
	confirmed := followed.confirmedBy(entries)
	for _, f := range followed.fields {
		if f.differs(f.now) && !f.elsewhere(form.Action) && !f.search && (!f.earlier || f.asked || confirmed) {
			found.All = append(found.All, f.change(f.now))
		}
	}
	found.More = len(followed.more)
	return found
}

// Intended returns the change that an input would make to its own target.
func Intended(in Input) (found Changes) {
	c := newChanges()
	c.note(in, Gesture{})
	if f := c.latest; f != nil && f.differs(f.now) {
		found.All = []Change{f.change(f.now)}
	}
	return found
}

// Outgoing is a request as Carried needs it. Its fields are not masked.
type Outgoing struct {
	Fields  []events.Field
	Unread  bool       // it has more than those
	Writes  bool       // by its method
	Gesture Gesture    // that sent it
	Page    *page.Page // if it has been read since the latest input came to rest
}

// Carried returns the changes that a request holds or, since a page can encode them in any way, may hold.
func (r *Record) Carried(document string, out Outgoing) (found Changes) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.find(document)
	if d == nil {
		return found
	}
	if out.Page != nil && out.Page != d.changes.seen {
		d.changes.refresh(out.Page)
	}
	mayHold := out.Writes && (len(out.Fields) > 0 || out.Unread || out.Gesture.Form != "")
	confirmed := d.changes.confirmedBy(out.Fields)
	for _, f := range d.changes.fields {
		if f.earlier {
			if f.differs(f.now) && (confirmed || f.asked && out.Gesture.Cause == events.CauseClick) {
				found.All = append(found.All, f.change(f.now))
			}
			continue
		}
		now, holds := f.valueIn(out.Fields)
		// With no sign of its text, only a click is taken to send it, and only while it is still on the page.
		likely := mayHold && !f.elsewhere(out.Gesture.Form) && !f.search && (!f.text || out.Gesture.Cause == events.CauseClick && (!f.gone || out.Unread))
		own := out.Writes && f == d.changes.latest && !f.text && out.Gesture.Cause == events.CauseClick
		if f.differs(now) && (holds || likely || own) {
			found.All = append(found.All, f.change(now))
		}
	}
	if d.steered && d.used != nil && d.used.Submits && d.used.Action == out.Gesture.Form {
		found.All = append(found.All, r.addedChanges(d, out.Fields)...)
	}
	if mayHold {
		found.More = len(d.changes.more)
	}
	return found
}

// hasText reports whether a request's fields hold the start of a text.
func hasText(sent []events.Field, text string) bool {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	sample := strings.ToValidUTF8(strings.TrimSpace(line[:min(len(line), maxSample)]), "")
	return sample != "" && slices.ContainsFunc(sent, func(s events.Field) bool {
		return s.Value == sample || len(sample) >= minSample && strings.Contains(s.Value, sample)
	})
}

// valueIn returns a field's new value, and whether a request has it.
func (f *field) valueIn(sent []events.Field) (now string, holds bool) {
	if f.text && f.now == "" && f.entered != f.base() && hasText(sent, f.entered) {
		return f.entered, true // the page has cleared the field as it took the text
	}
	return f.now, (f.text || f.picked) && hasText(sent, f.now) || slices.ContainsFunc(sent, func(s events.Field) bool { return f.isNamed(s.Name) })
}

// addedChanges gives the values of the fields that a form gets only as it is sent.
func (r *Record) addedChanges(d *document, sent []events.Field) (all []Change) {
	for _, added := range r.added(d.used.Fields, sent, nil) {
		var values []string
		for _, f := range sent {
			if f.Name == added.Name {
				values = append(values, f.Value)
			}
		}
		if values == nil || d.changes.named(added.Name) != nil || strings.Contains(d.used.Action, added.Name+"=") {
			continue
		}
		now := strings.Join(values, ", ")
		// A picker with two lists sends ids, and has moved the options out of the list in which they were chosen.
		from := d.changes.find(func(f *field) bool {
			return !f.text && f.entered != "" && f.now == "" && strings.HasPrefix(f.name, added.Name)
		})
		if from != nil {
			now += " (picked: " + from.entered + ")"
		}
		all = append(all, Change{ChangedField: events.ChangedField{Label: added.Name, New: now, OldUnknown: true}, Name: added.Name, NewCovered: now})
	}
	return all
}

// Sent says that a write has taken changes to their site. They count as saved for as long as failed reports false.
func (r *Record) Sent(sent Changes, failed func() bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range sent.All {
		if f := c.field; f != nil {
			f.was, f.sent, f.writeFailed, f.touched, f.justSent = f.base(), cmp.Or(c.New, f.now), failed, false, true
		}
	}
}
