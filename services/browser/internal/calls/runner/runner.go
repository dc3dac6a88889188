// Package runner runs a session's calls. It gives each event to the [calls.Machine], carries out the orders
// that come back, and has one goroutine for each call. A tool gets a [Call], through which it passes the gate.
package runner

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/screenshots"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/takeover"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/traffic"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/injection"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tasks"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

// replyMargin is kept back from a call's deadline for its answer to travel.
const replyMargin = 1500 * time.Millisecond

// Config is what a Runner needs of its session.
type Config struct {
	Scope       events.Scope
	Bus         *bus.Conn
	Key         *curve.Key // the worker's
	Gate        *gate.Gate
	Tabs        *tabs.Set
	Traffic     *traffic.Monitor
	Takeover    *takeover.State
	Screenshots *screenshots.Logger
	Detector    *injection.Detector
	PlainView   bool // the agent sees personal data
	Tasks       *tasks.Group
	Changed     *wake.Signal
	Log         *slog.Logger
	// OnFinish is told of each call that has ended, and whether it had an effect.
	OnFinish func(acted bool)
}

// Plan is how to run one call.
type Plan struct {
	calls.Request // without its ID
	Run           func(*Call) (result.Object, error)
	Wait          time.Duration // how long an Ask waits for a decision
	First         func()        // if set, comes before the call takes its place in the queue, and may block
	Then          func()        // if set, follows the answer of a call that has run
}

// Runner runs the calls of one session. It is safe for concurrent use.
type Runner struct {
	cfg      Config
	life     context.Context
	widening widening

	mu       sync.Mutex
	machine  calls.Machine
	calls    map[string]*Call
	holds    map[string]*gate.Hold    // that wait, by approval id
	requests map[string]*traffic.Held // those of them that the page sent
	lastUsed time.Time
}

// New returns a runner whose calls are cancelled when life ends.
func New(life context.Context, cfg Config) *Runner {
	return &Runner{cfg: cfg, life: life, calls: map[string]*Call{}, holds: map[string]*gate.Hold{}, requests: map[string]*traffic.Held{}}
}

// locked uses the machine under the lock.
func (r *Runner) locked(use func(*calls.Machine)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.machine.Show(r.cfg.Tabs.Showing())
	use(&r.machine)
}

// apply gives the machine an event, and carries out its orders.
func (r *Runner) apply(event func(*calls.Machine) []calls.Order) {
	var orders []calls.Order
	r.locked(func(m *calls.Machine) { orders = event(m) })
	r.carryOut(orders)
}

func (r *Runner) carryOut(orders []calls.Order) {
	for _, o := range orders {
		r.mu.Lock()
		c, h := r.calls[o.Call], r.holds[o.Hold]
		r.mu.Unlock()
		switch {
		case h != nil: // the order is Withdraw
			h.Withdraw(o.Reason)
			r.resolve(h)
		case c == nil: // it has ended meanwhile
		case o.Do == calls.Stop:
			c.stop()
		case o.Do == calls.Interim:
			c.send(c.filtered(o.Result, r.newFilter()), false)
		case o.Do == calls.Screenshot:
			r.cfg.Screenshots.Held(c.trace, c.scope)
		default:
			c.orders <- o // Run or Answer, which its goroutine waits for
		}
	}
}

// Accept starts a call of the agent's. Call it in log order, which is then the order of the queue.
func (r *Runner) Accept(ctx context.Context, e events.Event, request events.CallRequested, args json.RawMessage, plan Plan) {
	if first := plan.First; first != nil {
		plan.First = nil
		r.cfg.Tasks.Go(func() {
			first()
			r.Accept(ctx, e, request, args, plan)
		})
		return
	}
	ctx, span := telemetry.Start(ctx, events.Browser, "call")
	c := r.newCall(ctx, e.Call, e.Next(), request.Deadline)
	c.tool, c.exceeds = request.Tool, request.Exceeds
	if c.ctx.Err() != nil { // its client has given up, so it must not wait for a turn
		plan = Plan{}
	}
	c.send = func(o result.Object, final bool) { c.publish(o, final, request.Key) }
	started := r.start(c, plan, func() {
		defer span.End()
		defer time.AfterFunc(time.Until(request.Deadline)-replyMargin, func() { r.timeOut(c.id, (*calls.Machine).Expire) }).Stop()
		if plan.Kind == calls.Ask {
			defer time.AfterFunc(plan.Wait, func() { r.timeOut(c.id, (*calls.Machine).StopWaiting) }).Stop()
		}
		accepted := events.CallAccepted{Tool: c.tool, Args: loggedArgs(c.Masker, args)}
		if _, err := r.cfg.Bus.Publish(context.WithoutCancel(ctx), c.scope, accepted); err != nil {
			c.cancel(gate.LogUnavailable(err))
			r.Cancel(c.id, gate.LogUnavailable(err))
		}
		c.serve(plan)
	})
	if !started {
		span.End()
	}
}

func (r *Runner) timeOut(id string, event func(*calls.Machine, string) []calls.Order) {
	r.apply(func(m *calls.Machine) []calls.Order { return event(m, id) })
}

// Input starts one input of the driver's. The channel gets its result, or that it is held. It is nil if the session is closing.
func (r *Runner) Input(driver string, run func(*Call) error) <-chan result.Object {
	c := r.newCall(r.life, events.NewID(), r.cfg.Scope, time.Now().Add(toolspec.CallLimit))
	answer := make(chan result.Object, 1)
	c.Driver = driver
	c.send = func(o result.Object, _ bool) {
		select {
		case answer <- o:
		default: // the driver waits only for the first
		}
	}
	plan := Plan{Request: calls.Request{Kind: calls.Input}, Run: func(c *Call) (result.Object, error) { return result.New(events.StatusOK), run(c) }}
	if !r.start(c, plan, func() { c.serve(plan) }) {
		return nil
	}
	return answer
}

