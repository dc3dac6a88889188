package traffic

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
)

// outbound is some of a page's own traffic, on its way through the gate.
type outbound struct {
	effect   events.Effect
	real     gate.Real
	request  *driver.Request // nil for a connection, a download or a heartbeat, which are never held quietly
	stalls   *driver.Tab     // cannot run script while this is held
	mayStall *driver.Request // stalls its frame if that waits for it
	send     func(gate.Permit) error
	mock     func(events.Decision) error // nil if no mock can answer it
	drop     func()
	urgent   bool // a person is to be asked although it is proposed as quiet, unless it is a tracker's

	// Only a WebSocket message has these.
	open   context.Context                   // ends with its connection
	parked func()                            // is called, under Monitor.mu, once it is held quietly
	revise func() (events.Effect, gate.Real) // gives its facts anew, for when it is then proposed again
}

// findStall finds out, once, whether the page waits for a request that is not going out now.
func (o *outbound) findStall(ctx context.Context) {
	if r := o.mayStall; r != nil && !r.Tab.Responds(ctx, r.FrameID) {
		o.stalls = r.Tab
	}
	o.mayStall = nil
}

// Held is traffic that waits for a person.
type Held struct {
	Hold  *gate.Hold
	Since time.Time // a little before the page made it

	shown bool          // to the driver; guarded by Monitor.mu
	done  chan struct{} // closed when it has been sent or dropped
	err   error
}

// Wait returns once the traffic has been sent, or with the reason why it was dropped.
func (h *Held) Wait() error {
	<-h.done
	return h.err
}

// pass takes traffic through the gate, and calls ended, under m.mu, with the outcome.
// The caller has counted it in m.deciding, which it leaves when it is held or has ended.
func (m *Monitor) pass(o outbound, ended func(err error, wasHeld bool)) {
	ctx, scope := m.Origin()
	since := time.Now().Add(-time.Second)
	decided := sync.OnceFunc(m.decided)
	defer decided()
	var held *Held
	thaw, unwatch := func() {}, func() bool { return false }
	send := func(permit gate.Permit) error {
		if permit.Approval != "" {
			m.values.Allow(o.effect.Leaving)
			m.open(o.effect, permit)
		}
		return o.send(permit)
	}
	// Only policy can tell a tracker, which is not worth asking about, so the first proposal is quiet either way.
	if e := &o.effect; e.Leaving != nil && o.revise == nil && !e.Quiet && !e.Request.TopLevel && !e.Withheld {
		e.Quiet, o.urgent = true, true
	}
	var decision events.Decision
	passage := gate.Passage{Scope: scope, Do: send, Decided: func(d events.Decision) { decision = d }, Held: func(h *gate.Hold) {
		o.findStall(ctx)
		if o.stalls != nil {
			thaw = o.stalls.Freeze()
		}
		held = &Held{Hold: h, Since: since, done: make(chan struct{})}
		m.update(func() { m.held = append(m.held, held) })
		if o.open != nil {
			unwatch = context.AfterFunc(o.open, func() { h.Withdraw("the page's WebSocket closed") })
		}
		m.cfg.OnHeld(held)
		decided()
	}}
	if o.mock != nil {
		passage.Mock = func(permit gate.Permit) error {
			m.open(o.effect, permit)
			return o.mock(permit.Decision)
		}
	}
	if r := o.request; r != nil && r.Paused() {
		passage.Obstacle = func(ctx context.Context, _ bool) string {
			if r.Pending(ctx) {
				return ""
			}
			return "the page gave the request up"
		}
	}
	var err error
	for again := true; again; {
		o.effect.Leaving = m.values.Still(o.effect.Leaving)
		passage.Effect, passage.Real = o.effect, o.real
		err = m.cfg.Gate.Pass(ctx, passage)
		deferred, _ := errors.AsType[*gate.Deferred](err)
		if deferred != nil {
			err = m.postpone(ctx, &o, deferred)
		}
		again = deferred != nil && err == nil
	}
	if err != nil && o.drop != nil {
		o.drop()
	}
	thaw()
	unwatch()
	m.update(func() {
		ended(err, held != nil)
		if err != nil {
			m.journal.add(o.effect, decision, nil, err)
		}
		m.held = slices.DeleteFunc(m.held, func(h *Held) bool { return h == held })
	})
	if held != nil {
		held.err = err
		m.cfg.OnEnded(held, err)
		close(held.done)
	}
}

// AwaitResolved returns when each held request that has an outcome has been sent or dropped. Only then does its tab run script again.
func (m *Monitor) AwaitResolved() {
	m.mu.Lock()
	held := slices.Clone(m.held)
	m.mu.Unlock()
	for _, h := range held {
		if !h.Hold.Pending() {
			<-h.done
		}
	}
}

// Holds reports whether any traffic waits for a person.
func (m *Monitor) Holds() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.held) > 0
}

// Deciding reports whether any traffic is at the gate and not held.
func (m *Monitor) Deciding() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.awaited, func(h *gate.Hold) bool { return !h.Pending() }) || m.deciding.Load() > 0
}

func (m *Monitor) decided() {
	m.deciding.Add(-1)
	m.cfg.Changed.Notify()
}
