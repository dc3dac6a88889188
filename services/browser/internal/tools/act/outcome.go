package act

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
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
		s.Paths = append(s.Paths, w.Path())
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
	if len(writes) == 0 && !st.submits {
		return
	}
	done.Sent, done.Refused = len(writes) > 0, slices.ContainsFunc(writes, func(w traffic.Write) bool { return !w.Succeeded() && w.End.Outcome != "" })
	if st.after == nil {
		st.after = st.readNow() // the report takes this reading
	}
	s, ok := st.aftermath(st.after)
	if !ok {
		return
	}
	var v Verdict
	if done.Sent && !slices.ContainsFunc(writes, func(w traffic.Write) bool { return !w.Succeeded() }) {
		if v = st.verdict(s, true); v.Refusal != "" {
			done.Refused = true
		} else {
			reached := s.Reached(st.call.Masker.URL(s.After.URL, ""))
			done.Reached, done.Shown = skill.Literal(reached), skill.Literal(s.Confirmation(reached != ""))
		}
	}
	if s.Before.Document != s.After.Document && (done.Refused || s.Previewed() || !s.Confirmed()) {
		st.call.Traffic.Inputs().CarryOver(s.Before, s.After, inputs.Sequel{
			Unsaved: done.Refused || v.Doubt != "" || s.Previewed() || !done.Sent && s.Returned(), Asks: s.AsksToConfirm(),
		})
	}
}

// Verdict is what a page says against a step's form or write. It is masked.
type Verdict struct {
	// Refusal is how the page says that it has refused it.
	Refusal string
	// Doubt describes a sign that may mean a refusal: a message in unknown words that is red or comes with the same form, or the target of a redirect.
	Doubt string
}

// Verdict reads the page as it is now. With byWords false, it goes only by what the page marks as an error.
func (d Done) Verdict(byWords bool) Verdict {
	st := d.st
	if st == nil || !st.submits && len(st.writes()) == 0 {
		return Verdict{}
	}
	if dialog := st.reader.Tab.State().Dialog; dialog != nil && dialog.Type == "alert" && byWords && aftermath.Complains(dialog.Message) {
		st.notePageError()
		return Verdict{Refusal: st.call.Masker.Message(dialog.Message, "")}
	}
	if s, ok := st.aftermath(st.readNow()); ok {
		return st.verdict(s, byWords)
	}
	return Verdict{}
}

// verdict also puts any error that the page shows on the record.
func (st *step) verdict(s aftermath.Step, byWords bool) (v Verdict) {
	if s.MovedOn() {
		return turnedAway(s, byWords)
	}
	v.Refusal = st.markedErrors(s)
	if v.Refusal == "" && byWords {
		v.Refusal = s.Complaint()
	}
	if field := s.Invalid(); v.Refusal == "" && field != "" {
		v.Refusal = field + " is marked as invalid"
	}
	if v.Refusal != "" {
		st.notePageError()
	}
	if v.Refusal != "" || !byWords || !s.Wrote {
		return v
	}
	unclear := s.Unclear()
	if red := st.reader.RedLine(st.call.Context(), unclear); red != nil {
		st.notePageError()
		v.Doubt = "The page says: " + s.Mask(red.Plain())
	} else if len(unclear) > 0 && s.Returned() {
		v.Doubt = "The page says: " + s.Mask(unclear[0].Plain())
	} else {
		return turnedAway(s, byWords)
	}
	return v
}

func turnedAway(s aftermath.Step, byWords bool) (v Verdict) {
	if byWords {
		v.Doubt = s.TurnedAway()
	}
	return v
}

// markedErrors returns the new messages that the page marks as errors.
func (st *step) markedErrors(s aftermath.Step) (messages string) {
	marked, _, _ := st.reader.Select(st.call.Context(), aftermath.ErrorMarkup, st.viewer.SeenAttribute) // the other signs remain
	if len(marked) == 0 {
		return ""
	}
	p := st.readNow() // in which they have nodes of their own
	for _, element := range marked {
		lines, _ := cmp.Or(p, s.After).Within(element.Ref())
		if text := s.Marked(lines); !strings.Contains(messages, text) {
			messages += " " + text
		}
	}
	return strings.TrimSpace(messages)
}

// notePageError puts the error that the page shows down to the step's last write.
func (st *step) notePageError() {
	if writes := st.writes(); len(writes) > 0 {
		st.call.Traffic.NotePageError(writes[len(writes)-1])
	}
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
