package calls

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

var ok = Outcome{Result: result.New(events.StatusOK), Acted: true}

func pay(id string) Request { return Request{ID: id, Kind: Act, Fingerprint: "pay"} }

// only returns the one order that an event has given.
func only(t *testing.T, orders []Order, want Verb) Order {
	t.Helper()
	if len(orders) != 1 || orders[0].Do != want {
		t.Fatalf("got %+v, want one order with verb %d", orders, want)
	}
	return orders[0]
}

// decided is a machine whose call "first" was held in the document "checkout", and has ended with an outcome in another.
func decided(outcome events.Outcome, status events.Status, document string) *Machine {
	m := &Machine{}
	m.Show("checkout")
	m.Arrive(pay("first"), false)
	m.Hold("first", Hold{ID: "h"})
	m.Resolve("h", outcome, "")
	m.Show(document)
	m.Finish("first", Outcome{Result: result.New(status), Acted: status == events.StatusOK})
	return m
}

func TestARepeatGetsAHeldCallsResultOnce(t *testing.T) {
	m := decided(events.Approved, events.StatusOK, "receipt")
	if o := only(t, m.Arrive(pay("second"), false), Answer); o.Result.Get("replayed") != true {
		t.Errorf("got %v", o.Result)
	}
	only(t, m.Arrive(pay("third"), false), Run)
}

func TestARepeatIsANewCallOnceThePageHasMovedOn(t *testing.T) {
	for name, machine := range map[string]func() *Machine{
		"another document has loaded": func() *Machine {
			m := decided(events.Approved, events.StatusOK, "receipt")
			m.Show("second checkout")
			return m
		},
		"the document was replaced while it was held": func() *Machine { return decided(events.Approved, events.StatusVoid, "second checkout") },
		"the rejection was revoked": func() *Machine {
			m := decided(events.Rejected, events.StatusRejected, "checkout")
			m.Revoke("h")
			return m
		},
		"another call has given input": func() *Machine {
			m := decided(events.Approved, events.StatusOK, "receipt")
			m.Arrive(Request{ID: "other", Kind: Act, Fingerprint: "other"}, false)
			m.GaveInput()
			m.Finish("other", ok)
			return m
		},
	} {
		t.Run(name, func(t *testing.T) { only(t, machine().Arrive(pay("second"), false), Run) })
	}
}

func TestARepeatBehindANavigationIsJudgedInItsTurn(t *testing.T) {
	m := decided(events.Approved, events.StatusOK, "receipt")
	m.Arrive(Request{ID: "navigate", Kind: Act, Fingerprint: "navigate"}, false)
	if orders := m.Arrive(pay("second"), false); orders != nil {
		t.Fatalf("got %+v", orders)
	}
	m.Show("second checkout")
	_, orders := m.Finish("navigate", ok)
	only(t, orders, Run)
}

func TestASkillThatOutlastsItsCallIsJoinedWhateverFollows(t *testing.T) {
	m := &Machine{}
	m.Arrive(Request{ID: "first", Kind: Skill, Fingerprint: "skill"}, false)
	only(t, m.Expire("first"), Interim)
	m.Finish("first", ok)
	m.Show("redirected")
	m.GaveInput()
	only(t, m.Arrive(Request{ID: "second", Kind: Skill, Fingerprint: "skill"}, false), Answer)
}

func TestAnOldCallIDKeepsItsStatusAndNeverActsAgain(t *testing.T) {
	m := &Machine{}
	for i := range maxKeptResults + 1 {
		id := fmt.Sprint(i)
		m.Arrive(Request{ID: id, Kind: Act, Fingerprint: "add", CallID: id}, false)
		m.Finish(id, Outcome{Result: ok.Result.With("changes", id), Acted: true})
	}
	for callID, changes := range map[string]string{"0": "", "1": "1"} {
		o := only(t, m.Arrive(Request{ID: "again", Kind: Act, Fingerprint: "add", CallID: callID}, false), Answer).Result
		if o.Status() != events.StatusOK || o.Get("replayed") != true || o.Text("changes") != changes {
			t.Errorf("call_id %s: got %v", callID, o)
		}
	}
}

func TestCallsAndHeldRequestsBeyondTheirLimitsAreRefused(t *testing.T) {
	m := &Machine{}
	for i := range maxLive {
		m.Arrive(pay(fmt.Sprint(i)), false)
	}
	if o := only(t, m.Arrive(pay("last"), false), Answer); o.Result.Text("code") != "busy" {
		t.Errorf("got %v", o.Result)
	}
	for i := range maxHeldRequests {
		m.HoldRequest(Hold{ID: fmt.Sprint(i)})
	}
	if o := only(t, m.HoldRequest(Hold{ID: "last"}), Withdraw); o.Hold != "last" {
		t.Errorf("got %+v", o)
	}
}

func TestAFingerprintIgnoresKeyOrderAndCallID(t *testing.T) {
	sum := func(tool, args string) string {
		s, _, err := Fingerprint(tool, json.RawMessage(args))
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	a := sum("act", `{"action":"click","target_id":1}`)
	if a != sum("act", `{"target_id":1,"call_id":"x","action":"click"}`) || a == sum("act", `{"action":"click","target_id":2}`) || a == sum("navigate", `{"action":"click","target_id":1}`) {
		t.Error("fingerprints do not follow the calls")
	}
}

func TestInputAheadOfAnApprovedCallDoesNotLetItActTwice(t *testing.T) {
	m := &Machine{}
	m.Arrive(pay("first"), false)
	m.Hold("first", Hold{ID: "h"})
	m.Arrive(Request{ID: "other", Kind: Act, Fingerprint: "other"}, false)
	m.WithdrawAll()
	m.Resolve("h", events.Approved, "") // ahead of the withdrawal
	m.GaveInput()
	m.Finish("other", ok)
	m.Finish("first", ok)
	only(t, m.Arrive(pay("second"), false), Answer)
}

func TestAfterATakeoverARepeatRunsOnlyIfTheCallHadDoneNothing(t *testing.T) {
	for acted, want := range map[bool]Verb{false: Run, true: Answer} {
		m := &Machine{}
		m.Arrive(pay("first"), false)
		m.Hold("first", Hold{ID: "h"})
		m.TakeOver()
		m.Resolve("h", events.Withdrawn, "")
		m.Finish("first", Outcome{Result: result.New(events.StatusVoid), Acted: acted, TakenOver: true})
		m.HandBack(true)
		only(t, m.Arrive(pay("second"), false), want)
	}
}

func TestAnAskTellsOfACallsSecondHoldAtOnceWhicheverComesFirst(t *testing.T) {
	for _, askFirst := range []bool{true, false} {
		m := &Machine{}
		m.Arrive(pay("call"), false)
		m.Hold("call", Hold{ID: "first"})
		m.Resolve("first", events.Approved, "")
		ask := func() []Order { return m.Arrive(Request{ID: "ask", Kind: Ask}, false) }
		hold := func() []Order { return m.Hold("call", Hold{ID: "second"}) }
		var orders []Order
		if askFirst {
			orders = append(ask(), hold()...)
		} else {
			orders = append(hold(), ask()...)
		}
		last := orders[len(orders)-1]
		if held, _ := last.Result.Get("result").(result.Object); last.Do != Answer || held.Status() != events.StatusHeld {
			t.Errorf("with the ask first (%t), the last order is %+v", askFirst, last)
		}
		if waiting := m.Arrive(Request{ID: "again", Kind: Ask}, false); len(waiting) != 0 {
			t.Errorf("the next ask must wait for the person, but got %+v", waiting)
		}
	}
}
