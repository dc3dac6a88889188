package traffic

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const noAnswerYet = "no answer yet"

// sentWrite is a write that has gone out, until the agent has been told its answer.
type sentWrite struct {
	what     string
	cause    *Action
	approved bool
	matters  bool // it is meant to change something

	// Both are nil for what has no answer, such as a message.
	once   *egress.Write
	answer func() driver.Answer
}

// sendOnce keeps Chromium from sending a write again, and follows its answer.
func (m *Monitor) sendOnce(w *sentWrite, r *driver.Request) {
	u, err := egress.Canonical(r.URL)
	if err == nil && r.Paused() {
		w.once = m.proxy.SendOnce(r.Method, u, r.URL, r)
		w.answer = r.Watch(w.once)
		if r.HasLogin() {
			w.once.MaySignIn()
		}
	}
}

func (w *sentWrite) end() {
	if w.once != nil {
		w.once.End()
	}
}

// refused reports whether the site has answered with an error, or the connection has failed.
func (w *sentWrite) refused() bool {
	return w.answer != nil && (w.answer().Status >= http.StatusBadRequest || w.answer().Failed)
}

// outcome says in a few words what has come of the write.
func (w *sentWrite) outcome() string {
	if w.answer == nil {
		return "sent"
	}
	switch answer := w.answer(); {
	case answer.Status != 0:
		return strconv.Itoa(answer.Status)
	case answer.Failed && !w.once.Carried():
		return "did not arrive: no connection"
	case answer.Failed || answer.Abandoned:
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
