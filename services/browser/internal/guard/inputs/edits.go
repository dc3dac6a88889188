package inputs

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

const (
	maxEdits = 200 // of one document; the rest are one edit, named moreEdits
	maxForms = 50
	maxName  = 100 // bytes
	// A request carries an edit if it has a sample of its text, which is short enough to survive an editor's reformatting.
	minSample, maxSample = 3, 40

	moreEdits = "(more fields)"
)

// An edit is a field that has had input. Its text is not masked.
type edit struct {
	ref          page.Ref // zero for one that was found by comparing its form
	name, label  string
	kind         string // an input's type, or else its role
	autocomplete string
	form         string
	choice       string
	typed        string // what the agent entered
	was, now     string
	text, secret bool
	copied       bool
	argument     bool   // of a call of the page's own tool
	listed, gone bool   // the page model has had it, and no longer has
	signedIn     string // of a password: how the session was signed in before it
}

var choiceRoles = []string{"option", "menuitemradio", "menuitemcheckbox", "radio", "checkbox", "switch", "slider"}

// edit notes the change that an input makes to its target, and returns nil if it makes none.
func (d *document) edit(in Input, g Gesture) *edit {
	f := in.Facts
	enters := f.Editable && (in.Verb == "fill" || in.Verb == "type" || in.Verb == "press" && g.Cause == events.CauseTyping)
	if !enters && in.Verb != "select" && in.Verb != "upload" && f.Checked == "" && !slices.Contains(choiceRoles, f.Role) {
		return nil
	}
	i := slices.IndexFunc(d.edits, func(e *edit) bool { return e.ref == in.Ref })
	if i < 0 {
		name, autocomplete, _ := strings.Cut(f.Field, " ")
		e := &edit{ref: in.Ref, name: cmp.Or(name, f.Name, f.Role, f.Tag), label: f.Name, kind: cmp.Or(f.Type, f.Role), autocomplete: autocomplete, form: g.Form, text: enters}
		e.was, e.listed = state(f.Value, f.Checked), in.Page.ByRef(in.Ref) != nil
		if f.Form != nil && f.Form.Search && enters {
			e.kind = "search"
		}
		if f.Role == "option" || f.Role == "menuitemradio" {
			e.name, e.label, e.listed = cmp.Or(g.Opener, f.Role), g.Opener, false
		}
		if i = d.add(e); i < 0 {
			return nil
		}
	}
	e := d.edits[i]
	e.secret = e.secret || enters && (f.Secret || in.Secret)
	switch {
	case !enters:
		e.now = e.was + "?" // it differs until the page says otherwise
		e.choice = in.Text
		if f.Role == "option" || f.Role == "menuitemradio" || f.Role == "radio" {
			e.choice = f.Name
		}
	case in.Replace:
		e.typed, e.now = in.Text, in.Text
	case in.Text == "": // a key that may erase
		e.now = state(f.Value, "") + "?"
	default:
		e.typed, e.now = e.typed+in.Text, state(f.Value, "")+in.Text
	}
	e.copied = enters && e.was == "" && len(e.typed) >= minSample && strings.Contains(in.Nearby+"\n"+g.Dialog, e.typed)
	return e
}

func state(value *string, checked string) string { return *cmp.Or(value, new("")) + checked }

// add returns the index of a new edit, or -1 if there is no room for it.
func (d *document) add(e *edit) int {
	if len(d.edits) < maxEdits {
		d.edits = append(d.edits, e)
		return len(d.edits) - 1
	}
	if len(d.edits) == maxEdits {
		d.edits = append(d.edits, &edit{name: moreEdits, now: "?"})
	}
	return -1
}

// refresh reads what each edited field holds now.
func (d *document) refresh(p *page.Page) {
	for _, e := range d.edits {
		c := p.ByRef(e.ref)
		e.gone = e.listed && c == nil
		if e.listed && c != nil && (c.Value != nil || c.Checked != "") {
			e.now = state(c.Value, c.Checked)
		}
	}
}

// compareForm finds the fields of a form that have changed with no input of their own, as the hidden field behind a picker does.
func (d *document) compareForm(form *reader.Form) {
	first, known := d.forms[form.Action]
	if !known {
		if len(d.forms) < maxForms {
			d.forms[form.Action] = form.Fields
		}
		return
	}
	was, now := values(first), values(form.Fields)
	d.edits = slices.DeleteFunc(d.edits, func(e *edit) bool { return e.kind == "hidden" && e.form == form.Action })
	for _, f := range slices.Concat(first, form.Fields) {
		if f.Name == "" || f.Button || was[f.Name] == now[f.Name] || mask.SecretName(f.Name) || slices.ContainsFunc(d.edits, func(e *edit) bool { return e.name == f.Name }) {
			continue
		}
		if d.add(&edit{name: f.Name, kind: "hidden", form: form.Action, was: was[f.Name], now: now[f.Name]}) < 0 {
			return
		}
	}
}

func values(fields []reader.Field) map[string]string {
	byName := make(map[string]string, len(fields))
	for _, f := range fields {
		byName[f.Name] += f.Value
	}
	return byName
}

