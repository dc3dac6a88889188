package act

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sites "github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// What a proposal carries of a target's surroundings.
const (
	nearbyBefore  = 600 // bytes
	nearbyAfter   = 200
	maxFormFields = 200
	maxFieldValue = 500
)

// subject is an element as it stood when an action on it was proposed. An approval is bound to it.
type subject struct {
	read.Target
	facts  reader.Facts
	key    string
	row    string
	nearby string
	loose  []reader.Field // the fields around it, if it is in no form
	url    string
}

// examine reads the facts of the element that input to t would activate.
func (st *step) examine(ctx context.Context, p *page.Page, t read.Target, reach reader.Reach) (subject, error) {
	facts, err := t.Element.Facts(ctx, reach)
	if err != nil {
		return subject{}, err
	}
	s := subject{Target: t, facts: facts, url: p.URL}
	if facts.Form != nil {
		for _, field := range facts.Form.Fields {
			if field.Secret {
				st.call.Masker.Secret(field.Value, st.siteOf(s))
			}
			if field.Secret || field.Piece != "" {
				st.call.Tabs.NoteSecretField(field.Name)
			}
		}
	}
	control := p.ByRef(t.Element.Sibling(facts.N).Ref())
	if control == nil {
		control = t.Control
	}
	if control != nil {
		s.key, s.row, s.nearby = control.Key(), strings.Join(control.Row, " "), nearby(p.Lines, control.Line)
		if facts.Form == nil {
			s.loose = looseFields(p, control)
		}
	}
	return s, nil
}

// looseFields is the filled-in fields closest to a control, in its region and frame.
func looseFields(p *page.Page, at *page.Control) []reader.Field {
	const linesBefore, linesAfter = 40, 3
	var fields []reader.Field
	for _, c := range read.ControlsOf(p.Lines[max(0, at.Line-linesBefore):min(len(p.Lines), at.Line+linesAfter+1)]) {
		value := cmp.Or(*cmp.Or(c.Value, new("")), strings.TrimPrefix(c.Checked, "false"))
		if value != "" && c != at && c.Ref.Document == at.Ref.Document && p.Lines[c.Line].Region == p.Lines[at.Line].Region {
			fields = append(fields, reader.Field{Name: strings.TrimSpace(c.Name + " " + c.Field), Value: value, Secret: c.Secret})
		}
	}
	return fields
}

// form is the subject's form, or else one without a destination that holds its loose fields, or nil.
func (s subject) form() *reader.Form {
	if s.facts.Form == nil && s.loose != nil {
		return &reader.Form{Fields: s.loose}
	}
	return s.facts.Form
}

// nearby is the lines around one, within its region and frame.
func nearby(lines []*page.Line, at int) string {
	beside := func(i int) bool {
		return i >= 0 && i < len(lines) && lines[i].Region == lines[at].Region && lines[i].Origin == lines[at].Origin
	}
	texts := []string{lines[at].Plain()}
	for i, size := at-1, 0; beside(i) && size < nearbyBefore; i-- {
		texts = append(texts, lines[i].Plain())
		size += len(texts[len(texts)-1]) + 1
	}
	slices.Reverse(texts)
	for i, size := at+1, 0; beside(i) && size < nearbyAfter; i++ {
		texts = append(texts, lines[i].Plain())
		size += len(texts[len(texts)-1]) + 1
	}
	return strings.Join(texts, "\n")
}

// describe gives policy and the reviewer the subject, masked.
func (st *step) describe(s subject) *events.Target {
	masker, site, f := st.call.Masker, st.siteOf(s), s.facts
	text := func(s string) string { return masker.Text(s, site) }
	t := &events.Target{
		Tag: f.Tag, Type: f.Type, Role: f.Role, Name: text(f.Name), Key: s.key, Row: view.Clip(text(s.row), read.MaxShort), Href: view.Clip(masker.URL(f.Href, site), read.MaxURL),
		Text: text(f.Text), Context: text(f.Context), Nearby: view.Clip(text(s.nearby), 4*(nearbyBefore+nearbyAfter)),
	}
	t.Digest = st.call.Tabs.PersonalDigest(t.Name, t.Row, t.Nearby)
	f.Form = s.form()
	if f.Form == nil {
		return t
	}
	t.Form = &events.Form{Method: text(f.Form.Method), Action: view.Clip(masker.URL(f.Form.Action, site), read.MaxURL), Submits: f.Form.Submits, Search: f.Form.Search}
	for _, field := range f.Form.Fields[:min(len(f.Form.Fields), maxFormFields)] {
		value := st.fieldValue(field, site)
		t.Form.Fields = append(t.Form.Fields, events.Field{Name: view.Clip(text(field.Name), maxFieldValue), Value: value, Digest: st.call.Tabs.Digest(field.Value, value)})
	}
	return t
}

