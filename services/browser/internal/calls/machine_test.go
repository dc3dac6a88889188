package calls

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// world plays everyone around a Machine, as the runner would report them, and checks each order against what it knows itself.
type world struct {
	t         *rapid.T
	m         Machine
	serial    int
	document  int
	inputs    int // how often a call has given the page input
	takenOver bool
	closed    bool
	calls     map[string]*played
	holds     map[string]*playedHold
	lastRun   int // the serial of the last queued call to start
}

type played struct {
	Request
	serial   int
	running  bool        // its tool is at work
	hold     *playedHold // the latest
	interim  bool
	acted    bool
	sawTaken bool // it was in flight while a person had the page
	final    result.Object
	inputs   int   // the world's, when it ended
	showed   []int // the documents that it was held in or ended in
	queuedAt int   // the world's inputs when it arrived
}

type playedHold struct {
	id        string
	call      *played
	request   bool
	outcome   events.Outcome
	withdrawn bool // the machine has ordered that
	ended     bool
}

func (w *world) newID(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

func pick[T any](w *world, from map[string]*T, fit func(*T) bool) *T {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(from)), func(id string) bool { return !fit(from[id]) })
	if len(ids) == 0 {
		w.t.Skip("nothing fits")
	}
	return from[rapid.SampledFrom(ids).Draw(w.t, "id")]
}

func (w *world) obey(orders []Order) {
	for _, o := range orders {
		c := w.calls[o.Call]
		if c != nil && c.final != nil && o.Do != Screenshot {
			w.t.Fatalf("order %v for %s, which has ended", o.Do, o.Call)
		}
		switch o.Do {
		case Run:
			w.checkRun(c)
			c.running = true
		case Answer:
			if c.running || c.acted {
				w.t.Fatalf("the machine answered %s, which has run", c.ID)
			}
			w.end(c, o.Result)
		case Interim:
			c.interim = true
		case Withdraw:
			w.holds[o.Hold].withdrawn = true
		}
	}
}

func (w *world) checkRun(c *played) {
	if c.running || c.hold != nil && (c.hold.outcome == "" || c.hold.outcome == events.Withdrawn) {
		w.t.Fatalf("%s was told to run while it runs or is held", c.ID)
	}
	if c.hold == nil && (w.closed || w.takenOver && c.Kind.stopsForTakeover() && c.Kind != Ask) {
		w.t.Fatalf("%s started after the close, or during a takeover", c.ID)
	}
	if !c.Kind.queues() {
		return
	}
	for _, other := range w.calls {
		if other.running && other.Kind.queues() {
			w.t.Fatalf("%s and %s have the page at once", c.ID, other.ID)
		}
	}
	if c.hold == nil && c.serial < w.lastRun {
		w.t.Fatalf("%s ran out of order", c.ID)
	} else if c.hold == nil {
		w.lastRun = c.serial
	}
}

func (w *world) end(c *played, o result.Object) {
	c.final, c.running, c.inputs, c.showed = o, false, w.inputs, append(c.showed, w.document)
	if o.Get("replayed") == true {
		w.checkReplay(c, w.calls[o.Text("by")])
	}
	if c.Kind == Ask && o.Get("pending") != nil {
		w.checkAsk(o)
	}
}

// checkReplay refuses the result of an earlier call for one that means something else. original is nil if the machine made its result.
func (w *world) checkReplay(c, original *played) {
	switch {
	case original == nil:
	case original.Fingerprint != c.Fingerprint:
		w.t.Fatalf("%s got the result of %s, a different call", c.ID, original.ID)
	case c.CallID != "" && w.sharesCallID(c), original.Kind == Skill:
	case original.hold == nil:
		w.t.Fatalf("%s got the result of %s, which was never held", c.ID, original.ID)
	case original.inputs < c.queuedAt:
		w.t.Fatalf("%s got the result of %s, with other input between them", c.ID, original.ID)
	case !slices.Contains(original.showed, w.document):
		w.t.Fatalf("%s got the result of %s, from another document", c.ID, original.ID)
	}
}

func (w *world) sharesCallID(c *played) bool {
	for _, other := range w.calls {
		if other != c && other.CallID == c.CallID {
			return true
		}
	}
	return false
}

func (w *world) checkAsk(o result.Object) {
	h, approved, pending := w.holds[o.Text("approval_id")], o.Get("approved") == true, o.Get("pending") == true
	final, _ := o.Get("result").(result.Object)
	switch {
	case h == nil && (approved || pending):
		w.t.Fatalf("%v is about no hold", o)
	case h == nil:
	case h.call != nil && h.call.Kind == Input:
		w.t.Fatalf("the agent was told of the driver's hold %s", h.id)
	case approved != (h.outcome == events.Approved && final.Status() != events.StatusVoid):
		w.t.Fatalf("%v, and the outcome is %q", o, h.outcome)
	case h.outcome == "" && pending == w.closed:
		w.t.Fatalf("%v, while the hold waits and closed is %t", o, w.closed)
	case h.outcome != "" && pending && final != nil:
		w.t.Fatalf("%v is pending and has a result", o)
	}
}

