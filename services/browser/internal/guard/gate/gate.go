// Package gate is the one way in which a session affects the world: propose,
// wait for the decision and any approval, check that nothing changed, record, do.
package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// Log is where the gate records effects. After an error, the event may or may not have been stored.
type Log interface {
	// Publish returns the event once it is stored. It retries by itself, for at most Timeout.
	Publish(context.Context, events.Scope, events.Payload) (events.Event, error)
	// PublishUnless is Publish that fails with bus.ErrConflict if the session has an event of kind fence.
	PublishUnless(ctx context.Context, fence events.Kind, scope events.Scope, p events.Payload) (events.Event, error)
	// Sync returns once all that has been published would survive a power cut.
	Sync() error
	// Timeout is how long another service may take to answer an event.
	Timeout() time.Duration
}

// Gate guards one session.
type Gate struct {
	log      Log
	life     context.Context // the session's
	spending chan struct{}
	redact   func(events.Effect) events.Effect
	// answerLimit is how long policy has to decide, and hitl to take up a hold.
	answerLimit time.Duration

	mu      sync.Mutex
	tickets map[string]*ticket  // by effect id
	tally   events.SessionFacts // what the session has done so far, as each proposal states it
	step    stepSpending
	task    func() string
	// untilMoved has the documents in which an approval lasts until the URL changes.
	untilMoved sync.Map
}

// ticket is an effect on its way through. Each channel gets at most one event.
type ticket struct {
	facts     []byte        // as logged
	whole     events.Effect // with what is withheld from the log
	decided   chan answer[events.Decision]
	requested chan answer[time.Time]
	hold      *Hold
	asked     bool          // a person has been; guarded by Gate.mu
	judged    chan struct{} // closed when hold has its Decision
	real      Real

	watching context.Context // ends when the hold has its outcome
	checking sync.Mutex      // guards check, and is held while it runs
	check    func(ctx context.Context, afresh bool) string
}

type answer[T any] struct {
	id    string // of the event
	value T
}

// New returns the gate of a session, which shuts when life ends. redact is what the log may hold of a withheld effect.
func New(life context.Context, log Log, session events.SessionFacts, redact func(events.Effect) events.Effect) *Gate {
	return &Gate{
		log: log, life: life, redact: redact, answerLimit: log.Timeout(),
		spending: make(chan struct{}, 1), tickets: map[string]*ticket{}, tally: session, task: func() string { return "" },
	}
}

// Passage is one effect, and how to carry it out.
type Passage struct {
	Scope  events.Scope
	Effect events.Effect
	Real   Real
	// Obstacle, if set, says why the effect can no longer happen, or gives "". It is called from other goroutines, only while a person is deciding.
	Obstacle func(ctx context.Context, afresh bool) string
	// Held is called if a person must decide. Pass goes on when it has returned and the hold is resolved.
	Held func(*Hold)
	// Decided, if set, is told what the rules have decided.
	Decided func(events.Decision)
	// Recheck, if set, runs just before the effect is recorded, and stops it by returning an error.
	// held says that time has passed, so that everything must be read afresh.
	Recheck func(held bool) error
	// Do has the effect. It runs at most once, and only after the log has acknowledged effect.started.
	Do func(Permit) error
	// Mock runs in place of Do if the decision has a Response, and must send nothing. Without it, such an effect is blocked.
	Mock func(Permit) error
}

// Permit says what allowed an effect.
type Permit struct {
	Effect   string
	Approval string // empty if the rules allowed it
	Grant    string // the earlier approval that covers it, if nobody was asked
	Decision events.Decision
	// End records what became of the effect, and waits for the log. Only its first call counts, and the first with PageError.
	End func(events.EffectEnded)
}

// Pass takes an effect through the gate. ctx bounds the wait for a decision, but not the wait for a person.
// Unless the error is from Recheck or Do, it is a *result.Failure or, for traffic, a *Deferred, and nothing was done.
func (g *Gate) Pass(ctx context.Context, p Passage) error {
	// Requests take turns until they are started or held, so that each sees what those before it have spent.
	yield := func() {}
	if p.Effect.Is(events.EffectRequest) {
		queued := time.NewTimer(2 * g.answerLimit)
		defer queued.Stop()
		select {
		case g.spending <- struct{}{}:
			yield = sync.OnceFunc(func() { <-g.spending })
			defer yield()
		case <-queued.C:
			return g.policyUnavailable()
		case <-ctx.Done():
			return Cancelled(ctx)
		}
	}
	scope := p.Scope
	scope.Effect = events.NewID()
	p.Effect.Session = g.facts(p.Effect)
	behind := g.heldSibling(p.Effect)
	p.Effect.Quiet = p.Effect.Quiet || behind != nil
	whole := p.Effect
	if whole.Withheld {
		p.Effect = g.redact(whole)
	}
	facts, err := json.Marshal(p.Effect)
	if err != nil {
		return err
	}
	t := &ticket{
		facts: facts, whole: whole, decided: make(chan answer[events.Decision], 1), requested: make(chan answer[time.Time], 1),
		hold:   &Hold{ID: events.ApprovalID(scope.Effect), Effect: p.Effect, resolved: make(chan struct{})},
		judged: make(chan struct{}), real: p.Real, check: p.Obstacle,
	}
	t.watching, t.hold.unwatch = context.WithCancel(g.life)
	defer t.hold.unwatch()
	g.mu.Lock()
	g.tickets[scope.Effect] = t
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.tickets, scope.Effect)
	}()

	// From the proposal on, the log is told how the effect ended even if the caller has gone.
	ctx, span := telemetry.Start(ctx, events.Browser, "gate "+p.Effect.Verb)
	defer span.End()
	r := run{Gate: g, Passage: p, ticket: t, scope: scope, record: context.WithoutCancel(ctx), yield: yield, behind: behind}
	return r.pass(ctx)
}

