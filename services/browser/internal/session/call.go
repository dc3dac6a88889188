package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/dragonhead/dragon-head/internal/blob"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	// maxCalls bounds the calls in flight in one session.
	maxCalls = 128
	// replyMargin is kept back from a call's deadline for its answer to travel.
	replyMargin = 1500 * time.Millisecond
)

// Tools turns the calls of one session into work.
type Tools interface {
	// Plan decodes a call. It must not block.
	Plan(tool string, args json.RawMessage) (Plan, error)
	// Follow reports what became of the page after a request that no call had caused was resolved.
	Follow(c *Call, since time.Time) (result.Object, error)
	// Picture attaches a masked screenshot to the call.
	Picture(c *Call) (result.Object, error)
	// Drive gives the page one input of the call's driver.
	Drive(c *Call, in live.Input) error
	// HandBack has what drivers typed masked from now on.
	HandBack(ctx context.Context, s *Session)
	// Report says what the page shows that the agent has not seen.
	Report(c *Call) result.Object
}

// Plan is how to run one call.
type Plan struct {
	Queued bool // it waits for the acting calls before it
	Acts   bool // a repeat of it must not act twice
	Page   bool // it concerns the page, so a hold that the agent has not heard of is returned in its place
	Long   bool // it may outlast its call, and then repeats join it
	Run    func(*Call) (result.Object, error)
}

// Call is one tool call in progress.
type Call struct {
	*Session
	// Filter prepares the page text of this call's result.
	Filter *view.Filter
	// Speculation is logged with the result.
	Speculation reader.Speculation
	// Plugins, the on_state plugins that have run for this call, are logged with it too.
	Plugins []events.PluginRun

	tool     string
	scope    events.Scope
	edgeKey  string
	repeatOf string // the same for identical calls
	callID   string // the agent's call_id
	silent   bool   // it follows a request that the page made by itself, and has nobody to answer
	driver   string // the person whose input it gives; it is then silent
	image    string
	after    func()

	// Only the call's own goroutine uses these.
	trace   context.Context // has no deadline
	ctx     context.Context
	stop    context.CancelFunc
	acted   bool // an effect of it has started
	settled bool // and the page has come to rest since
	resumed time.Time
	effects int // how many have started
	done    []events.DoneStep

	// Guarded by Session.mu.
	abort    context.CancelFunc
	turn     *turn
	hold     *gate.Hold // the latest that it has waited for
	final    result.Object
	told     bool // the agent has heard how the hold ended
	replayed bool
	answered bool // as held or running, so its end is still to be told
	ousted   bool // a takeover stopped it

	overtaken bool // it was held before a takeover, which is the later news
}

// Context bounds the call's present phase. Ask again after anything that can wait for a person.
func (c *Call) Context() context.Context { return c.ctx }

// Attach adds a picture to the call's result.
func (c *Call) Attach(png []byte) (digest string, err error) {
	if c.image, err = blob.Put(c.ctx, c.cfg.Bus, png); err != nil {
		return "", gate.LogUnavailable(err)
	}
	return c.image, nil
}

// CloseAfter ends the session once this call has been answered.
func (c *Call) CloseAfter() {
	c.after = func() { go c.Close(&events.SessionClosed{Reason: events.CloseRequested}) }
}

func (s *Session) newCall(trace context.Context, tool string, scope events.Scope, deadline time.Time) *Call {
	c := &Call{Session: s, tool: tool, scope: scope, trace: trace, Filter: &view.Filter{Masker: s.masker, Detector: s.cfg.Detector}}
	c.ctx, c.stop = context.WithDeadline(trace, deadline.Add(-replyMargin))
	c.abort = c.stop
	return c
}

// accept starts a call. It runs in log order, which is therefore the order of the queue.
func (s *Session) accept(ctx context.Context, e events.Event) error {
	request, err := events.Decode[events.CallRequested](e)
	if err != nil {
		return err
	}
	args, err := s.cfg.Key.Open(request.Args, request.Key)
	if err != nil {
		return fmt.Errorf("decrypt the arguments: %w", err)
	}
	ctx, span := telemetry.Start(ctx, events.Browser, "call")
	c := s.newCall(ctx, request.Tool, e.Next(), request.Deadline)
	c.edgeKey = request.Key
	plan, err := s.plan(c, args)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing || s.calls.live[e.Call] != nil {
		c.stop()
		span.End()
		return nil
	}
	if err == nil && len(s.calls.live) >= maxCalls {
		err = result.Fail("busy", "The session already has %d calls in flight. Wait for some to finish.", maxCalls)
	}
	var original *Call
	if err == nil && plan.Acts {
		original, err = s.calls.original(c)
		s.forgetTakeover()
	}
	switch {
	case err != nil:
		plan = Plan{Run: func(*Call) (result.Object, error) { return nil, err }}
	case plan.Page && s.takeover.veiled():
		c.ousted, plan = true, Plan{Run: func(*Call) (result.Object, error) { return nil, nil }}
	case original != nil:
		plan = Plan{Run: func(c *Call) (result.Object, error) { return c.join(original) }}
	case plan.Queued:
		c.turn = s.queue.join()
	}
	if plan.Long {
		c.outlast(request.Deadline)
	}
	s.calls.live[e.Call] = c
	s.ahead.timer.Stop()
	s.running.Go(func() {
		defer span.End()
		accepted := events.CallAccepted{Tool: c.tool, Args: loggedArgs(s.masker, args)}
		if _, err := s.cfg.Bus.Publish(context.WithoutCancel(c.trace), c.scope, accepted); err != nil {
			c.finish(nil, gate.LogUnavailable(err))
			return
		}
		c.finish(c.run(plan))
	})
	return nil
}