func (w *world) arrive(*rapid.T) {
	kind := rapid.SampledFrom([]Kind{Act, Act, Act, Ask, Ask, Skill, Read, Inspect, Dialog, Manage, Input}).Draw(w.t, "kind")
	if kind == Input && !w.takenOver {
		kind = Act
	}
	c := &played{Request: Request{ID: w.newID("c"), Kind: kind}, serial: w.serial, queuedAt: w.inputs, sawTaken: w.takenOver}
	if kind.Acts() {
		c.Fingerprint = fmt.Sprint(kind, rapid.SampledFrom([]string{"pay", "pay", "other"}).Draw(w.t, "args"))
		c.CallID = rapid.SampledFrom([]string{"", "", "", "a", "b"}).Draw(w.t, "call_id")
	}
	w.calls[c.ID] = c
	w.obey(w.m.Arrive(c.Request, w.takenOver))
}

func (w *world) runningActor() *played {
	return pick(w, w.calls, func(c *played) bool { return c.running && (c.Kind.Acts() || c.Kind == Input) })
}

func (w *world) giveInput(*rapid.T) {
	w.runningActor()
	w.obey(w.m.WithdrawAll())
	w.checkWithdrawn(func(*playedHold) bool { return true })
}

func (w *world) checkWithdrawn(should func(*playedHold) bool) {
	for _, h := range w.holds {
		if h.outcome == "" && !h.withdrawn && should(h) {
			w.t.Fatalf("%s still waits", h.id)
		}
	}
}

func (w *world) act(*rapid.T) {
	c := w.runningActor()
	for _, other := range w.calls {
		if other != c && other.acted && c.CallID != "" && other.CallID == c.CallID {
			w.t.Fatalf("%s and %s both acted under one call_id", c.ID, other.ID)
		}
	}
	c.acted = true
	w.m.GaveInput()
	w.inputs++
}

func (w *world) newHold() (*playedHold, Hold) {
	h := &playedHold{id: w.newID("h")}
	w.holds[h.id] = h
	return h, Hold{ID: h.id, Terms: result.Object{}.With("approval_id", h.id)}
}

func (w *world) holdWith(c *played, h *playedHold) {
	c.running, c.hold, c.showed, h.call = false, h, append(c.showed, w.document), c
}

func (w *world) holdEffect(*rapid.T) {
	c := w.runningActor()
	h, described := w.newHold()
	w.holdWith(c, h)
	w.obey(w.m.Hold(c.ID, described))
	if !c.interim && !h.withdrawn {
		w.t.Fatalf("%s is held and was not answered", c.ID)
	}
}

func (w *world) holdRequest(*rapid.T) {
	h, described := w.newHold()
	h.request = true
	w.obey(w.m.HoldRequest(described))
}

func (w *world) adopt(*rapid.T) {
	c := pick(w, w.calls, func(c *played) bool { return c.running && c.Kind.Acts() })
	id, orders := w.m.Adopt(c.ID)
	if id != "" {
		w.holdWith(c, w.holds[id])
	}
	w.obey(orders)
}

// resolve also lets a person's answer win against a withdrawal that has been ordered.
func (w *world) resolve(*rapid.T) {
	h := pick(w, w.holds, func(h *playedHold) bool { return h.outcome == "" })
	outcomes := []events.Outcome{events.Approved, events.Approved, events.Rejected, events.Expired}
	if h.withdrawn {
		outcomes = []events.Outcome{events.Withdrawn, events.Withdrawn, events.Withdrawn, events.Approved}
	}
	w.resolveAs(h, rapid.SampledFrom(outcomes).Draw(w.t, "outcome"))
}

func (w *world) resolveAs(h *playedHold, outcome events.Outcome) {
	h.outcome = outcome
	w.obey(w.m.Resolve(h.id, outcome, ""))
	w.obey(w.m.Resolve(h.id, events.Approved, "")) // a second outcome changes nothing
}

func (h *playedHold) mayEnd() bool { return h.request && h.outcome != "" && !h.ended }

func (w *world) endRequest(h *playedHold) {
	h.ended = true
	var refusal *result.Failure
	if h.outcome != events.Approved {
		refusal = &result.Failure{Status: events.StatusRejected}
	}
	w.obey(w.m.EndRequest(h.id, refusal))
}

func (c *played) mayFinish() bool {
	return c.running || c.final == nil && c.hold != nil && c.hold.outcome == events.Withdrawn
}

