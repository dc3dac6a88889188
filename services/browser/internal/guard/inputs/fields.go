package inputs

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
)

// A field is one that the agent has given input, followed so that a person can be told its old and its new value.
// Unlike an edit, which the rules judge, it is in the page's own words. Its text is not masked.
type field struct {
	ref         page.Ref   // of its element or its group; zero for one that was found by comparing its form
	id          int        // of its control, which outlasts a redrawing; 0 if the page model has none
	members     []page.Ref // of a group of radio buttons
	label       string
	name        string // its name and autocomplete attributes
	form        string
	was, now    string
	entered     string            // what the latest input left in it, which the page may have cleared since
	covers      map[string]string // what the page model shows for those values, if masking needs their surroundings
	picks       []string          // the options that have been picked from its list
	wasUnknown  bool
	partial     bool // an editor has given only what it draws
	text, list  bool // it takes text; it opens a list of options
	picked      bool // now is from that list
	search      bool
	secret      bool
	gone        bool
	argument    bool        // of a call of the page's own tool
	earlier     bool        // it was on a page that led to this one
	asked       bool        // and this page wants it confirmed
	justSent    bool        // a write has carried it since the latest input to its document
	sent        string      // its value in the latest write that carried it
	touched     bool        // it has had input since that write
	writeFailed func() bool // nil until there is such a write
}

// changes is the fields of one document.
type changes struct {
	fields []*field
	more   map[page.Ref]bool // past maxEdits
	latest *field            // that had the latest input, if any did
	list   *field            // whose options may be showing
	seen   *page.Page        // as the latest input found it
	// cancelled says that the latest input would close a dialog without saving it.
	cancelled bool
	forms     map[string]*formState
}

func newChanges() changes {
	return changes{more: map[page.Ref]bool{}, forms: map[string]*formState{}}
}

// formState is a form as an input found it, and what the inputs since have been.
type formState struct {
	fields           []reader.Field
	clicked, changed bool // something that is no field; a field
}

var (
	cancels   = regexp.MustCompile(`(?i)^(cancel|discard( changes)?|abbrechen|annuler|cancelar|annulla|キャンセル|取消)$`)
	removes   = regexp.MustCompile(`(?i)^(remove|delete|deselect) (.+)`)
	boxStates = map[string]string{"true": "checked", "false": "not checked", "mixed": "partly checked"}
)

func shown(value *string, checked string) string {
	return cmp.Or(boxStates[checked], *cmp.Or(value, new("")))
}

// observe reads the fields as an input finds them.
func (c *changes) observe(in Input) {
	c.refresh(in.Page)
	if form := in.Facts.Form; form != nil {
		c.compare(form)
	}
}

// refresh reads what each field holds now.
func (c *changes) refresh(p *page.Page) {
	for _, f := range c.fields {
		f.refresh(p)
	}
	if c.cancelled {
		c.fields = slices.DeleteFunc(c.fields, func(f *field) bool { return f.gone && f.id != 0 && c.seen.ByID(f.id) != nil })
	}
}

func (f *field) refresh(p *page.Page) {
	for _, member := range f.members {
		if c := p.ByRef(member); c != nil && c.Checked == "true" {
			f.now = cmp.Or(c.Name, strings.Join(c.Labels, " "), f.now)
		}
	}
	c := cmp.Or(p.ByRef(f.ref), p.ByID(f.id))
	f.gone = f.id != 0 && c == nil
	if c == nil || f.id == 0 || f.members != nil || c.Value == nil && c.Checked == "" {
		return
	}
	f.secret = f.secret || c.Secret
	value := shown(cmp.Or(c.Uncovered, c.Value), c.Checked)
	switch {
	case c.Has(page.StatePartShown):
	case value == "" && f.picks != nil: // some lists show their choice beside an input that they keep empty
		f.now, f.picked = strings.Join(f.picks, ", "), true
	default:
		f.now = value
	}
	f.noteCover(c)
}

func (f *field) noteCover(c *page.Control) {
	if c == nil || c.Uncovered == nil {
		return
	}
	maps.DeleteFunc(f.covers, func(value, _ string) bool { return value != f.was && value != f.now && value != f.sent })
	if f.covers == nil {
		f.covers = map[string]string{}
	}
	f.covers[*c.Uncovered] = *c.Value
}