func (st *step) fieldValue(field reader.Field, site string) string {
	return view.Clip(st.maskField(field, site), maxFieldValue)
}

func (st *step) maskField(field reader.Field, site string) string {
	if field.Secret {
		return st.call.Masker.Secret(field.Value, site)
	}
	return st.call.Masker.Field(field.Name, cmp.Or(field.Piece, field.Value), site)
}

// siteOf is the site of the subject's own frame.
func (st *step) siteOf(s subject) string {
	if site := sites.Of(s.Element.FrameURL()); site != "" {
		return site
	}
	return sites.Of(s.url)
}

var (
	// A clock or a countdown beside a button is not part of what was approved.
	clock = regexp.MustCompile(`(?i)\b\d{1,2}:\d\d(:\d\d)?\b|\b\d+ ?(s|secs?|seconds?|mins?|minutes?)\b`)
	money = regexp.MustCompile(`(\p{Sc}|\b[A-Z]{3}\b|(?i:total|amount)[:\s]{0,3}) ?\d[\d.,' \x{a0}]*|\d[\d.,' \x{a0}]*(\p{Sc}|[A-Z]{3}\b)`)
)

// difference says how now differs from what was proposed, or "" if it does not.
// Strict is for an approval; a decision of the rules a moment ago holds unless the target or an amount has changed.
func (st *step) difference(was, now subject, strict bool) string {
	a, b := was.facts, now.facts
	amounts := func(s subject) []string { return money.FindAllString(s.facts.Context+"\n"+s.nearby, -1) }
	switch {
	case a.Tag != b.Tag || a.Role != b.Role || a.Href != b.Href || (a.Form == nil) != (b.Form == nil):
		return "the target is now a different element"
	case clock.ReplaceAllString(a.Name+" "+a.Text, "") != clock.ReplaceAllString(b.Name+" "+b.Text, ""):
		return fmt.Sprintf("the target now reads %q", st.viewer.Short(b.Name).Value)
	case a.Form != nil && (a.Form.Action != b.Form.Action || a.Form.Method != b.Form.Method):
		return fmt.Sprintf("the form now goes to %v", st.viewer.URL(b.Form.Action).Value)
	case a.Context != b.Context || was.nearby != now.nearby:
		if before, after := amounts(was), amounts(now); !slices.Equal(before, after) {
			return fmt.Sprintf("the amount changed from %s to %s", onlyIn(before, after), onlyIn(after, before))
		}
	}
	if !strict {
		return ""
	}
	if changed := st.changedField(cmp.Or(was.form(), &reader.Form{}).Fields, cmp.Or(now.form(), &reader.Form{}).Fields); changed != "" {
		return changed
	}
	switch {
	case sites.WithoutFragment(was.url) != sites.WithoutFragment(now.url):
		return fmt.Sprintf("the page's address is now %v", st.viewer.URL(now.url).Value)
	case a.Checked != b.Checked || (a.Value == nil) != (b.Value == nil) || a.Value != nil && *a.Value != *b.Value:
		return "the target's value changed"
	case clock.ReplaceAllString(a.Context+was.row, "") != clock.ReplaceAllString(b.Context+now.row, ""):
		return "the text around the target changed"
	}
	return ""
}

func onlyIn(list, other []string) string {
	for _, amount := range list {
		if !slices.Contains(other, amount) {
			return strings.TrimRight(amount, " .,")
		}
	}
	return "none"
}

func (st *step) changedField(before, after []reader.Field) string {
	for i := range min(len(before), len(after)) {
		if before[i].Name != after[i].Name {
			break
		}
		if before[i] != after[i] {
			return fmt.Sprintf("the field %q changed from %q to %q", st.viewer.Short(after[i].Name).Value, st.fieldValue(before[i], ""), st.fieldValue(after[i], ""))
		}
	}
	if !slices.Equal(before, after) {
		return "the form has other fields"
	}
	return ""
}
