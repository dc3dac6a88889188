package calls

import (
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	maxHeldRequests = 16 // of the page's, at once
	maxEndedHolds   = 64 // kept for an agent that has not collected them
	maxNotes        = 8
)

// Why holds are withdrawn.
const (
	reasonInput    = "another call changed the page first"
	reasonTakeover = "a person took over the page"
	reasonClosed   = "the session ended"
)

// Hold describes an effect that waits for a person.
type Hold struct {
	ID      string        // of its approval
	What    string        // the effect in a few words
	Reason  string        // the rule's
	Terms   result.Object // the approval's id, rule and scope, as results give them
	Context result.Object // what ask_human adds when asked for context
	Since   time.Time     // for a request, a moment before the page made it
}

type hold struct {
	Hold
	call       *call  // held with it; nil for a request that no call caused
	document   string // the one that its call was held in
	request    bool   // the page sent it
	outcome    events.Outcome
	note       string        // the reviewer's
	sent       result.Object // of a request, once it has been sent or dropped
	withdrawal string        // why the machine ordered it withdrawn, if it did

	// What the agent knows:
	heard      bool   // it was told that the hold waits
	unreported bool   // it followed another hold of the same call, and no result has described it yet
	noticed    bool   // a notice has told it how the hold ended
	overtaken  bool   // a takeover has begun since, which is the later news
	turnedBack string // the fingerprint of the call that it was told of the hold in place of
}

func (h *hold) pending() bool { return h.outcome == "" }

func (h *hold) ofDriver() bool { return h.call != nil && h.call.Kind == Input }

// result is what came of the hold, or nil while that is not known.
func (h *hold) result() result.Object {
	if h.call != nil {
		return h.call.result
	}
	return h.sent
}

// Hold takes the hold of a running call's own effect.
func (m *Machine) Hold(id string, held Hold) []Order {
	h := &hold{Hold: held}
	m.add(h)
	m.holdCall(m.call(id), h)
	return m.advance()
}

// HoldRequest takes the hold of something that the page has sent.
func (m *Machine) HoldRequest(held Hold) []Order {
	h := &hold{Hold: held, request: true}
	m.add(h)
	waiting := slices.DeleteFunc(slices.Clone(m.holds), func(other *hold) bool { return !other.request || !other.pending() })
	if len(waiting) > maxHeldRequests {
		m.Note("not sent, because too many requests wait for a person: " + h.What)
		m.withdraw("the page has too many requests waiting for a person", func(other *hold) bool { return other == h })
	}
	return m.advance()
}

func (m *Machine) add(h *hold) {
	ended := func(other *hold) bool { return other.result() != nil }
	if len(m.holds) >= maxEndedHolds {
		m.holds = without(m.holds, find(m.holds, ended))
	}
	m.holds = append(m.holds, h)
	if m.closed != nil {
		m.withdraw(reasonClosed, func(*hold) bool { return true })
	}
}

// Adopt holds a running call with a request of the page's that the agent has not heard of, and returns that hold's id, if there is one.
// An Ask is not held: it should finish, and its answer will tell of the request.
func (m *Machine) Adopt(id string) (hold string, orders []Order) {
	c, h := m.call(id), m.unheard()
	if h == nil || c.stoppedByTakeover {
		return "", nil
	}
	if c.Kind != Ask {
		m.holdCall(c, h)
	}
	return h.ID, m.advance()
}

func (m *Machine) holdCall(c *call, h *hold) {
	awaited := !c.answered()
	if before := c.hold; before != nil && slices.Contains(m.holds, before) {
		m.Note(fmt.Sprintf("approval %s (%s) was %s", before.ID, before.What, before.outcome))
		m.holds, h.unreported = without(m.holds, before), true
	}
	c.phase, c.hold, c.document = Held, h, m.document
	h.call, h.document = c, m.document
	m.leaveQueue(c)
	switch {
	case c.stoppedByTakeover:
		m.withdraw(reasonTakeover, func(other *hold) bool { return other == h })
	case c.Kind == Input:
		m.order(Order{Do: Interim, Call: c.ID, Result: h.driverResult()})
	default:
		m.repeats.hold(c)
		held := h.heldResult()
		if awaited {
			held = held.Join(m.noticesResult(h))
		}
		m.order(Order{Do: Interim, Call: c.ID, Result: held})
		m.announce(c, h)
	}
}

