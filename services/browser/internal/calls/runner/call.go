package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/takeover"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/traffic"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

// Call is one call in progress, as its tool sees it. Only the call's own goroutine may use it.
type Call struct {
	Tabs     *tabs.Set
	Masker   *mask.Masker
	Traffic  *traffic.Monitor
	Takeover *takeover.State
	Changed  *wake.Signal // at each change of the tabs, their traffic or the takeover
	// Driver is the person whose input this call gives, or "" if it is the agent's.
	Driver string
	// Since is, for an Ask, a moment before the page made the request that has been approved.
	Since time.Time
	// Filter prepares the page text of this call's result.
	Filter *view.Filter
	// Speculation and Plugins, the on_state plugins that have run for this call, are logged with the result.
	Speculation reader.Speculation
	Plugins     []events.PluginRun

	// Set before the goroutine starts.
	runner  *Runner
	id      string
	tool    string
	kind    calls.Kind
	exceeds events.Limits // see events.CallRequested
	scope   events.Scope
	trace   context.Context // ends with the session
	work    context.Context // also ends when the call is stopped
	cancel  context.CancelCauseFunc
	orders  chan calls.Order
	send    func(o result.Object, final bool)

	ctx        context.Context // work, with the deadline of the call's present phase
	release    context.CancelFunc
	hold       *gate.Hold      // the latest that it has waited for
	action     *traffic.Action // its latest effect
	effects    int             // how many have started
	settled    bool            // the page has come to rest since the latest
	givesInput bool            // its effects change the page, unlike a scroll or a hover
	resumed    time.Time
	image      string
	done       []events.DoneStep
}

func (r *Runner) newCall(trace context.Context, id string, scope events.Scope, deadline time.Time) *Call {
	c := &Call{
		Tabs: r.cfg.Tabs, Masker: r.cfg.Tabs.Masker, Traffic: r.cfg.Traffic, Takeover: r.cfg.Takeover, Changed: r.cfg.Changed, Filter: r.newFilter(),
		runner: r, id: id, scope: scope, trace: trace, orders: make(chan calls.Order, 1),
	}
	c.work, c.cancel = context.WithCancelCause(trace)
	c.ctx, c.release = context.WithDeadline(c.work, deadline.Add(-replyMargin))
	return c
}

// Context bounds the call's present phase. Get it again after anything that can wait for a person.
func (c *Call) Context() context.Context { return c.ctx }

// Scope is the call's place in the log.
func (c *Call) Scope() events.Scope { return c.scope }

func (c *Call) stop() { c.cancel(nil) }

// renew gives the call the time of a whole call again.
func (c *Call) renew() {
	c.release()
	c.ctx, c.release = context.WithTimeout(c.work, toolspec.CallLimit-replyMargin)
}

// serve is the call's goroutine: it waits for the machine's order, runs the tool if told to, and answers.
func (c *Call) serve(plan Plan) {
	r, order := c.runner, <-c.orders
	if order.Do == calls.Answer {
		c.send(c.filtered(order.Result, c.Filter), true)
	} else {
		c.finish(c.run(plan, order))
		if plan.Then != nil {
			defer plan.Then()
		}
	}
	c.stop()
	r.mu.Lock()
	delete(r.calls, c.id)
	if c.tool != toolspec.Session {
		r.lastUsed = time.Now()
	}
	r.mu.Unlock()
	if c.effects > 0 {
		r.cfg.Screenshots.After(c.trace, c.scope, c.hold != nil)
	}
	r.cfg.OnFinish(c.effects > 0)
	c.Changed.Notify()
}

func (c *Call) run(plan Plan, order calls.Order) (o calls.Outcome, err error) {
	// A page that finds a fault of ours must not end every other session with it.
	defer func() {
		if fault := recover(); fault != nil {
			c.runner.cfg.Log.ErrorContext(c.trace, "panic: a call failed", "tool", c.tool, "fault", c.Masker.Text(fmt.Sprint(fault), ""), "stack", string(debug.Stack()))
			err = errors.New("an internal error, which has been logged")
		}
	}()
	if order.Renew {
		c.renew()
	}
	if c.ctx.Err() != nil {
		return calls.Outcome{Skipped: true}, gate.Cancelled(c.ctx)
	}
	if err := c.widen(); err != nil {
		return calls.Outcome{Skipped: true}, err
	}
	if c.kind.Interruptible() {
		if blocked := c.Traffic.TakeBlockedNavigation(); blocked != nil {
			return calls.Outcome{Skipped: true}, blocked.After("This call did nothing.")
		}
	}
	c.Since = order.Since
	o.Result, err = plan.Run(c)
	return o, err
}

// finish gives the machine the tool's outcome, and sends the result that the machine makes of it.
func (c *Call) finish(o calls.Outcome, err error) {
	if err != nil {
		failure := c.explain(err).Object()
		o.Result = failure.Join(o.Result).Join(failure).Untrusted()
	}
	c.Traffic.Settled(c.action)
	c.Traffic.Leave(c.action)
	o.Result, o.Acted = c.filtered(o.Result, c.Filter), c.effects > 0
	var orders []calls.Order
	c.runner.locked(func(m *calls.Machine) {
		o.TakenOver = c.Takeover.Active()
		o.Result, orders = m.Finish(c.id, o)
	})
	// The result is logged before the next call starts.
	c.send(c.filtered(o.Result, c.runner.newFilter()), true)
	c.runner.carryOut(orders)
}