func (w *world) finish(c *played, status events.Status) {
	o := result.New(status).With("by", c.ID)
	if c.running && c.sawTaken && c.Kind.stopsForTakeover() {
		o = o.With("page", "what the driver typed")
	}
	final, orders := w.m.Finish(c.ID, Outcome{Result: o, Acted: c.acted, TakenOver: w.takenOver})
	if strings.Contains(fmt.Sprint(final), "what the driver typed") {
		w.t.Fatalf("%s shows a page that a person had", c.ID)
	}
	w.end(c, final)
	w.obey(orders)
}

func (w *world) takeOver(*rapid.T) {
	if w.takenOver {
		w.t.Skip("a person has the page")
	}
	w.takenOver = true
	for _, c := range w.calls {
		c.sawTaken = c.running || c.hold != nil
	}
	w.obey(w.m.TakeOver())
	w.checkWithdrawn(func(*playedHold) bool { return true })
}

func (w *world) handBack(*rapid.T) {
	if !w.takenOver {
		w.t.Skip("the agent has the page")
	}
	busy, orders := w.m.EndInputs()
	w.obey(orders)
	w.checkWithdrawn(func(h *playedHold) bool { return h.call != nil && h.call.Kind == Input })
	if !busy {
		w.m.HandBack(true)
		w.takenOver = false
	}
}

func (w *world) close() {
	w.closed = true
	w.obey(w.m.Close(result.Fail("session_lost", "closed")))
	w.checkWithdrawn(func(*playedHold) bool { return true })
}

// drain lets everything end that can, and then expects every call to have its result.
func (w *world) drain() {
	for progress := true; progress; {
		progress = false
		for _, id := range slices.Sorted(maps.Keys(w.holds)) {
			if h := w.holds[id]; h.outcome == "" {
				w.resolveAs(h, events.Expired)
				progress = true
			} else if h.mayEnd() {
				w.endRequest(h)
				progress = true
			}
		}
		for _, id := range slices.Sorted(maps.Keys(w.calls)) {
			if c := w.calls[id]; c.mayFinish() {
				w.finish(c, events.StatusOK)
				progress = true
			}
		}
	}
	for _, c := range w.calls {
		if c.final == nil {
			w.t.Fatalf("%s was never answered", c.ID)
		}
	}
	if len(w.m.live)+len(w.m.queue) > 0 {
		w.t.Fatalf("%d calls are live and %d queued", len(w.m.live), len(w.m.queue))
	}
}

func TestAnyOrderOfEventsKeepsTheMachinesPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A short run seldom gets as far as a repeat of a held call that has ended.
		for range 20 {
			play(t)
		}
	})
}

func play(t *rapid.T) {
	w := &world{t: t, calls: map[string]*played{}, holds: map[string]*playedHold{}}
	w.m.Show("0")
	onCall := func(event func(*Machine, string) []Order) func(*rapid.T) {
		return func(*rapid.T) { w.obey(event(&w.m, pick(w, w.calls, func(*played) bool { return true }).ID)) }
	}
	finish := func(*rapid.T) {
		w.finish(pick(w, w.calls, (*played).mayFinish), rapid.SampledFrom([]events.Status{events.StatusOK, events.StatusOK, events.StatusFailed, events.StatusVoid}).Draw(t, "status"))
	}
	seldom := func(event func(*rapid.T)) func(*rapid.T) {
		return func(t *rapid.T) {
			if rapid.IntRange(0, 5).Draw(t, "dice") == 3 {
				event(t)
			}
		}
	}
	t.Repeat(map[string]func(*rapid.T){
		"call": w.arrive, "another call": w.arrive, "input": w.giveInput, "effect": w.act, "finish": finish, "another finish": finish,
		"hold": w.holdEffect, "held request": seldom(w.holdRequest), "adopt": w.adopt, "answer": w.resolve, "another answer": w.resolve,
		"request ends": func(*rapid.T) { w.endRequest(pick(w, w.holds, (*playedHold).mayEnd)) },
		"revoke":       seldom(func(*rapid.T) { w.m.Revoke(pick(w, w.holds, func(*playedHold) bool { return true }).id) }),
		"cancel":       seldom(onCall(func(m *Machine, id string) []Order { return m.Cancel(id, result.Fail("cancelled", "")) })), "deadline": seldom(onCall((*Machine).Expire)), "wait_ms": onCall((*Machine).StopWaiting),
		"takeover": seldom(w.takeOver), "hand back": w.handBack,
		"close": seldom(seldom(func(*rapid.T) { w.close() })),
		"notices": func(*rapid.T) {
			w.m.TakeNotes(pick(w, w.calls, func(c *played) bool { return c.running }).ID)
		},
		"load": func(*rapid.T) {
			w.document++
			w.m.Show(fmt.Sprint(w.document))
		},
	})
	w.drain()
}
