package inputs

import (
	"slices"
	"strings"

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

// CarryOver keeps the old values of unsaved fields for a new page that shows them again, as after a preview or a refused form.
func (r *Record) CarryOver(before, after *page.Page) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.carried = carried{document: after.Document}
	for _, d := range r.documents {
		if d.id == "" || !strings.HasPrefix(before.Document, d.id) {
			continue
		}
		for _, f := range d.changes.fields {
			if again := f.on(before, after); again != nil && f.differs(f.now) {
				r.carried.fields = append(r.carried.fields, again)
			}
		}
	}
}

// on returns the field as another page shows it, or nil if that has none like it.
func (f *field) on(before, after *page.Page) *field {
	again := *f
	again.was, again.writeFailed, again.sent, again.entered, again.picks, again.members = f.base(), nil, "", "", nil, nil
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
		return nil
	}
	again.refresh(after)
	return &again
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