// compare finds the fields of a form that a click on something else has changed, as with the hidden field behind a picker.
func (c *changes) compare(form *reader.Form) {
	last := c.forms[form.Action]
	if last != nil || len(c.forms) < maxForms {
		c.forms[form.Action] = &formState{fields: form.Fields}
	}
	if last == nil || !last.clicked || last.changed {
		return
	}
	was, now := joined(last.fields), joined(form.Fields)
	for _, entry := range slices.Concat(last.fields, form.Fields) {
		if entry.Name == "" || entry.Button || entry.Secret || entry.Piece != "" || was[entry.Name] == now[entry.Name] || mask.SecretName(entry.Name) {
			continue
		}
		f := c.named(entry.Name)
		if f == nil && len(c.fields) < maxEdits {
			f = &field{label: entry.Name, name: entry.Name, form: form.Action, was: was[entry.Name]}
			c.fields = append(c.fields, f)
		}
		if f != nil && f.ref == (page.Ref{}) {
			f.now, f.touched = now[entry.Name], true
		}
	}
}

func joined(fields []reader.Field) map[string]string {
	byName := make(map[string]string, len(fields))
	for _, f := range fields {
		byName[f.Name] = strings.TrimPrefix(byName[f.Name]+", "+f.Value, ", ")
	}
	return byName
}

func (f *field) isNamed(name string) bool {
	own, _, _ := strings.Cut(f.name, " ")
	return name != "" && own == name
}

func (c *changes) named(name string) *field {
	return c.find(func(f *field) bool { return f.isNamed(name) && !f.earlier })
}

func (c *changes) find(match func(*field) bool) *field {
	if i := slices.IndexFunc(c.fields, match); i >= 0 {
		return c.fields[i]
	}
	return nil
}

// note takes an input that is about to be given. The page may send a request before it is read again, so the new value is worked out here.
func (c *changes) note(in Input, g Gesture) {
	f := c.fieldOf(in, g)
	c.latest, c.seen = f, in.Page
	for _, other := range c.fields {
		other.justSent = false
	}
	c.cancelled = f == nil && cancels.MatchString(in.Facts.Name) || in.Key == "Escape"
	for _, form := range c.forms {
		form.clicked, form.changed = form.clicked || f == nil, form.changed || f != nil && (in.Verb != "click" || in.Facts.Value == nil && !f.list)
	}
	if f == nil {
		c.unpick(in.Facts.Name)
		return
	}
	if f.list {
		c.list = f
	} else if in.Facts.Group == nil {
		c.list = nil
	}
	f.take(in)
}

// unpick takes a click on a button such as "Remove Docs", which a list has beside each option that was picked.
func (c *changes) unpick(button string) {
	m := removes.FindStringSubmatch(button)
	for _, f := range c.fields {
		if m != nil && f.picks != nil {
			f.picks = slices.DeleteFunc(f.picks, func(option string) bool { return option == m[2] })
		}
	}
}

// fieldOf returns the field that an input goes to, or nil if its target is none.
func (c *changes) fieldOf(in Input, g Gesture) *field {
	facts, control := in.Facts, in.Page.ByRef(in.Ref)
	value := facts.Value
	if control != nil && value == nil {
		value = cmp.Or(control.Uncovered, control.Value)
	}
	if facts.Role == "option" && facts.Group != nil && c.list != nil {
		return c.list
	}
	if value == nil && facts.Checked == "" && facts.Group == nil && facts.Role != "combobox" && facts.Editor == "" || facts.Role == "listbox" && facts.Tag != "select" {
		return nil
	}
	f := &field{
		ref: in.Ref, label: labelOf(in, control), name: facts.Field, form: g.Form, was: shown(value, facts.Checked), text: facts.Editable,
		list: facts.Role == "combobox" && facts.Tag != "select", search: facts.Editable && (facts.Type == "search" || facts.Role == "searchbox" || facts.Form != nil && facts.Form.Search),
		wasUnknown: facts.Editor == reader.Terminal,
	}
	if group := facts.Group; group != nil {
		f.ref.N, f.label, f.was = group.N, cmp.Or(group.Label, g.Opener, "Choice"), strings.Join(group.Chosen, ", ")
		f.wasUnknown = f.was == "" && facts.Role == "option" && !group.Multiple
		for _, n := range group.Members {
			f.members = append(f.members, page.Ref{Document: in.Ref.Document, N: n})
		}
	} else if control != nil {
		f.id, f.partial = control.ID, control.Has(page.StatePartShown)
	}
	f.now = f.was
	f.noteCover(control)
	known := c.find(func(other *field) bool {
		return other.ref == f.ref || f.id != 0 && other.id == f.id || slices.Contains(other.members, in.Ref)
	})
	switch {
	// A dialog may be showing another record in the same elements, or the page may have filled the field since.
	case known != nil && (known.gone || !known.differs(known.now) && !f.partial):
		*known = *f
	case known != nil:
	case len(c.fields) >= maxEdits:
		c.more[f.ref] = true
		return nil
	default:
		c.fields = append(c.fields, f)
		return f
	}
	return known
}

