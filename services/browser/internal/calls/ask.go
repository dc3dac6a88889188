package calls

import (
	"fmt"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// ask has an ask_human wait for the hold that it is about.
func (m *Machine) ask(c *call) {
	c.about = m.subject()
	if c.about == nil {
		m.answer(c, askResult(c, false, false).With("message", result.Clean{Value: "Nothing waits for a person."}).Join(m.noticesResult(nil)))
	} else if c.about.pending() {
		m.announce(c, c.about)
	}
}

// subject returns the hold that an ask_human is about, or nil. One that the agent
// has heard of comes first, then one that still waits, then the latest.
func (m *Machine) subject() (best *hold) {
	rank := func(h *hold) (rank int) {
		if h.heard {
			rank += 2
		}
		if h.pending() {
			rank++
		}
		return rank
	}
	for _, h := range m.holds {
		hidden := h.ofDriver() || !h.heard && (m.acting(nil) || h.withdrawal != "")
		if !hidden && (best == nil || rank(h) >= rank(best)) {
			best = h
		}
	}
	return best
}

// Askable reports whether an ask_human would be about a hold, and whether that is later news than the last takeover.
func (m *Machine) Askable() (held, sinceTakeover bool) {
	h := m.subject()
	return h != nil && !h.noticed, h != nil && !h.noticed && !h.overtaken
}

// answerAsk answers an ask_human as soon as the result of its hold is known, or another hold has followed it.
func (m *Machine) answerAsk(c *call) {
	h := c.about
	switch {
	case m.closed != nil && (h.pending() || h.outcome == events.Withdrawn):
		m.answer(c, m.closed.Object().Join(askResult(c, false, false)).Join(h.Terms))
	case h.call != nil && (h.call.hold != h || h.unreported) && h.call.hold.pending() && h.call.hold.withdrawal == "":
		m.answer(c, m.nextHoldResult(c, h.call.hold))
	case h.call != nil && h.call.hold != h:
		c.about = h.call.hold
		m.answerAsk(c)
	case h.result() == nil:
	case h.call == nil && h.sent.Status() == events.StatusOK && m.closed == nil:
		// No call waits for this request, so the ask itself reports what the page made of the response.
		c.phase = Running
		m.order(Order{Do: Run, Call: c.ID, Since: h.Since})
	default:
		m.answer(c, m.endResult(c, h.result()))
	}
}

// finishAsk makes the answer of an ask_human that has reported on the page.
func (m *Machine) finishAsk(c *call, report result.Object) result.Object {
	next := m.unheard()
	if next == nil || m.acting(c) {
		return m.endResult(c, report)
	}
	m.Note(c.about.endNotice())
	m.holds = without(m.holds, c.about)
	m.announce(c, next)
	return m.nextHoldResult(c, next)
}

// StopWaiting takes the end of an ask_human's wait_ms. Once a person has decided, the call goes on waiting for the result.
func (m *Machine) StopWaiting(id string) []Order {
	if c := m.call(id); c != nil && c.phase == Queued && c.about != nil && c.about.pending() {
		m.answer(c, m.pendingResult(c))
	}
	return m.advance()
}

func askResult(c *call, approved, pending bool) result.Object {
	return result.Object{}.With("approved", approved).With("pending", pending).With("reason", c.Reason)
}

func (m *Machine) pendingResult(c *call) result.Object {
	h := c.about
	next := "It has been decided, and the result is not there yet; call ask_human again for it."
	if h.pending() {
		next = "Nobody has decided yet; call ask_human again to wait. " + whoDecides
	}
	return askResult(c, h.outcome == events.Approved, true).Join(h.Terms).With("next", result.Clean{Value: next}).Join(m.noticesResult(h))
}

// nextHoldResult describes the hold that waits now. The one before it is in the notices.
func (m *Machine) nextHoldResult(c *call, next *hold) result.Object {
	next.unreported = false
	return askResult(c, false, true).Join(next.Terms).With("result", next.heldResult()).Join(m.noticesResult(next)).Untrusted()
}

// endResult gives the agent the end of the hold that c asks about, which no later ask_human is then about.
func (m *Machine) endResult(c *call, final result.Object) result.Object {
	h := c.about
	m.collect(h)
	if h.call != nil {
		h.call.collected = true
	}
	if final.Status() == events.StatusExpired || final.Status() == events.StatusVoid {
		m.repeats.open = without(m.repeats.open, h.call) // its result says that trying again asks again
	}
	if next := m.unheard(); next != nil && !m.acting(c) {
		m.Note(fmt.Sprintf("the page has since sent %s, which is held as approval %s: call ask_human again to wait for it", next.What, next.ID))
	}
	o := askResult(c, h.outcome == events.Approved && final.Status() != events.StatusVoid, false).Join(h.Terms)
	if c.WithContext && h.Context != nil {
		o = o.With("context", h.Context)
	}
	return o.WithText("note", h.note).With("result", final).Join(m.noticesResult(h)).Untrusted()
}
