package calls

import (
	"slices"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxLive bounds the calls in flight in one session.
const maxLive = 128

// Machine is the state of one session's calls. Its zero value is ready. It is not safe for concurrent use.
type Machine struct {
	document string  // of the current tab; see Show
	live     []*call // not Done, oldest first
	queue    []*call // the first has the page, and the others wait for it
	holds    []*hold // that wait for a person, or whose end the agent has not collected
	repeats  repeats
	notes    []string        // that the agent has not been told
	closed   *result.Failure // why the session has ended, if it has
	orders   []Order         // of the event in hand
}

// Show tells the machine what the current tab shows: an id that changes with its document and its route. Call it before each event.
func (m *Machine) Show(document string) { m.document = document }

// Arrive takes a new call. takenOver says that a person has the page.
func (m *Machine) Arrive(r Request, takenOver bool) []Order {
	c := &call{Request: r}
	m.live = append(m.live, c)
	switch {
	case m.closed != nil:
		m.turnBack(c, m.closed.Object())
	case len(m.live) > maxLive:
		m.turnBack(c, result.Fail("busy", "The session already has %d calls in flight. Wait for some to finish.", maxLive).Object())
	case takenOver && r.Kind.stopsForTakeover():
		m.turnBack(c, takenOverResult())
	case r.Kind == Ask:
		m.ask(c)
	default:
		m.enter(c)
	}
	return m.advance()
}

// enter makes a call a repeat, queues it or starts it.
func (m *Machine) enter(c *call) {
	err := m.repeats.arrive(c)
	switch {
	case err != nil:
		m.turnBack(c, err.Object())
	case c.original != nil:
	case c.Kind.queues():
		m.queue = append(m.queue, c)
	default:
		m.start(c)
	}
}

// start runs a call whose turn has come, unless it repeats another or the agent must first hear of a held request.
func (m *Machine) start(c *call) {
	// Only now is it known which document the call would act in.
	if m.repeats.join(c, m.document) {
		m.leaveQueue(c)
	} else if h := m.interruption(c); h != nil {
		m.turnBack(c, h.turnedBackResult())
	} else {
		m.run(c)
	}
	if c.Kind == Read {
		// An agent that has a call's result, and now reads the page that it led to, means that page's button next.
		m.repeats.forget(func(open *call) bool { return open.collected && open.hold.document != m.document })
	}
}

func (m *Machine) run(c *call) {
	c.phase = Running
	m.order(Order{Do: Run, Call: c.ID, Renew: c.answered()})
}

// advance ends every event: it gives the page to the next call, answers those that waited for this event, and returns the orders.
func (m *Machine) advance() []Order {
	for len(m.queue) > 0 && m.queue[0].phase != Running {
		if c := m.queue[0]; c.phase == Resumed {
			m.run(c)
		} else {
			m.start(c)
		}
	}
	for _, c := range slices.Clone(m.live) {
		switch {
		case c.phase != Queued:
		case c.original != nil:
			m.answerRepeat(c)
		case c.about != nil:
			m.answerAsk(c)
		}
	}
	orders := m.orders
	m.orders = nil
	return orders
}

// Finish takes the end of a call that was told to run, and returns the result to send.
func (m *Machine) Finish(id string, o Outcome) (result.Object, []Order) {
	c := m.call(id)
	final := o.Result
	withdrawn := c.phase == Held // it has not seen the page since, so its result is safe to show
	switch {
	case !withdrawn && (c.stoppedByTakeover || o.TakenOver && c.Kind.stopsForTakeover()):
		final, o.Skipped = stoppedResult(c, o.Acted), !o.Acted
	case c.about != nil:
		final = m.finishAsk(c, final)
	}
	if c.hold == nil && !o.Acted && (o.Skipped || final.Status() == events.StatusFailed) {
		m.repeats.release(c)
	}
	// Nothing has told the agent which of this call's steps happened, so a repeat gets its result and does not run them again.
	if withdrawn && o.Acted && c.hold.withdrawal == reasonTakeover {
		m.repeats.hold(c)
	}
	// A refused call has not moved the page on, so it belongs to the document that it was held in.
	if c.hold == nil || !slices.Contains([]events.Status{events.StatusRejected, events.StatusExpired, events.StatusVoid}, final.Status()) {
		c.document = m.document
	}
	m.end(c, final)
	return final, m.advance()
}

// Expire takes the deadline of a call. One that is running watches its own.
func (m *Machine) Expire(id string) []Order {
	switch c := m.call(id); {
	case c == nil || c.answered():
	case c.Kind == Skill && c.original == nil:
		c.outlasted = true
		m.order(Order{Do: Interim, Call: id, Result: stillRunningResult()})
	case c.phase != Queued:
	case c.Kind == Skill:
		m.answer(c, stillRunningResult())
	case c.about != nil:
		m.answer(c, m.pendingResult(c))
	case c.original != nil:
		m.answer(c, errOriginalRunning.Object())
	default:
		m.turnBack(c, errQueued.Object())
	}
	return m.advance()
}

// Cancel takes a client's cancellation. A held call has had its answer, so only a person or other input ends it.
func (m *Machine) Cancel(id string, why *result.Failure) []Order {
	switch c := m.call(id); {
	case c == nil || c.hold != nil:
	case c.phase == Queued:
		m.turnBack(c, why.Object())
	default:
		m.order(Order{Do: Stop, Call: id})
	}
	return m.advance()
}

// TakeOver takes a person's takeover: the agent's holds are withdrawn, and its calls are stopped.
func (m *Machine) TakeOver() []Order {
	for _, c := range slices.Clone(m.live) {
		switch {
		case !c.Kind.stopsForTakeover():
		case c.phase != Queued:
			c.stoppedByTakeover = true
			m.order(Order{Do: Stop, Call: c.ID})
		case c.Kind != Ask: // an Ask goes on, to say that its hold was withdrawn
			m.turnBack(c, takenOverResult())
		}
	}
	for _, h := range m.holds {
		h.overtaken = true
	}
	m.withdraw(reasonTakeover, func(h *hold) bool { return !h.ofDriver() })
	return m.advance()
}

// EndInputs withdraws what the driver's inputs have waiting, and reports whether anything still has or waits for the page.
func (m *Machine) EndInputs() (busy bool, orders []Order) {
	m.withdraw("the takeover ended", (*hold).ofDriver)
	return len(m.queue) > 0 || slices.ContainsFunc(m.live, func(c *call) bool { return c.Kind == Input }), m.advance()
}

// HandBack takes the end of a takeover. What happened during it is not the agent's to hear. finished is whether the driver ended it.
func (m *Machine) HandBack(finished bool) {
	m.holds = slices.DeleteFunc(m.holds, func(h *hold) bool { return !h.heard && h.result() != nil })
	m.notes = []string{"a person had taken over the page, and has handed it back"}
	if !finished {
		m.notes = []string{"a person had taken over the page, and the takeover was ended before they had finished"}
	}
}

// Close takes the end of the session. Calls that have started still end with Finish.
func (m *Machine) Close(why *result.Failure) []Order {
	m.closed = why
	for _, c := range slices.Clone(m.live) {
		if c.phase == Queued && c.original == nil && c.about == nil {
			m.turnBack(c, why.Object())
		}
	}
	m.withdraw(reasonClosed, func(*hold) bool { return true })
	return m.advance()
}

// turnBack answers a call that has done nothing, and so may be sent again under the same call_id.
func (m *Machine) turnBack(c *call, o result.Object) {
	m.repeats.release(c)
	m.answer(c, o)
}

func (m *Machine) answer(c *call, o result.Object) {
	m.end(c, o)
	m.order(Order{Do: Answer, Call: c.ID, Result: o})
}

func (m *Machine) end(c *call, o result.Object) {
	c.phase, c.result = Done, o
	m.live = without(m.live, c)
	m.leaveQueue(c)
	m.repeats.ended(c)
	if c.Kind == Input {
		m.holds = without(m.holds, c.hold)
	}
}

func (m *Machine) leaveQueue(c *call) { m.queue = without(m.queue, c) }

// acting reports whether a call other than c has the page. What the page sends meanwhile is that call's to report.
func (m *Machine) acting(c *call) bool {
	return len(m.queue) > 0 && m.queue[0] != c && m.queue[0].phase == Running
}

func (m *Machine) order(o Order) { m.orders = append(m.orders, o) }

func (m *Machine) call(id string) *call {
	return find(m.live, func(c *call) bool { return c.ID == id })
}

func find[T any](list []*T, wanted func(*T) bool) *T {
	if i := slices.IndexFunc(list, wanted); i >= 0 {
		return list[i]
	}
	return nil
}

func without[T any](list []*T, item *T) []*T {
	return slices.DeleteFunc(list, func(other *T) bool { return other == item })
}