// Pass takes an effect of this call through the gate. If a person must decide,
// the agent is answered now, and Pass returns when the person has.
func (c *Call) Pass(effect events.Effect, recheck func(held bool) error, do func(context.Context) error) error {
	return c.PassInput(effect, WhileHeld{}, recheck, do)
}

// WhileHeld is what the gate needs of an input to an element for as long as it waits for a person. See gate.Passage.
type WhileHeld struct {
	Real     gate.Real
	Obstacle func(ctx context.Context, afresh bool) string
}

// PassInput is Pass for an input to an element.
func (c *Call) PassInput(effect events.Effect, held WhileHeld, recheck func(held bool) error, do func(context.Context) error) error {
	effect.Driver, effect.Withheld = c.Driver, c.Driver != ""
	r := c.runner
	passage := gate.Passage{
		Scope: c.scope, Effect: effect, Real: held.Real, Obstacle: held.Obstacle,
		Held: c.waitFor,
		Recheck: func(held bool) (err error) {
			if recheck != nil {
				err = recheck(held)
			}
			if err == nil && held && c.ctx.Err() != nil { // a takeover has come since the approval
				return gate.Cancelled(c.ctx)
			}
			return err
		},
		Do: func(permit gate.Permit) error {
			c.effects, c.settled = c.effects+1, false
			if c.givesInput {
				r.locked((*calls.Machine).GaveInput)
			}
			c.action = c.Traffic.Begin(c.trace, c.scope, effect, permit)
			// Input that has begun is finished, even if the client gives up.
			deadline, _ := c.ctx.Deadline()
			ctx, cancel := context.WithDeadline(c.trace, deadline)
			defer cancel()
			return do(ctx)
		},
	}
	if effect.Is(events.EffectNavigation) {
		passage.Mock = passage.Do // the tab's request passes the gate by itself, and is answered there
	}
	return r.cfg.Gate.Pass(c.ctx, passage)
}

// PassIfAllowed is Pass for an effect that a read can do without. It waits for no person, and its only errors are do's.
func (c *Call) PassIfAllowed(effect events.Effect, do func() error) (err error) {
	effect.Quiet = true
	_ = c.runner.cfg.Gate.Pass(c.ctx, gate.Passage{ // a refusal is in the log
		Scope: c.scope, Effect: effect,
		Held: func(h *gate.Hold) { h.Withdraw("a read does not wait for a person") },
		Do: func(gate.Permit) error {
			err = do()
			return nil
		},
	})
	return err
}

// NoteInput describes the input that the effect which has just passed the gate is about to give.
func (c *Call) NoteInput(in inputs.Input) { c.Traffic.NoteInput(c.action, in) }

// NoteToolCall is NoteInput for a call of a page's own tool.
func (c *Call) NoteToolCall(call inputs.ToolCall) { c.Traffic.NoteToolCall(c.action, call) }

// waitFor holds the call for an effect of its own, and awaits the end of that.
func (c *Call) waitFor(h *gate.Hold) {
	c.runner.apply(func(m *calls.Machine) []calls.Order {
		c.runner.holds[h.ID] = h
		return m.Hold(c.id, describeHold(h))
	})
	c.await(h)
}

// await returns when a hold has ended and the call has the page again, or else has been withdrawn.
func (c *Call) await(h *gate.Hold) {
	c.hold = h
	c.Traffic.Leave(c.action)
	c.Changed.Notify()
	<-h.Resolved()
	c.runner.resolve(h)
	if c.Withdrawn() {
		c.stop()
		return
	}
	<-c.orders
	c.runner.cfg.Screenshots.Wait()
	c.renew()
	c.resumed = time.Now()
}

// Withdrawn reports whether the call's hold was withdrawn. The page is then another call's, and this one must not read it.
func (c *Call) Withdrawn() bool {
	if c.hold == nil {
		return false
	}
	outcome, _ := c.hold.Outcome()
	return outcome == events.Withdrawn
}

// WithdrawHolds withdraws every hold, because this call is about to give the page other input.
func (c *Call) WithdrawHolds() {
	c.givesInput = true
	c.runner.apply((*calls.Machine).WithdrawAll)
	c.Traffic.AwaitResolved()
}

// TakeNotes returns how holds have ended since the agent was last told.
func (c *Call) TakeNotes() (notes []string) {
	c.runner.locked(func(m *calls.Machine) { notes = m.TakeNotes(c.id) })
	return notes
}

// RequestTakeover asks for a person to take the page over, and does not wait for one.
func (c *Call) RequestTakeover(reason string) error {
	return c.Takeover.Request(func(expires time.Time) error {
		request := events.TakeoverRequested{Reason: c.Masker.Text(reason, ""), Expires: expires}
		if tab := c.Tabs.Current(); tab != nil {
			request.URL = view.Clip(c.Tabs.PageFacts(tab, "").URL, tabs.MaxFactText)
		}
		if _, err := c.runner.cfg.Bus.Publish(context.WithoutCancel(c.trace), c.scope, request); err != nil {
			return gate.LogUnavailable(err)
		}
		return nil
	})
}