// carriedBy reports whether a request's field holds what was entered.
func (e *edit) carriedBy(f events.Field) bool {
	if !e.text {
		return false
	}
	line, _, _ := strings.Cut(strings.TrimSpace(e.typed), "\n")
	sample := strings.ToValidUTF8(strings.TrimSpace(line[:min(len(line), maxSample)]), "")
	return f.Name == e.name || sample != "" && f.Value == sample || len(sample) >= minSample && strings.Contains(f.Value, sample)
}

// Edits marks the fields that hold what the agent entered, and returns the edits that a request may be carrying, masked.
// The fields are not masked yet. form is the destination of the form that was used, if one was.
func (r *Record) Edits(document, form string, fields []events.Field) (edits []events.Edit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.find(document)
	if d == nil && len(r.documents) > 0 {
		// A page that is being left can send its last request after the next has come.
		markEntered(r.documents[len(r.documents)-1].edits, fields)
	}
	if d == nil {
		return nil
	}
	carried := markEntered(d.edits, fields)
	for _, e := range d.edits {
		elsewhere := form != "" && e.form != "" && e.form != form
		idle := e.text && e.now != "" && (e.gone || e.kind == "search" || e.kind == "searchbox")
		if carried[e] && (e.now != e.was || e.typed != "" && e.now == "" || e.secret) || e.now != e.was && !elsewhere && !idle {
			edits = append(edits, r.describe(e, carried[e]))
		}
	}
	edits = append(edits, r.emptied(d.forms[form], fields, edits)...)
	if d.steered && d.used != nil && d.used.Submits && d.used.Action == form {
		edits = append(edits, r.added(d.used.Fields, fields, edits)...)
	}
	return edits
}

// added finds the fields that a form gets only as it is sent, as from a picker with two lists. Whatever was pressed before may have changed them.
// A request that lacks the form's own fields is a script's, whose names say nothing of the form.
func (r *Record) added(form []reader.Field, sent []events.Field, known []events.Edit) (edits []events.Edit) {
	had, own := values(form), 0
	for _, f := range sent {
		_, inForm := had[f.Name]
		named := func(e events.Edit) bool { return e.Name == r.short(f.Name) }
		if inForm {
			own++
		} else if f.Value != "" && len(edits) < maxEdits && !mask.SecretName(f.Name) && !slices.ContainsFunc(known, named) && !slices.ContainsFunc(edits, named) {
			edits = append(edits, events.Edit{Name: r.short(f.Name), Type: "hidden"})
		}
	}
	if own < len(edits) {
		return nil
	}
	return edits
}

func markEntered(edits []*edit, fields []events.Field) (carried map[*edit]bool) {
	carried = map[*edit]bool{}
	for i, f := range fields {
		for _, e := range edits {
			if e.carriedBy(f) {
				fields[i].Entered, carried[e] = true, true
			}
		}
	}
	return carried
}

// emptied finds the texts that a request sends empty although its form had them. An editor fills its field only as the form is sent.
func (r *Record) emptied(form []reader.Field, sent []events.Field, known []events.Edit) (edits []events.Edit) {
	was := values(slices.DeleteFunc(slices.Clone(form), func(f reader.Field) bool { return !f.Long }))
	for _, f := range sent {
		if strings.TrimSpace(was[f.Name]) != "" && strings.TrimSpace(f.Value) == "" && !slices.ContainsFunc(known, func(e events.Edit) bool { return e.Name == f.Name && e.Emptied }) {
			edits = append(edits, events.Edit{Name: r.short(f.Name), Type: "textbox", Emptied: true})
		}
	}
	return edits
}

func (r *Record) describe(e *edit, carried bool) events.Edit {
	described := events.Edit{
		Name: r.short(e.name), Label: r.short(e.label), Type: r.short(e.kind), Autocomplete: r.short(e.autocomplete), Choice: r.short(e.choice), Copied: e.copied,
	}
	if e.text {
		text := e.now
		if carried {
			text = cmp.Or(e.now, e.typed) // a page may clear a field as it sends it
		}
		described.Length = utf8.RuneCountInString(text)
		described.Emptied = strings.TrimSpace(text) == "" && strings.TrimSpace(e.was) != ""
		described.Personal = !e.secret && r.masker.Text(e.typed, "") != e.typed
	}
	if e.secret {
		described.Type = "password"
	}
	return described
}

func (r *Record) short(text string) string { return view.Clip(r.masker.Text(text, ""), maxName) }

// Saved says that a request has carried a document's edits to its site, so that later ones are compared with what it holds now.
// A grave one accounts for what was pressed before it.
func (r *Record) Saved(document string, carried []events.Edit, grave bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.find(document)
	if d == nil {
		return
	}
	if grave {
		d.pressed = nil
	}
	d.edits = slices.DeleteFunc(d.edits, func(e *edit) bool {
		saved := slices.ContainsFunc(carried, func(c events.Edit) bool { return c.Name == r.short(e.name) })
		if saved {
			delete(d.forms, e.form)
		}
		return saved
	})
}
