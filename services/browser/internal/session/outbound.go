package session

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
)

const maxHeldRequests = 16

// outbound is some of a page's own traffic, on its way through the gate.
type outbound struct {
	effect   events.Effect
	stalls   *driver.Tab     // cannot run script while this is held
	mayStall *driver.Request // stalls its frame if that waits for it
	send     func(gate.Permit) error
	drop     func()
}

// heldRequest is traffic that waits for a person.
type heldRequest struct {
	*gate.Hold
	since time.Time     // a little before the page made it
	heard bool          // by the agent
	shown bool          // to the driver
	done  chan struct{} // closed when it has been sent or dropped
	err   error
}

// pass takes traffic through the gate, and calls ended, under s.mu, with the outcome.
// The caller has counted it in s.deciding, which it leaves when it is held or has ended.
func (s *Session) pass(o outbound, ended func(t *traffic, err error, wasHeld bool)) {
	ctx, scope := s.origin()
	since := time.Now().Add(-time.Second)
	decided := sync.OnceFunc(s.decided)
	defer decided()
	var held *heldRequest
	thaw := func() {}
	err := s.gate.Pass(ctx, gate.Passage{
		Scope: scope, Effect: o.effect,
		Held: func(h *gate.Hold) {
			if o.mayStall != nil && !o.mayStall.Tab.Responds(ctx, o.mayStall.FrameID) {
				o.stalls = o.mayStall.Tab
			}
			if o.stalls != nil {
				thaw = o.stalls.Freeze()
			}
			held = &heldRequest{Hold: h, since: since, done: make(chan struct{})}
			s.adjust(func(t *traffic) { t.hold(held) })
			decided()
		},
		Do: o.send,
	})
	if err != nil && o.drop != nil {
		o.drop()
	}
	thaw()
	s.adjust(func(t *traffic) {
		if ended(t, err, held != nil); held != nil {
			if outcome, _ := held.Outcome(); !held.heard && outcome != events.Withdrawn {
				t.note(fmt.Sprintf("the page also sent %s, which was held: approval %s was %s, and it was %s",
					describe(held.Effect), held.ID, outcome, map[bool]string{true: "sent", false: "not sent"}[err == nil]))
			}
			held.err = err
			close(held.done)
			t.holds = slices.DeleteFunc(t.holds, func(h *heldRequest) bool { return h == held })
		}
	})
}

func (t *traffic) hold(held *heldRequest) {
	if t.holds = append(t.holds, held); len(t.holds) > maxHeldRequests {
		held.Withdraw("the page has too many requests waiting for a person")
		t.note("not sent, because too many requests wait for a person: " + describe(held.Effect))
	}
}

func (s *Session) decided() {
	s.deciding.Add(-1)
	s.changed.Notify()
}

func (s *Session) adjust(change func(*traffic)) {
	s.mu.Lock()
	change(&s.traffic)
	s.mu.Unlock()
	s.changed.Notify()
}
