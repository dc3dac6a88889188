package approval

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// ask reports whether a request reaches a person, who then rejects it.
func (w *world) ask(caller string, d events.PolicyDecided) (scope events.Scope, asked bool) {
	scope = scopeOf(fmt.Sprint("s", len(w.log)), fmt.Sprint("e", len(w.log)))
	scope.Caller = caller
	w.publish(scope, d)
	w.settle(false)
	return scope, len(w.answer(scope, events.Rejected, false)) > 0
}

func TestAnAgentCannotWearAReviewerDown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, asked := newWorld(t), map[int]bool{}
		for _, amount := range rapid.SliceOfN(rapid.IntRange(1, 6), 1, 30).Draw(t, "amounts") {
			d := hold(events.ActionOnly)
			d.Amount.Value, d.Effect.Page.Document = fmt.Sprint(amount), fmt.Sprint("reloaded", len(w.log))
			w.now = w.now.Add(time.Minute)
			want := !asked[amount] && len(asked) < maxVariants
			if _, got := w.ask("agent", d); got != want {
				t.Fatalf("for %d after %v: asked = %v", amount, asked, got)
			}
			if want {
				asked[amount] = true
			}
		}
	})
}

func TestWhatEndsARejection(t *testing.T) {
	for name, change := range map[string]func(w *world, first events.Scope, d *events.PolicyDecided) (caller string){
		"another caller": func(*world, events.Scope, *events.PolicyDecided) string { return "other" },
		"another site": func(_ *world, _ events.Scope, d *events.PolicyDecided) string {
			d.Effect.Page.URL = "https://other.test/cart"
			return "agent"
		},
		"time": func(w *world, _ events.Scope, _ *events.PolicyDecided) string {
			w.now = w.now.Add(rejectionMemory)
			return "agent"
		},
		"revoking it": func(w *world, first events.Scope, _ *events.PolicyDecided) string {
			w.publish(events.Scope{Session: first.Session}, events.GrantRevoked{Approval: first.Approval})
			return "agent"
		},
	} {
		w, d := newWorld(t), hold(events.ActionOnly)
		first, _ := w.ask("agent", d)
		if _, asked := w.ask("agent", d); asked {
			t.Fatal("a repeat was asked about")
		}
		if _, asked := w.ask(change(w, first, &d), d); !asked {
			t.Errorf("%s does not get a person asked", name)
		}
	}
}

func TestOnlyTheRecordedDriverApprovesByDriving(t *testing.T) {
	w, session := newWorld(t), events.Scope{Session: "s"}
	w.publish(session, events.SessionRequested{})
	w.publish(session, events.SessionOpened{Key: "k"})
	approves := func(driver string, approvers ...string) bool {
		d := hold(events.ActionOnly)
		d.Effect.Driver, d.Effect.Withheld, d.Terms.Approvers = driver, true, approvers
		w.publish(scopeOf("s", fmt.Sprint("e", len(w.log))), d)
		steps := w.settle(false)
		return steps[len(steps)-1].Payload == events.ApprovalResolved{Outcome: events.Approved, Reviewer: driver, Channel: events.ChannelTakeover}
	}
	if approves("support") {
		t.Error("the browser's word alone made a driver")
	}
	w.publish(session, events.TakeoverStarted{Driver: "support", Expires: w.now.Add(time.Minute)})
	if !approves("support") || approves("") || approves("other") || approves("support", "support") {
		t.Error("want only the driver's own input approved, and only with no approvers")
	}
	w.now = w.now.Add(time.Minute)
	if steps := w.settle(false); len(steps) != 1 || steps[0].Payload != (events.TakeoverEnded{Outcome: events.TakeoverExpired}) || approves("support") {
		t.Errorf("at its expiry: %+v", steps)
	}
}
