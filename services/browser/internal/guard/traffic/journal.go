package traffic

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxJournal bounds the writes that are remembered. A skill looks at them after each step.
const maxJournal = 1024

// Write is a write that the agent's input has led to, and how it stands.
type Write struct {
	What string
	// End is the zero value while the site may yet answer.
	End events.EffectEnded
	// Refusal is set if the gate did not let it through.
	Refusal *result.Failure
	// Incidental says that it is an autosave or the like which the page or the gate let go, so a later write may carry the same edits.
	Incidental bool

	at       time.Time
	document string
	request  *events.Request
	sent     *sentWrite
}

// Path is the masked path of its URL.
func (w Write) Path() string { return w.request.Path }

// Succeeded reports whether the site has had the write and has not refused it.
func (w Write) Succeeded() bool {
	return w.End.Outcome == events.DeliverySent && w.End.Status < http.StatusBadRequest && !w.End.PageError
}

// Arriving reports whether a document is still receiving the body of the answer, which may report a failure.
func (w Write) Arriving(document string) bool {
	return w.document == document && w.sent != nil && w.sent.answer != nil && w.sent.answer().Copying
}

// journal is the latest Writes, oldest first. Monitor.mu guards it.
type journal []Write

// add keeps a write that has gone out, or one that an error kept from that.
func (j *journal) add(e events.Effect, d events.Decision, sent *sentWrite, err error) {
	if !journaled(e, d) {
		return
	}
	w := Write{What: gate.Describe(e), at: time.Now(), document: e.Page.Document, request: e.Request, sent: sent}
	w.What, _, _ = strings.Cut(w.What, "?")
	if err != nil {
		w.End = events.EffectEnded{Outcome: events.DeliveryNotSent, Reason: err.Error()}
		w.Refusal, _ = errors.AsType[*result.Failure](err)
	}
	*j = append((*j)[max(0, len(*j)+1-maxJournal):], w)
}

// journaled reports whether a request is a change or a sign-in that the agent has caused.
func journaled(e events.Effect, d events.Decision) bool {
	return ofAgent(e) && !d.Has(events.SignTracker) && (changes.Matters(d, e) || e.Request.Cause == events.CauseClick && d.Has(events.SignSignIn))
}

// ofAgent reports whether a request follows from the agent's input, or carries what it has entered.
func ofAgent(e events.Effect) bool {
	r := e.Request
	if r == nil || e.Withheld {
		return false
	}
	return r.Cause == events.CauseClick || r.Cause == events.CauseNavigate || r.Redirect || r.Cause != events.CauseLoad && len(r.Edits) > 0 ||
		slices.ContainsFunc(r.Fields, func(f events.Field) bool { return f.Entered })
}

// Writes returns the agent's writes that went out or were refused since a moment, oldest first. It leaves out one that a later write has made good.
func (m *Monitor) Writes(since time.Time) (writes []Write) {
	m.mu.Lock()
	first, _ := slices.BinarySearchFunc(m.journal, since, func(w Write, t time.Time) int { return w.at.Compare(t) })
	all := slices.Clone(m.journal[first:])
	m.mu.Unlock()
	for i := range all {
		w := &all[i]
		letGo := w.Refusal == nil || w.Refusal.Status == events.StatusVoid
		if w.sent != nil {
			w.End, letGo = w.sent.ending(), w.sent.answer != nil && w.sent.answer().Abandoned
		}
		w.Incidental = letGo && w.request.Cause != events.CauseClick && w.request.Cause != events.CauseNavigate
	}
	for i, w := range all {
		if w.Succeeded() || !slices.ContainsFunc(all[i+1:], w.madeGoodBy) {
			writes = append(writes, w)
		}
	}
	return writes
}

// NotePageError says that the page has shown an error after a write that succeeded by its status.
func (m *Monitor) NotePageError(w Write) {
	if w.sent == nil || !w.Succeeded() || w.sent.pageError.Swap(true) || w.sent.record == nil {
		return
	}
	w.End.PageError, w.End.Reason = true, "the page then showed an error, so the site may have refused it"
	m.cfg.Tasks.Go(func() { w.sent.record(w.End) })
}

// madeGoodBy reports whether a later write that succeeded is the page's own retry of w, or saves the page that w was an autosave of.
func (w Write) madeGoodBy(later Write) bool {
	a, b := w.request, later.request
	retry := a.Method == b.Method && a.URL == b.URL && shape.Values(a.Fields) == shape.Values(b.Fields)
	return later.Succeeded() && (retry || w.Incidental && w.document == later.document)
}

// HasUnsentEdits reports whether a write that is held quietly carries what the agent has entered.
func (m *Monitor) HasUnsentEdits() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.unsent, func(u *unsent) bool { return u.effect.Leaving == nil && ofAgent(u.effect) })
}
