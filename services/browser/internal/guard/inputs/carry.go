package inputs

import (
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// carried is the unsaved fields of a page that has had no input yet.
type carried struct {
	document string // as the page model names it, which starts with the tab's name for it
	fields   []*field
}

func (c *carried) take(document string) (fields []*field) {
	if document != "" && strings.HasPrefix(c.document, document) {
		fields, *c = c.fields, carried{}
	}
	return fields
}

// Sequel is what a new page makes of the form that led to it.
type Sequel struct {
	Unsaved bool // it has refused or only previewed it
	Asks    bool // it wants it confirmed
}

// CarryOver keeps the old values of a form's fields for the page that the form has led to, unless that page has confirmed it.
// A field that the page shows again is kept if it is unsaved or unconfirmed. Any other is kept as an earlier page's, since a later form may be what saves it.
func (r *Record) CarryOver(before, after *page.Page, next Sequel) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var kept []*field
	var text strings.Builder
	for _, l := range after.Lines {
		text.WriteString(l.Plain() + "\n")
	}
	for _, d := range r.documents {
		if d.id == "" || !strings.HasPrefix(before.Document, d.id) {
			continue
		}
		for _, f := range d.changes.fields {
			again, shown := f.on(before, after)
			if !shown {
				again.asked = next.Asks && (!f.earlier || f.now != "" && strings.Contains(text.String(), f.now))
			}
			if again.differs(f.now) && !f.search && (!shown || next.Unsaved || next.Asks) && len(kept) < maxEdits/2 {
				kept = append(kept, again)
			}
		}
	}
	r.carried = carried{document: after.Document, fields: kept}
}

// confirmedBy reports whether a form of this page saves what was entered on earlier ones: it sends one of their values again.
func (c *changes) confirmedBy(sent []events.Field) bool {
	return c.find(func(f *field) bool {
		if !f.earlier {
			return false
		}
		if f.text && f.now != "" {
			return hasText(sent, f.now)
		}
		return slices.ContainsFunc(sent, func(s events.Field) bool { return f.isNamed(s.Name) })
	}) != nil
}

// on returns the field for another page, with the value that it had before the latest input's write, and whether that page shows it.
func (f *field) on(before, after *page.Page) (again *field, shown bool) {
	again = new(*f)
	if !f.justSent {
		again.was = f.base()
	}
	again.writeFailed, again.justSent, again.sent, again.entered, again.picks, again.members = nil, false, "", "", nil, nil
	for _, member := range f.members {
		if c := counterpart(before.ByRef(member), after); c != nil {
			again.members = append(again.members, c.Ref)
		}
	}
	c := counterpart(before.ByID(f.id), after)
	switch {
	case again.members != nil:
		again.ref = page.Ref{}
	case c != nil && f.id != 0:
		again.ref, again.id = c.Ref, c.ID
	default:
		again.ref, again.id, again.form, again.earlier = page.Ref{}, 0, "", true
		return again, false
	}
	again.refresh(after)
	return again, true
}

// counterpart is the one control of a page that is like one of another page, or nil.
func counterpart(old *page.Control, p *page.Page) *page.Control {
	if old == nil {
		return nil
	}
	alike := slices.DeleteFunc(slices.Clone(p.Controls), func(c *page.Control) bool {
		return c.Role != old.Role || c.Name != old.Name || c.Name == "" && (c.Hint != old.Hint || !slices.Equal(c.Labels, old.Labels))
	})
	if len(alike) > 1 {
		alike = slices.DeleteFunc(alike, func(c *page.Control) bool { return c.Section != old.Section || !slices.Equal(c.Row, old.Row) })
	}
	if len(alike) != 1 {
		return nil
	}
	return alike[0]
}
