package hitl_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl"
)

type rig struct {
	*testkit.Bus
	t        *testing.T
	operator *bus.Conn
}

func newRig(t *testing.T) rig {
	b := testkit.NewBus(t)
	return rig{b, t, b.As(bus.Operator)}
}

// start runs a replica, and returns once it takes commands.
func (r rig) start(trust bool) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	conn, done := r.As(events.HITL), make(chan error, 1)
	go func() {
		done <- hitl.Run(ctx, hitl.Config{Bus: conn, TrustClient: trust, Answers: hitl.OpenAnswers(&config.Config{NATSURL: r.URL}, conn), Log: testkit.Logger(r.t)})
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		testkit.Must(r.t, <-done)
		conn.Close()
	})
	r.t.Cleanup(stop)
	testkit.Eventually(r.t, "hitl listens", func() bool {
		_, err := hitl.Decide(ctx, r.operator, hitl.Approval{Status: hitl.Pending}, hitl.Answer{})
		return err != nil && strings.Contains(err.Error(), "reviewer")
	})
	return stop
}

func (r rig) publish(scope events.Scope, p events.Payload) events.Event {
	conn := r.As(p.Kind().Publisher())
	defer conn.Close()
	e, err := conn.Publish(r.t.Context(), scope, p)
	testkit.Must(r.t, err)
	return e
}

func (r rig) hold(session string, terms events.ApprovalTerms) (events.Event, events.Scope) {
	scope := events.Scope{Session: session, Caller: "agent", Call: events.NewID(), Effect: events.NewID()}
	e := r.publish(scope, events.PolicyDecided{
		Decision: events.Decision{Action: events.RequireApproval, Rule: "pay", Terms: &terms},
		Effect:   events.Effect{Verb: "click", Target: &events.Target{Key: "k" + session}, Page: events.Page{Document: "d", Visit: 1}},
	})
	scope.Approval = events.ApprovalID(scope.Effect)
	return e, scope
}

func (r rig) pending(scope events.Scope) hitl.Approval {
	testkit.Await(r.t, r.operator, func(e events.Event, _ events.ApprovalRequested) bool { return e.Approval == scope.Approval })
	found, err := hitl.Find(r.t.Context(), r.operator, func(a hitl.Approval) bool { return a.ID == scope.Approval })
	testkit.Must(r.t, err)
	return found[0]
}

func (r rig) expect(scope events.Scope, want events.ApprovalResolved) events.Event {
	r.t.Helper()
	e, got := testkit.Await(r.t, r.operator, func(e events.Event, _ events.ApprovalResolved) bool { return e.Approval == scope.Approval })
	if got != want {
		r.t.Errorf("got %+v, want %+v", got, want)
	}
	return e
}

func (r rig) expectCounts(requested, resolved int) {
	r.t.Helper()
	n := map[events.Kind]int{}
	testkit.Must(r.t, r.operator.Scan(r.t.Context(), bus.Selection{}, func(rec bus.Record) error {
		n[rec.Kind]++
		return nil
	}))
	if n[events.KindApprovalRequested] != requested || n[events.KindApprovalResolved] != resolved {
		r.t.Errorf("want %d requested and %d resolved, got %v", requested, resolved, n)
	}
}

var (
	once     = events.ApprovalTerms{Scope: events.ActionOnly, ExpiresMS: 600_000}
	standing = events.ApprovalTerms{Scope: events.UntilNavigation, ExpiresMS: 600_000}
	yes      = hitl.Answer{Approve: true, Reviewer: "owner", Note: "fine"}
	approved = events.ApprovalResolved{Outcome: events.Approved, Reviewer: "owner", Channel: "cli", Note: "fine"}
)

func TestApprovalAndGrantSurviveRestarts(t *testing.T) {
	r := newRig(t)
	stop := r.start(false)
	decision, first := r.hold("s", standing)
	r.pending(first)
	r.publish(events.Scope{Session: "s"}, events.CallAccepted{Tool: "ask_human", Args: []byte(`{"reason":"client dinner"}`)})
	r.publish(events.Scope{Session: "other"}, events.CallAccepted{Tool: "ask_human", Args: []byte(`{"reason":"unrelated"}`)})
	stop()

	a := r.pending(first)
	if !hitl.Waiting(a) || a.AgentReason != "client dinner" {
		t.Errorf("got %+v", a)
	}
	if _, err := hitl.Decide(t.Context(), r.operator, a, yes); !errors.Is(err, rpc.ErrNoService) {
		t.Errorf("with the service down: %v", err)
	}
	stop = r.start(false)
	_, err := hitl.Decide(t.Context(), r.operator, a, yes)
	testkit.Must(t, err)
	e := r.expect(first, approved)
	if e.Call != first.Call || e.Effect != first.Effect || e.Caller != "agent" || e.TraceParent != decision.TraceParent {
		t.Errorf("the outcome lost its scope or trace: %+v", e)
	}
	stop()

	r.start(false)
	testkit.Must(t, r.As(events.Policy).NATS().PublishMsg(&nats.Msg{Subject: decision.Subject(), Header: decision.Header(), Data: decision.Data}))
	_, second := r.hold("s", standing)
	r.expect(second, events.ApprovalResolved{Outcome: events.Approved, Channel: "grant", Grant: first.Approval})
	r.expectCounts(1, 2)
}