// announce records that a call tells the agent of a hold, which makes it the latest that the agent has heard of.
func (m *Machine) announce(c *call, h *hold) {
	if !h.heard {
		h.heard, m.holds = true, append(without(m.holds, h), h)
		m.order(Order{Do: Screenshot, Call: c.ID})
	}
}

func (m *Machine) unheard() *hold {
	return find(m.holds, func(h *hold) bool { return h.request && h.call == nil && !h.heard && h.pending() && h.withdrawal == "" })
}

// interruption returns the held request that the agent must hear of in place of running c, if there is one.
func (m *Machine) interruption(c *call) *hold {
	if !c.Kind.Interruptible() || m.acting(c) {
		return nil
	}
	if c.Kind.Acts() {
		told := func(h *hold) bool { return h.request && h.heard && h.pending() }
		if again := find(m.holds, func(h *hold) bool { return told(h) && h.turnedBack == c.Fingerprint }); again != nil && !c.Navigates {
			return again
		}
		// An agent that moves on from one held request moves on from all, or a page could stop it for ever.
		if slices.ContainsFunc(m.holds, told) {
			return nil
		}
	}
	h := m.unheard()
	if h != nil {
		h.turnedBack = c.Fingerprint
		m.announce(c, h)
	}
	return h
}

// Resolve takes the outcome of a hold. Only the first counts. Call it in log order,
// so that an approved call goes ahead of every call that came after the approval.
func (m *Machine) Resolve(id string, outcome events.Outcome, note string) []Order {
	h := m.hold(id)
	if h == nil || !h.pending() {
		return nil
	}
	h.outcome, h.note = outcome, note
	switch c := h.call; {
	case outcome != events.Withdrawn && c != nil:
		c.phase, m.queue = Resumed, append(m.queue, c)
	case outcome == events.Withdrawn:
		m.repeats.open = without(m.repeats.open, c)
		h.noticed = !h.heard || h.withdrawal == reasonInput
		if h.withdrawal == reasonInput {
			m.Note(fmt.Sprintf("approval %s was withdrawn by this call: %s was not done", h.ID, h.What))
		}
	}
	return m.advance()
}

// EndRequest takes the end of a held request, after its Resolve. refusal says why it was not sent, if it was not.
func (m *Machine) EndRequest(id string, refusal *result.Failure) []Order {
	if h := m.hold(id); h != nil && refusal != nil {
		h.sent = refusal.Object()
	} else if h != nil {
		h.sent = result.New(events.StatusOK)
	}
	return m.advance()
}

// WithdrawAll takes the moment before a call gives the page input. What waits was judged on the page as it was.
func (m *Machine) WithdrawAll() []Order {
	m.collect(nil)
	m.withdraw(reasonInput, func(*hold) bool { return true })
	return m.advance()
}

// collect forgets a hold whose result the agent is given, and those whose end it had from a notice.
func (m *Machine) collect(given *hold) {
	m.holds = slices.DeleteFunc(m.holds, func(h *hold) bool { return h == given || h.noticed && h.result() != nil })
}

func (m *Machine) withdraw(reason string, which func(*hold) bool) {
	for _, h := range m.holds {
		if h.pending() && h.withdrawal == "" && which(h) {
			h.withdrawal = reason
			m.order(Order{Do: Withdraw, Hold: h.ID, Reason: reason})
		}
	}
}

func (m *Machine) hold(id string) *hold {
	return find(m.holds, func(h *hold) bool { return h.ID == id })
}

// Note keeps a sentence for the agent's next result.
func (m *Machine) Note(text string) {
	if len(m.notes) < maxNotes && !slices.Contains(m.notes, text) {
		m.notes = append(m.notes, text)
	}
}

// TakeNotes returns what a running call should tell the agent besides its own result.
// A call that was answered already gets nothing, since its result may never be collected.
func (m *Machine) TakeNotes(id string) []string {
	c := m.call(id)
	if c.answered() {
		return nil
	}
	return m.takeNotes(c.about)
}

// takeNotes includes the end of each hold but one.
func (m *Machine) takeNotes(except *hold) []string {
	for _, h := range m.holds {
		if h != except && !h.noticed && !h.ofDriver() && h.result() != nil {
			h.noticed = true
			m.Note(h.endNotice())
		}
	}
	notes := m.notes
	m.notes = nil
	return notes
}
