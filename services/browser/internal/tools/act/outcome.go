package act

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/traffic"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/aftermath"
)

// Done is a step that has run, whose page can be asked what it made of it.
type Done struct{ st *step }

// writes returns those that the step has led to so far.
func (st *step) writes() []traffic.Write {
	if st.since.IsZero() || st.Action == "wait" {
		return nil
	}
	return slices.DeleteFunc(st.call.Traffic.Writes(st.since), func(w traffic.Write) bool { return w.Incidental && !w.Succeeded() })
}

// aftermath compares a page with the one that the step found. It is not ok if either cannot be read.
func (st *step) aftermath(after *page.Page) (s aftermath.Step, ok bool) {
	s = aftermath.Step{
		Before: cmp.Or(st.page, st.earlier), After: after, Typed: st.tools.typed.texts(), Mask: func(text string) string { return st.call.Masker.Text(text, "") },
	}
	if st.found != nil {
		s.Button = st.found.Name
	}
	for _, w := range st.writes() {
		s.Wrote, s.Redirected = s.Wrote || w.Succeeded(), s.Redirected || w.End.Status/100 == http.StatusFound/100
	}
	return s, s.Before != nil && after != nil
}

// readNow reads the step's tab, or returns nil if that cannot be done now.
func (st *step) readNow() *page.Page {
	tab := st.reader.Tab
	if st.call.Withdrawn() || st.call.Tabs.Current() != tab || tab.State().Stalled != nil || tab.Navigating() {
		return nil
	}
	p, err := st.reader.Read(st.call.Context(), false)
	if err != nil {
		return nil
	}
	return p
}

// noteOutcome adds to a logged step what showed that its write worked, for a skill to check.
func (st *step) noteOutcome(done *events.DoneStep) {
	writes := st.writes()
	defer func() {
		if done.Refused || st.submits && st.found != nil && previews.MatchString(st.found.Name) {
			st.keepUnsaved()
		}
	}()
	if len(writes) == 0 {
		return
	}
	done.Sent, done.Refused = true, slices.ContainsFunc(writes, func(w traffic.Write) bool { return !w.Succeeded() && w.End.Outcome != "" })
	if done.Refused || slices.ContainsFunc(writes, func(w traffic.Write) bool { return !w.Succeeded() }) {
		return
	}
	if st.after == nil {
		st.after = st.readNow() // the report takes this reading
	}
	s, ok := st.aftermath(st.after)
	if !ok {
		return
	}
	done.Refused = !s.MovedOn() && cmp.Or(s.Invalid(), s.Complaint()) != ""
	if done.Refused {
		st.notePageError()
	} else {
		reached := s.Reached(st.call.Masker.URL(s.After.URL, ""))
		done.Reached, done.Shown = skill.Literal(reached), skill.Literal(s.Confirmation(reached != ""))
	}
}

// previews matches the buttons that send a form only to have it shown again.
var previews = regexp.MustCompile(`(?i)^((show |update )?preview( changes)?|show changes|vorschau( zeigen)?|aperçu|prévisualiser|vista previa|anteprima|プレビュー(を表示)?)$`)

// notePageError puts the error that the page shows down to the step's last write.
func (st *step) notePageError() {
	if writes := st.writes(); len(writes) > 0 {
		st.call.Traffic.NotePageError(writes[len(writes)-1])
	}
}

// keepUnsaved carries the old values of a form that was not saved over to the page that shows it again.
func (st *step) keepUnsaved() {
	if st.after == nil {
		st.after = st.readNow() // the report takes this reading
	}
	if before := cmp.Or(st.page, st.earlier); before != nil && st.after != nil && before.Document != st.after.Document {
		st.call.Traffic.Inputs().CarryOver(before, st.after)
	}
}

// Refusal returns how the page says that it has refused the step's form or write, or "".
// With byWords false, it goes only by what the page marks as an error.
func (d Done) Refusal(byWords bool) string {
	if d.st == nil || !d.st.submits && len(d.st.writes()) == 0 {
		return ""
	}
	refusal := d.st.refusalShown(byWords)
	if refusal != "" {
		d.st.notePageError()
	}
	return refusal
}

func (st *step) refusalShown(byWords bool) string {
	if dialog := st.reader.Tab.State().Dialog; dialog != nil && dialog.Type == "alert" && byWords && aftermath.Complains(dialog.Message) {
		return st.call.Masker.Message(dialog.Message, "")
	}
	if st.readNow() == nil {
		return ""
	}
	marked, _, _ := st.reader.Select(st.call.Context(), aftermath.ErrorMarkup, st.viewer.SeenAttribute) // the other signs remain
	s, ok := st.aftermath(st.readNow())
	if !ok || s.MovedOn() {
		return ""
	}
	var messages string
	for _, element := range marked {
		lines, _ := s.After.Within(element.Ref())
		if text := s.Marked(lines); !strings.Contains(messages, text) {
			messages += " " + text
		}
	}
	if messages != "" {
		return messages[1:]
	}
	if byWords && s.Complaint() != "" {
		return s.Complaint()
	}
	if field := s.Invalid(); field != "" {
		return field + " is marked as invalid"
	}
	return ""
}

// Question returns what the page has asked since the step, and waits to be told, or "".
func (d Done) Question() string {
	if d.st == nil || d.st.since.IsZero() || d.st.Action == "wait" {
		return ""
	}
	if s, ok := d.st.aftermath(d.st.readNow()); ok {
		return s.Question()
	}
	return ""
}