// start starts a call's goroutine and tells the machine of the call, unless it is a copy or the session is closing.
func (r *Runner) start(c *Call, plan Plan, serve func()) (started bool) {
	plan.ID, c.kind = c.id, plan.Kind
	r.apply(func(m *calls.Machine) []calls.Order {
		started = r.calls[c.id] == nil && r.cfg.Tasks.Go(serve)
		if !started {
			c.stop()
			return nil
		}
		r.calls[c.id] = c
		// An agent that acts without asking how the last takeover ended must not get that answer for its next request.
		if plan.Kind.Acts() {
			if ended := r.cfg.Takeover.TakeEnded(); ended != nil && ended.Note != "" {
				m.Note("the person's note on the takeover: " + ended.Note)
			}
		}
		return m.Arrive(plan.Request, r.cfg.Takeover.Active())
	})
	return started
}

// Cancel stops a call. If it has not started, why is its result.
func (r *Runner) Cancel(id string, why *result.Failure) {
	r.apply(func(m *calls.Machine) []calls.Order { return m.Cancel(id, why) })
}

// Deliver takes a decision or an approval event. Call it in log order.
func (r *Runner) Deliver(e events.Event) error {
	err := r.cfg.Gate.Deliver(e)
	if e.Kind == events.KindApprovalResolved {
		r.mu.Lock()
		h := r.holds[e.Approval]
		r.mu.Unlock()
		if h != nil && !h.Pending() {
			r.resolve(h)
		}
	}
	return err
}

// resolve tells the machine the outcome of a hold that has one. It may be called more than once.
func (r *Runner) resolve(h *gate.Hold) {
	outcome, note := h.Outcome()
	r.apply(func(m *calls.Machine) []calls.Order {
		delete(r.holds, h.ID)
		return m.Resolve(h.ID, outcome, note)
	})
}

// Revoke takes a reviewer's revocation of an answer.
func (r *Runner) Revoke(revoked events.GrantRevoked) {
	r.locked(func(m *calls.Machine) { m.Revoke(revoked.Approval) })
}

// HoldRequest takes traffic of the page's that is held.
func (r *Runner) HoldRequest(request *traffic.Held) {
	h := request.Hold
	r.apply(func(m *calls.Machine) []calls.Order {
		r.holds[h.ID], r.requests[h.ID] = h, request
		held := describeHold(h)
		held.Since = request.Since
		return m.HoldRequest(held)
	})
	if !h.Pending() { // its answer came before Deliver could find it
		r.resolve(h)
	}
}

// EndRequest takes held traffic that has been sent or, with an error, dropped.
func (r *Runner) EndRequest(request *traffic.Held, err error) {
	r.resolve(request.Hold)
	var refusal *result.Failure
	if err != nil {
		refusal = Explain(err)
	}
	r.apply(func(m *calls.Machine) []calls.Order {
		delete(r.requests, request.Hold.ID)
		return m.EndRequest(request.Hold.ID, refusal)
	})
}

func describeHold(h *gate.Hold) calls.Hold {
	held := calls.Hold{ID: h.ID, What: gate.Describe(h.Effect), Reason: h.Decision.Reason, Terms: h.Terms()}
	if terms := h.Decision.Terms; terms != nil && terms.Scope == events.ReviewerChooses {
		held.Reason = strings.Trim(held.Reason+": "+plain.Signs(h.Decision.Signs), ": ")
	}
	if target := h.Effect.Target; target != nil {
		held.Context = result.Object{}.With("action", result.Clean{Value: h.Effect.Verb}).With("target_signature", result.Clean{Value: target.Key})
	}
	return held
}

// Askable reports whether the agent has a hold to ask about, and whether that is later news than the last takeover.
func (r *Runner) Askable() (held, sinceTakeover bool) {
	r.locked(func(m *calls.Machine) { held, sinceTakeover = m.Askable() })
	return held, sinceTakeover
}

// TakeOver withdraws what the agent has waiting, and stops what it has running.
func (r *Runner) TakeOver() { r.apply((*calls.Machine).TakeOver) }

// EndInputs withdraws the driver's held inputs, and reports whether any input is still running.
func (r *Runner) EndInputs() (busy bool) {
	r.apply(func(m *calls.Machine) (orders []calls.Order) {
		busy, orders = m.EndInputs()
		return orders
	})
	return busy
}

// HandBack drops the news of a takeover, which was the driver's. finished is whether the driver ended it.
func (r *Runner) HandBack(finished bool) {
	r.cfg.Traffic.TakeForDriver()
	r.locked(func(m *calls.Machine) { m.HandBack(finished) })
}

// Close answers the calls that have not started, and withdraws every hold.
func (r *Runner) Close(why *result.Failure) {
	r.apply(func(m *calls.Machine) []calls.Order { return m.Close(why) })
}

// IdleFor is how long the session has had no call, held ones included. A listing of sessions does not count.
func (r *Runner) IdleFor() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.calls {
		if c.tool != toolspec.Session {
			return 0
		}
	}
	return time.Since(r.lastUsed)
}

// Running reports whether any call is in flight.
func (r *Runner) Running() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.calls) > 0
}