func (s *Session) plan(c *Call, args json.RawMessage) (Plan, error) {
	if c.tool == toolspec.AskHuman {
		var ask toolspec.AskArgs
		return Plan{Run: func(c *Call) (result.Object, error) { return c.askHuman(ask) }}, json.Unmarshal(args, &ask)
	}
	plan, err := s.cfg.Tools.Plan(c.tool, args)
	if err == nil && plan.Acts {
		c.repeatOf, c.callID, err = fingerprint(c.tool, args)
	}
	return plan, err
}

func (c *Call) run(plan Plan) (o result.Object, err error) {
	// A page that finds a fault of ours must not end every other session with it.
	defer func() {
		if fault := recover(); fault != nil {
			c.cfg.Log.ErrorContext(c.trace, "panic: a call failed", "tool", c.tool, "fault", c.masker.Text(fmt.Sprint(fault), ""), "stack", string(debug.Stack()))
			o, err = nil, errors.New("an internal error, which has been logged")
		}
	}()
	err = c.awaitTurn()
	for plan.Long && errors.Is(err, errQueued) && c.life.Err() == nil { // it has been answered as running, so it must run
		c.renew()
		err = c.awaitTurn()
	}
	if err != nil {
		return nil, err
	}
	if plan.Acts {
		// The call ahead may have been this one's twin, and held since this one arrived.
		if original := c.heldTwin(); original != nil {
			c.leaveQueue()
			return c.join(original)
		}
	}
	if plan.Page {
		if o, err := c.interrupted(); o != nil || err != nil {
			return o, err
		}
	}
	return plan.Run(c)
}

var errQueued = result.Fail("timeout", "This call did nothing: an earlier one, such as a skill's run, had the page all the time. Repeat run_skill to wait for a run, or close the session to stop it.")

func (c *Call) awaitTurn() error {
	c.mu.Lock()
	t := c.turn
	c.mu.Unlock()
	if t != nil && c.ctx.Err() == nil { // one that arrives too late has been given up, and has not waited
		select {
		case <-t.ready:
		case <-c.ctx.Done():
		}
		if errors.Is(c.ctx.Err(), context.DeadlineExceeded) {
			return errQueued
		}
	}
	if c.ctx.Err() != nil {
		return gate.Cancelled(c.ctx)
	}
	return nil
}

func (c *Call) leaveQueue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn != nil {
		c.turn.leave()
		c.turn = nil
	}
	if c.traffic.actor == c {
		c.traffic.actor, c.traffic.trigger = nil, nil
	}
}

// cancel stops a call that nobody waits for. A held call has been answered, so its client cannot cancel it.
func (s *Session) cancel(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.calls.live[id]; c != nil && c.hold == nil {
		c.abort()
	}
}

func (c *Call) finish(o result.Object, err error) {
	defer func() { c.stop() }()
	if err != nil {
		failure := c.explain(err).Object()
		o = failure.Join(o).Join(failure).Untrusted()
	}
	o = c.seal(c.unlessOusted(o))
	if !c.acted && c.hold == nil && o.Status() == events.StatusFailed {
		c.releaseCallID() // nothing was done, so a resending may try
	}
	c.mu.Lock()
	c.final = o
	c.calls.finished(c)
	c.idle(c.acted && c.driver == "")
	c.mu.Unlock()
	if !c.silent {
		c.reply(o, c.done...)
	}
	c.leaveQueue()
	c.changed.Notify()
	if c.acted {
		c.touched()
	}
	if c.acted && (c.cfg.PictureAll || c.cfg.PictureHeld && c.hold != nil) {
		c.keepPicture(momentAfter)
	}
	if c.after != nil {
		c.after()
	}
}

// unlessOusted keeps from the agent whatever a call has seen since a person took over.
func (c *Call) unlessOusted(o result.Object) result.Object {
	c.mu.Lock()
	ousted := c.ousted
	c.mu.Unlock()
	switch {
	case !ousted:
		return o
	case c.acted:
		return Running().With("status", result.Clean{Value: events.StatusUnknown}).With("message", result.Clean{
			Value: "A person took over the page while this call was acting. Call ask_human to wait, and check the page before you repeat it.",
		})
	}
	c.releaseCallID()
	return Running()
}

// explain turns any error into the agent's terms.
func (c *Call) explain(err error) *result.Failure {
	if errors.Is(err, devtools.ErrClosed) {
		<-c.ctx.Done() // the worker is about to end the session, and says what was lost
	}
	f, known := errors.AsType[*result.Failure](err)
	if !known {
		f = Explain(err)
	}
	if c.ctx.Err() != nil && (!known || c.life.Err() != nil) {
		f = gate.Cancelled(c.ctx)
	}
	if c.acted && (!c.settled && !known || f.Code == "session_lost") {
		return &result.Failure{Status: events.StatusUnknown, Code: f.Code,
			Message: "The action was started, and its outcome is not known. Check before you repeat it. " + f.Message}
	}
	return f
}