// run is the state of one Pass.
type run struct {
	*Gate
	Passage
	*ticket
	scope  events.Scope
	record context.Context
	yield  func()
	behind *Hold
}

func (r *run) pass(ctx context.Context) error {
	if ctx.Err() != nil {
		return Cancelled(ctx)
	}
	decision, err := r.decide(ctx)
	if err != nil {
		return err
	}
	if r.Decided != nil {
		r.Decided(decision)
	}
	permit, held := Permit{Effect: r.scope.Effect, Decision: decision}, false
	switch {
	case decision.Action == events.RequireApproval && admitted(r.Effect):
		if held, err = r.approve(ctx, decision); err != nil {
			return err
		}
		permit.Approval, permit.Grant = r.hold.ID, r.hold.end.grant
		if decision.Terms != nil && decision.Terms.Scope == events.UntilNavigation {
			r.untilMoved.Store(r.Effect.Page.Document, true)
		}
	case decision.Action != events.Allow && decision.Response == nil, !admitted(r.Effect), r.Effect.Consent() != "":
		return blocked(decision, r.Effect)
	}
	if decision.Response != nil && r.Mock == nil {
		decision.Reason = "It is a mock, which cannot answer this, so nothing was sent"
		return blocked(decision, r.Effect)
	}
	if decision.Response != nil {
		r.yield()
		return r.Mock(permit)
	}
	if r.Recheck != nil {
		if err := r.Recheck(held); err != nil {
			return r.withdraw("void", err)
		}
	}
	if !held && ctx.Err() != nil {
		return r.withdraw("cancelled", Cancelled(ctx))
	}
	if r.life.Err() != nil {
		return r.withdraw("session ended", Cancelled(r.life))
	}
	if err := r.start(decision, permit); err != nil {
		return err
	}
	r.yield()
	var ended, doubted sync.Once
	permit.End = func(end events.EffectEnded) {
		once := &ended
		if end.PageError {
			once = &doubted
		}
		// Ignore the error: without the event, the outcome counts as unknown.
		once.Do(func() { _, _ = r.log.Publish(r.record, r.scope, end) })
	}
	err = r.Do(permit)
	if err != nil && (permit.Approval != "" || changes.Matters(decision, r.Effect)) {
		permit.End(failed(err))
	}
	return err
}

func (r *run) decide(ctx context.Context) (events.Decision, error) {
	deadline := time.Now().Add(r.answerLimit)
	proposal, err := r.log.Publish(r.record, r.scope, events.EffectProposed{Effect: r.Effect, Deadline: deadline})
	if err != nil {
		// The proposal may have been stored, and nobody should be asked about it. The caller does not wait for a failing log twice.
		go func() { _ = r.withdraw("the log did not answer", nil) }()
		return events.Decision{}, LogUnavailable(err)
	}
	r.scope.Cause = proposal.ID
	timeout := time.NewTimer(time.Until(deadline))
	defer timeout.Stop()
	select {
	case a := <-r.decided:
		r.scope.Cause = a.id
		return a.value, nil
	case <-timeout.C:
		return events.Decision{}, r.withdraw("policy did not answer", r.policyUnavailable())
	case <-ctx.Done():
		return events.Decision{}, r.withdraw("cancelled", Cancelled(ctx))
	}
}

