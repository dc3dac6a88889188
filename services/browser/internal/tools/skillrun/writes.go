package skillrun

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/traffic"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/act"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// A run succeeds only if its writes did.

const (
	// answerLimit is how long a site has to answer a step's writes. A wait as the next step adds its own time.
	answerLimit = 30 * time.Second
	// maxAsked bounds the quietly held writes that one step brings to a person.
	maxAsked = 32
)

func unanswered(w traffic.Write) bool { return w.End.Outcome == "" }

// confirm fails a step that has run unless its writes have succeeded. next is the type of the step that follows, or "".
// The step is the zero value when the run is about to leave the page, or to end.
func (r *run) confirm(step skill.Step, began time.Time, next string) error {
	if step.Sends {
		if err := r.await(act.DefaultWait, func() bool { return len(r.call.Traffic.Writes(began)) > 0 }); err != nil {
			return err
		}
	}
	pending := func(w traffic.Write) bool { return unanswered(w) || w.Arriving(r.currentDocument()) }
	if err := r.await(answerLimit, func() bool { return !slices.ContainsFunc(r.call.Traffic.Writes(r.judged), pending) }); err != nil {
		return err
	}
	now, writes := time.Now(), r.call.Traffic.Writes(r.judged)
	for _, w := range writes {
		if !w.Succeeded() && !w.Incidental && (!unanswered(w) || next != skill.Wait) {
			return failureOf(w)
		}
	}
	if err := r.brokenPage(step); err != nil {
		return err
	}
	wrote := slices.ContainsFunc(writes, traffic.Write.Succeeded)
	if wrote && r.document == r.doubtOn {
		r.doubt = ""
	}
	if r.doubt != "" && (step.Type == "" || r.currentDocument() != r.doubtOn) {
		return &result.Failure{
			Status: events.StatusUnknown, Code: "not_confirmed",
			Message: "The site may have refused the form. " + view.Clip(r.doubt, read.MaxShort) +
				"\nCheck before you run this again. If that means success, add a wait for it after the step that sends the form.",
		}
	}
	if step.Type == skill.Act {
		checked := next == skill.Wait || next == skill.Verify || next == skill.Locate
		verdict := r.last.Verdict(!checked)
		if verdict.Refusal != "" {
			r.refused = true
			return result.Fail("form_refused", "The site refused the form. The page says: %s", view.Clip(verdict.Refusal, read.MaxShort))
		}
		if verdict.Doubt != "" {
			r.doubt, r.doubtOn = verdict.Doubt, r.currentDocument()
		}
	}
	if step.Sends && len(r.call.Traffic.Writes(began)) == 0 {
		r.refused = true
		return result.Fail("nothing_sent", "The step must send a write, and the page sent none. It may have refused the form, or be asking to confirm.")
	}
	if !slices.ContainsFunc(writes, unanswered) {
		r.judged = now
	}
	if wrote {
		r.unmended = nil
	}
	return nil
}

func (r *run) currentDocument() string {
	if tab := r.call.Tabs.Current(); tab != nil {
		return tab.State().Document
	}
	return ""
}

// brokenPage fails a step that has led to a server's error page, or to none.
func (r *run) brokenPage(step skill.Step) error {
	tab := r.call.Tabs.Current()
	if tab == nil || step.Type != skill.Act && step.Type != skill.Navigate {
		return nil
	}
	state := tab.State()
	arrived := state.Document != r.document
	switch {
	case arrived && state.Status >= http.StatusInternalServerError:
		return result.Fail("page_error", "The step led to a page with HTTP status %d. Check what the site has kept before you run this again.", state.Status)
	case arrived && state.Failed:
		return result.Fail("page_error", "The step led to a page that did not load: %s.", r.viewer.LoadError(state.URL, state.LoadError))
	}
	return nil
}

