package traffic

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/replies"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const noAnswerYet = "no answer yet"

// sentWrite is a write that has gone out, until the agent has been told its answer.
type sentWrite struct {
	what     string
	cause    *Action
	approved bool
	matters  bool                     // it is meant to change something
	record   func(events.EffectEnded) // nil if the log needs no word of its end
	// pageError says that the page showed an error after it, although its status was none.
	pageError atomic.Bool
	// failure says how the body of its answer reports a failure, if it does.
	failure atomic.Pointer[string]

	// Both are nil for what has no answer, such as a message.
	once   *egress.Write
	answer func() driver.Answer
}

// sendOnce keeps Chromium from sending a write again, and follows its answer. With readsBody, a failure that the answer reports counts too.
func (m *Monitor) sendOnce(w *sentWrite, r *driver.Request, readsBody bool) {
	u, err := egress.Canonical(r.URL)
	if err == nil && r.Paused() {
		w.once = m.proxy.SendOnce(r.Method, u, r.URL, r)
		watching := make(chan struct{})
		defer close(watching)
		record := func() {
			if w.record != nil {
				m.cfg.Tasks.Go(func() { <-watching; w.record(w.ending()) })
			}
		}
		if readsBody && (r.Type == "fetch" || r.Type == "xhr") {
			r.CopyBody(replies.MaxBytes, func(body []byte) {
				if w.readBody(body) {
					record()
				}
			})
		}
		w.answer = r.Watch(progress{w.once, record})
		if r.HasLogin() {
			w.once.MaySignIn()
		}
	}
}

// readBody takes the body of a write's answer, and reports whether it tells of a failure.
func (w *sentWrite) readBody(body []byte) (failed bool) {
	why := replies.Failure(body)
	if why != "" {
		w.failure.Store(new("the answer reports a failure: " + why))
		w.pageError.Store(true)
	}
	return why != ""
}

// progress is the proxy's guard of a write, which also says when the write has its answer.
type progress struct {
	*egress.Write
	answered func()
}

func (p progress) End() {
	p.Write.End()
	p.answered()
}

// ending says what has come of a write. It is the zero value while the site may yet answer.
func (w *sentWrite) ending() events.EffectEnded {
	if w.answer == nil {
		return events.EffectEnded{Outcome: events.DeliverySent}
	}
	switch answer, failure := w.answer(), w.failure.Load(); {
	case answer.Status/100 == 2 && failure != nil:
		return events.EffectEnded{Outcome: events.DeliverySent, Status: answer.Status, PageError: true, Reason: *failure}
	case answer.Status != 0:
		return events.EffectEnded{Outcome: events.DeliverySent, Status: answer.Status}
	case answer.Failed && !w.once.Carried():
		return events.EffectEnded{Outcome: events.DeliveryNotSent, Reason: "the site could not be reached"}
	case answer.Failed:
		return events.EffectEnded{Outcome: events.DeliveryUnknown, Reason: "the connection ended before the site answered"}
	case answer.Abandoned:
		return events.EffectEnded{Outcome: events.DeliveryUnknown, Reason: "the page gave it up before the site answered"}
	}
	return events.EffectEnded{}
}

// recordUnanswerable logs the end of a write that has gone out and can have no answer, such as a message.
func (m *Monitor) recordUnanswerable(e events.Effect, permit gate.Permit) {
	if changes.Matters(permit.Decision, e) {
		m.cfg.Tasks.Go(func() { permit.End(events.EffectEnded{Outcome: events.DeliverySent}) })
	}
}

func (w *sentWrite) end() {
	if w.once != nil {
		w.once.End()
	}
}

// refused reports whether the site or its page has answered with an error, or the connection has failed.
func (w *sentWrite) refused() bool {
	return w.pageError.Load() || w.answer != nil && (w.answer().Status >= http.StatusBadRequest || w.answer().Failed)
}

// outcome says in a few words what has come of the write.
func (w *sentWrite) outcome() string {
	switch end := w.ending(); {
	case end.PageError:
		return strconv.Itoa(end.Status) + ", but " + end.Reason
	case end.Status != 0:
		return strconv.Itoa(end.Status)
	case end.Outcome == events.DeliverySent:
		return "sent"
	case end.Outcome == events.DeliveryNotSent:
		return "did not arrive: no connection"
	case end.Outcome == events.DeliveryUnknown:
		return "no answer: it may or may not have arrived"
	}
	return noAnswerYet
}

// lostWrite returns the end of a call whose write, or one that a person has just approved, lost its connection. a may be nil.
func (m *Monitor) lostWrite(a *Action) *result.Failure {
	m.mu.Lock()
	sent, why := slices.Clone(m.news.sent), m.failure
	m.mu.Unlock()
	var failure *result.Failure
	for _, w := range sent {
		own := w.approved || a != nil && w.cause == a
		if !own || !w.matters || w.answer == nil || !w.answer().Failed {
			continue
		}
		if w.once.Carried() {
			return &result.Failure{
				Status: events.StatusUnknown, Code: "connection_lost",
				Message: "The connection ended before the site answered " + w.what + ". It was sent once, and may or may not have taken effect: check before you repeat it.",
			}
		}
		failure = result.Fail("connection_failed", "The page could not send %s: %s. Try again later.", w.what, cmp.Or(why, "the site could not be reached"))
	}
	return failure
}