// approve returns nil only for an approval. held says that a person was asked, rather than a grant applied.
func (r *run) approve(ctx context.Context, decision events.Decision) (held bool, err error) {
	h := r.hold
	h.Decision = decision
	close(r.judged)
	timeout := time.NewTimer(r.answerLimit)
	defer timeout.Stop()
	select {
	case a := <-r.requested:
		h.Expires, held = a.value, true
		// hitl publishes the expiry. This timer ends the hold if hitl is down.
		defer time.AfterFunc(time.Until(h.Expires)+r.answerLimit, func() { h.resolve(resolution{outcome: events.Expired, withdrawn: "expired"}) }).Stop()
		defer context.AfterFunc(r.life, func() { h.Withdraw("the session ended") })()
		r.mu.Lock()
		r.asked = true
		r.mu.Unlock()
		r.yield()
		_, waiting := telemetry.Start(r.record, events.Browser, "wait for a person")
		defer waiting.End()
		if r.Obstacle != nil {
			go r.watch()
		}
		r.Held(h)
	case <-h.resolved:
	case <-timeout.C:
		return false, r.withdraw("hitl did not answer", result.Fail("approval_unavailable",
			"Nothing was done: rule %q needs a person's approval, and the hitl service did not answer within %v. Ask the operator to start it, then try again.",
			decision.Rule, r.answerLimit))
	case <-ctx.Done():
		return false, r.withdraw("cancelled", Cancelled(ctx))
	}
	<-h.resolved
	r.endChecks()
	end := h.end
	if end.event != "" {
		r.scope.Cause = end.event
	}
	if end.withdrawn != "" {
		return held, r.withdraw(end.withdrawn, h.refusal())
	}
	if end.outcome == events.Deferred && r.Effect.Quiet && !held {
		return false, &Deferred{Behind: r.behind, Decision: decision}
	}
	if end.outcome != events.Approved {
		return held, h.refusal()
	}
	return held, nil
}

// start records the effect before it is done. An error leaves it unknown whether the event was stored, but certain that nothing was done.
func (r *run) start(decision events.Decision, permit Permit) error {
	started := events.EffectStarted{Kinds: r.Effect.Kinds, Verb: r.Effect.Verb, URL: r.Effect.Page.URL, Approval: permit.Approval}
	if r.Effect.Request != nil {
		started.URL = r.Effect.Request.URL
	}
	_, err := r.log.PublishUnless(r.record, events.KindSessionLost, r.scope, started)
	if errors.Is(err, bus.ErrConflict) {
		return result.Fail("session_lost", "Nothing was done: the session has been declared lost. Open a new one.")
	}
	if err == nil && (decision.Class == events.Change || decision.Class == events.Grave) {
		err = r.log.Sync()
	}
	if err != nil {
		return LogUnavailable(err)
	}
	r.count(r.Effect, decision)
	return nil
}

func (r *run) withdraw(reason string, cause error) error {
	// Ignore the error: the effect still has no effect.started, and its approval expires.
	_, _ = r.log.Publish(r.record, r.scope, events.EffectWithdrawn{Reason: reason})
	return cause
}

// Deliver takes an authentic policy.decided or approval event of the session, and does not block.
// One for an effect that is not waiting, or a second of its kind, changes nothing.
func (g *Gate) Deliver(e events.Event) error {
	g.mu.Lock()
	t := g.tickets[e.Effect]
	g.mu.Unlock()
	if t == nil || e.Kind != events.KindPolicyDecided && e.Approval != t.hold.ID {
		return nil
	}
	switch e.Kind {
	case events.KindPolicyDecided:
		p, err := events.Decode[events.PolicyDecided](e)
		if err != nil {
			return err
		}
		if facts, err := json.Marshal(p.Effect); err != nil || !bytes.Equal(facts, t.facts) {
			return fmt.Errorf("decision %s is about other facts than were proposed", e.ID)
		}
		offer(t.decided, answer[events.Decision]{e.ID, p.Decision})
	case events.KindApprovalRequested:
		p, err := events.Decode[events.ApprovalRequested](e)
		if err != nil {
			return err
		}
		offer(t.requested, answer[time.Time]{e.ID, p.Expires})
	case events.KindApprovalResolved:
		p, err := events.Decode[events.ApprovalResolved](e)
		if err != nil {
			return err
		}
		t.hold.resolve(resolution{outcome: p.Outcome, note: p.Note, event: e.ID, grant: p.Grant, remembered: p.Channel == events.ChannelRemembered})
	}
	return nil
}

// EndsGrant reports whether a change of a document's URL ends an approval. It does so once for each.
func (g *Gate) EndsGrant(document string) bool {
	_, had := g.untilMoved.LoadAndDelete(document)
	return had
}

// Facts returns all that is known of an effect that is at the gate, by the id that its approval has or would have.
func (g *Gate) Facts(approval string) (events.Effect, bool) {
	t := g.find(approval)
	if t == nil {
		return events.Effect{}, false
	}
	return t.whole, true
}

func (g *Gate) find(approval string) *ticket {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range g.tickets {
		if t.hold.ID == approval {
			return t
		}
	}
	return nil
}

func offer[T any](ch chan T, value T) {
	select {
	case ch <- value:
	default:
	}
}