// await waits for a condition on the traffic, and then for the page to show what came of it. The run is held with any request that is.
func (r *run) await(limit time.Duration, met func() bool) error {
	if met() {
		return nil
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(r.call.Context(), limit)
	defer cancel()
	_ = r.call.Changed.Until(ctx, func() bool { return met() || r.call.Traffic.Holds() }) // the caller looks again
	tab := r.call.Tabs.Current()
	if tab == nil || !met() && !r.call.Traffic.Holds() {
		return nil
	}
	r.call.Linger(tab, "", act.RecheckEvery)
	return r.call.Settle(tab, "", began)
}

func failureOf(w traffic.Write) *result.Failure {
	switch {
	case w.Refusal != nil:
		return w.Refusal.After("The page tried to send " + w.What + ".")
	case w.End.PageError:
		return result.Fail("write_refused", "The site answered %s with HTTP status %d, but %s. Check what it has kept before you run this again.", w.What, w.End.Status, w.End.Reason)
	case w.End.Status != 0:
		return result.Fail("write_refused", "The site answered %s with HTTP status %d %s. Check what it has kept before you run this again.", w.What, w.End.Status, http.StatusText(w.End.Status))
	case w.End.Outcome == events.DeliveryNotSent:
		return result.Fail("write_not_sent", "%s was not sent: %s.", w.What, w.End.Reason)
	}
	return &result.Failure{
		Status: events.StatusUnknown, Code: "no_answer",
		Message: "The site did not answer " + w.What + ". It was sent once, and may or may not have taken effect: check before you run this again.",
	}
}

// beforeLeaving fails if the page still has something to send that needs an answer, and brings its quietly held edits to a person.
func (r *run) beforeLeaving() error {
	if tab := r.call.Tabs.Current(); tab != nil {
		if dialog := tab.State().Dialog; dialog != nil && (dialog.Type == "confirm" || dialog.Type == "prompt") {
			return result.Fail("dialog_open", "The page's %s box is still open, so what it asks about was not done: %q. Add a step with accept_dialog or dismiss_dialog.",
				dialog.Type, view.Clip(r.call.Masker.Message(dialog.Message, ""), read.MaxShort))
		}
	}
	for asked := 0; asked < maxAsked && r.call.Traffic.HasUnsentEdits(); asked++ {
		r.call.Traffic.AskForUnsent()
		if err := r.call.Watch(); err != nil {
			return err
		}
	}
	return r.confirm(skill.Step{}, time.Time{}, "")
}

// conclude fails a run that has passed its last step, but has left its job undone.
func (r *run) conclude(last skill.Step) error {
	if err := r.beforeLeaving(); err != nil {
		return err
	}
	if r.unmended != nil {
		return r.unmended.After("The skill went on after this, and no later write succeeded.")
	}
	for _, w := range r.call.Traffic.Writes(r.began) {
		if w.Incidental && !w.Succeeded() {
			return failureOf(w)
		}
	}
	if last.Type != skill.Act {
		return nil
	}
	if question := r.last.Question(); question != "" {
		return result.Fail("dialog_open", "The page still asks %q, so the job was not done. Add a step that answers it.", view.Clip(question, read.MaxShort))
	}
	return nil
}

// noteFailure remembers a step's failure if it is that of a write, since on_failure does not make that good.
// A wait that has failed while a write has no answer leaves the run's outcome unknown.
func (r *run) noteFailure(step skill.Step, a *runner.Attempt) {
	writes := slices.DeleteFunc(r.call.Traffic.Writes(r.judged), func(w traffic.Write) bool { return w.Succeeded() || w.Incidental })
	if len(writes) > 0 && step.Type == skill.Wait && !a.Final {
		a.Failure, a.Started = failureOf(writes[0]), true
		a.Final = a.Failure.Status == events.StatusUnknown
	}
	if r.refused || a.Failure.Code == "invalid_form" || len(writes) > 0 {
		r.unmended, r.judged, r.refused = a.Failure, time.Now(), false
	}
}