func TestExpiry(t *testing.T) {
	r := newRig(t)
	stop := r.start(false)
	_, running := r.hold("s", events.ApprovalTerms{ExpiresMS: 50})
	r.expect(running, events.ApprovalResolved{Outcome: events.Expired})

	_, scope := r.hold("s", events.ApprovalTerms{ExpiresMS: 3000})
	a := r.pending(scope)
	stop()
	testkit.Eventually(t, "it expires", func() bool { return time.Now().After(a.Expires) })
	r.start(false)
	if got, err := hitl.Decide(t.Context(), r.operator, a, yes); !errors.Is(err, hitl.ErrTooLate) || got.Status != "expired" {
		t.Errorf("a late approval gave %s, %v", got.Status, err)
	}
}

func TestWithdrawal(t *testing.T) {
	r := newRig(t)
	stop := r.start(false)
	var last events.Scope
	for _, end := range []events.Payload{events.EffectWithdrawn{}, events.SessionLost{}, events.SessionClosed{}} {
		_, last = r.hold(events.NewID(), once)
		r.pending(last)
		r.publish(last, end)
		if end.Kind() == events.KindSessionClosed {
			stop() // as at shutdown
		}
		r.expect(last, events.ApprovalResolved{Outcome: events.Withdrawn})
	}
}

func TestRelayedAnswerNeedsTrust(t *testing.T) {
	for _, trust := range []bool{false, true} {
		r := newRig(t)
		stop := r.start(trust)
		_, scope := r.hold("s", once)
		r.pending(scope)
		r.publish(scope, events.ApprovalRelayed{Approve: true, Channel: "ask_human"})
		stop()
		if trust {
			r.expect(scope, events.ApprovalResolved{Outcome: events.Approved, Reviewer: "agent", Channel: "ask_human"})
		} else {
			r.expectCounts(1, 0)
		}
	}
}

func TestRacingReplicasAndReviewersGiveOneOutcome(t *testing.T) {
	const approvals = 10
	r := newRig(t)
	stops := []func(){r.start(false), r.start(false), r.start(false)}
	for range approvals {
		_, scope := r.hold(events.NewID(), once) // another target each time, or a rejection would answer the next
		a := r.pending(scope)
		var wg sync.WaitGroup
		var winners atomic.Int32
		for i := range 6 {
			wg.Go(func() {
				_, err := hitl.Decide(t.Context(), r.operator, a, hitl.Answer{Approve: i%2 == 0, Reviewer: "owner"})
				if err == nil {
					winners.Add(1)
				} else if !errors.Is(err, hitl.ErrTooLate) {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if winners.Load() != 1 {
			t.Errorf("%d reviewers were told that their answer counted", winners.Load())
		}
	}
	for _, stop := range stops {
		stop()
	}
	r.expectCounts(approvals, approvals)
}

func TestTheLogNamesTheGroupThatLetAReviewerAnswer(t *testing.T) {
	r := newRig(t)
	r.start(false)
	answer := yes
	answer.Aliases = []string{"subject:7", "group:staff", "group:treasury"}
	decide := func(terms events.ApprovalTerms) events.Scope {
		_, scope := r.hold(events.NewID(), terms)
		_, err := hitl.Decide(t.Context(), r.operator, r.pending(scope), answer)
		testkit.Must(t, err)
		return scope
	}
	for group, approvers := range map[string][]string{"group:treasury": {"group:audit", "group:treasury"}, "group:staff": nil, "": {"owner", "group:audit"}} {
		want := approved
		want.Group = group
		r.expect(decide(events.ApprovalTerms{Approvers: approvers}), want)
	}
	decide(events.ApprovalTerms{Approvers: []string{"group:treasury"}, Quorum: 2})
	if _, vote := testkit.Await(t, r.operator, func(events.Event, events.ApprovalVoted) bool { return true }); vote.Group != "group:treasury" {
		t.Errorf("got %+v", vote)
	}
}