// labelOf names a field, with its row if other fields have the same name.
func labelOf(in Input, control *page.Control) string {
	name, _, _ := strings.Cut(in.Facts.Field, " ")
	if control == nil {
		return cmp.Or(in.Facts.Name, name, in.Facts.Role, in.Facts.Tag)
	}
	label := strings.TrimRight(cmp.Or(in.Facts.Name, strings.Join(slices.Compact(slices.Clone(control.Labels)), " "), control.Hint, name, in.Facts.Role), ":* ")
	row := strings.Join(control.Row, " ")
	if in.Facts.Name == "" && strings.Contains(row, label) {
		return row
	}
	if row != "" && row != label && slices.ContainsFunc(in.Page.Controls, func(other *page.Control) bool {
		return other != control && other.Name == control.Name && other.Role == control.Role
	}) {
		label += " (" + row + ")"
	}
	return label
}

// take works out what an input will leave in the field.
func (f *field) take(in Input) {
	facts := in.Facts
	f.touched = true
	toggles := in.Verb == "click" || in.Verb == "check" || in.Verb == "uncheck"
	switch {
	case facts.Group != nil && toggles:
		f.pick(facts.Name, facts.Group)
	case facts.Checked != "" && facts.Group == nil && toggles:
		f.now = boxStates[map[bool]string{true: "false", false: "true"}[facts.Checked == "true"]]
	case in.Replace || in.Verb == "select" && facts.Tag == "select" || in.Verb == "upload":
		f.now, f.entered, f.picked = in.Text, in.Text, false
		if in.Text == "" {
			f.picks = nil
		}
	case facts.Editable && in.Text != "" && in.Key != "Enter":
		f.now += in.Text
		f.entered = f.now
	}
	// A box for one character is part of a code.
	f.secret = f.secret || f.text && (facts.Secret || in.Secret || facts.MaxLength == 1 && facts.Row != nil)
}

func (f *field) pick(option string, group *reader.Group) {
	if f.list && !f.picked && f.was == "" {
		f.was = strings.Join(group.Chosen, ", ")
		f.wasUnknown = f.was == "" || f.was == option // some lists mark the option under the pointer as chosen
	}
	if len(group.Chosen) > 0 { // otherwise the list may leave out those that are chosen
		f.picks = slices.Clone(group.Chosen)
	}
	switch {
	case !group.Multiple:
		f.picks = []string{option}
	case slices.Contains(f.picks, option):
		f.picks = slices.DeleteFunc(f.picks, func(other string) bool { return other == option })
	default:
		f.picks = append(f.picks, option)
	}
	f.now, f.entered, f.picked = strings.Join(f.picks, ", "), "", true
}

// base is what the site holds, as far as is known: the value that was last sent, unless that write failed.
func (f *field) base() string {
	if f.writeFailed != nil && !f.writeFailed() {
		return f.sent
	}
	return f.was
}

// NoteWhole gives all the text of a code editor before and after the latest input, which went to it. Either is nil if it is not known.
func (r *Record) NoteWhole(document string, before, after *string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.find(document)
	if d == nil || d.changes.latest == nil {
		return
	}
	f := d.changes.latest
	if before != nil && f.partial && f.writeFailed == nil {
		f.was, f.now, f.partial = *before, *before, false
	}
	if after != nil {
		f.now, f.entered = *after, *after
	}
}
