package hitl_test

import (
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl"
)

// write holds a write in a new session.
func (r rig) write(class events.Class, quiet bool) events.Scope {
	scope := events.Scope{Session: events.NewID(), Caller: "agent", Effect: events.NewID()}
	r.publish(scope, events.PolicyDecided{
		Decision: events.Decision{Action: events.RequireApproval, Rule: "ask", Class: class, Terms: &events.ApprovalTerms{Scope: events.ReviewerChooses}},
		Effect:   events.Effect{Quiet: quiet, Request: &events.Request{Method: "POST", URL: "https://wiki.test/save", Path: "/save", Cause: events.CauseClick}},
	})
	scope.Approval = events.ApprovalID(scope.Effect)
	return scope
}

var always = hitl.Answer{Approve: true, Reviewer: "owner", Choice: events.Choice{For: events.ForAlways}}

func TestAStandingAnswerHoldsUntilItIsRevoked(t *testing.T) {
	r := newRig(t)
	stop := r.start(false)
	r.expect(r.write(events.Change, true), events.ApprovalResolved{Outcome: events.Deferred})
	first := r.write(events.Change, false)
	_, err := hitl.Decide(t.Context(), r.operator, r.pending(first), always)
	testkit.Must(t, err)
	granted := events.ApprovalResolved{Outcome: events.Approved, Channel: events.ChannelGrant, Grant: first.Approval, GrantedBy: "owner"}
	r.expect(r.write(events.Change, false), granted)

	stop()
	stop = r.start(false)
	r.start(false)
	r.expect(r.write(events.Change, true), granted)
	r.pending(r.write(events.Grave, false))
	r.expectCounts(2, 4)

	testkit.Must(t, hitl.Revoke(t.Context(), r.operator, first.Approval, "owner"))
	testkit.Await(t, r.operator, func(_ events.Event, p events.GrantRevoked) bool { return p.Approval == first.Approval })
	stop()
	r.start(false) // it reads the approval in the log again
	r.pending(r.write(events.Change, false))
}

func TestAChoiceThatIsNotAllowedLeavesTheRequestOpen(t *testing.T) {
	r := newRig(t)
	r.start(false)
	scope := r.write(events.Grave, false)
	if _, err := hitl.Decide(t.Context(), r.operator, r.pending(scope), always); err == nil || !strings.Contains(err.Error(), "--for session --times") {
		t.Errorf("got %v", err)
	}
	_, err := hitl.Decide(t.Context(), r.operator, r.pending(scope), yes)
	testkit.Must(t, err)
	r.expect(scope, approved)
}

func TestAnAnswerThatComesTooLateDoesNotStand(t *testing.T) {
	r := newRig(t)
	r.start(false)
	scope := r.write(events.Change, false)
	seen := r.pending(scope)
	r.publish(scope, events.EffectWithdrawn{})
	r.expect(scope, events.ApprovalResolved{Outcome: events.Withdrawn})
	_, err := hitl.Decide(t.Context(), r.operator, seen, always)
	all, listErr := hitl.OpenAnswers(&config.Config{NATSURL: r.URL}, r.operator).List(t.Context())
	if err == nil || listErr != nil || len(all) > 0 {
		t.Errorf("got %v, and %+v, %v", err, all, listErr)
	}
}
