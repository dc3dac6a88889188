package changes

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// step is an event of an effect in the session "s".
type step struct {
	effect  string
	payload events.Payload
}

func fold(t rapid.TB, steps ...step) *Fold {
	f := &Fold{}
	for i, s := range steps {
		e, err := events.New(events.Scope{Session: "s", Caller: "agent", Effect: s.effect, Approval: events.ApprovalID(s.effect)}, s.payload)
		if err != nil {
			t.Fatal(err)
		}
		e.Seq, e.Time = uint64(i+1), time.Unix(1, 0)
		f.Add(e)
	}
	return f
}

func write(effect string, action events.Action, class events.Class, trigger string) step {
	e := events.Effect{Kinds: []events.EffectKind{events.EffectRequest}, Request: &events.Request{Method: "POST", URL: "https://a.test/p", Host: "a.test", Path: "/p"}}
	if trigger != "" {
		e.Trigger = &events.Trigger{Effect: trigger}
	}
	return step{effect, events.PolicyDecided{Decision: events.Decision{Action: action, Rule: "r", Class: class}, Effect: e}}
}

func TestTheOutcomeIsWhatHappened(t *testing.T) {
	var (
		held     = write("w", events.RequireApproval, events.Change, "")
		approved = step{"w", events.ApprovalResolved{Outcome: events.Approved, Reviewer: "kim"}}
		started  = step{"w", events.EffectStarted{}}
		answered = step{"w", events.EffectEnded{Outcome: events.DeliverySent, Status: 500}}
		lost     = step{"", events.SessionLost{}}
		click    = []step{
			{"c", events.PolicyDecided{Decision: events.Decision{Action: events.RequireApproval}, Effect: events.Effect{Kinds: []events.EffectKind{events.EffectAction}, Verb: "click"}}},
			{"c", events.ApprovalResolved{Outcome: events.Approved, Reviewer: "kim"}}, {"c", events.EffectStarted{}},
		}
		granted = func(approval, by string) step {
			return step{"w", events.ApprovalResolved{Outcome: events.Approved, Channel: events.ChannelGrant, Grant: approval, GrantedBy: by}}
		}
	)
	for want, steps := range map[string][]step{
		"waiting: nobody has answered yet / held by rule r":                        {held},
		"sent, 500 Internal Server Error / approved by kim":                        {held, approved, started, lost, answered},
		"not sent: the page changed before it could be done / approved by kim":     {held, approved, {"w", events.EffectWithdrawn{Reason: "void"}}},
		"not sent: the session ended first / approved by kim":                      {held, approved, lost},
		"unknown: the session ended before the site answered / approved by kim":    {held, approved, started, lost},
		"not sent: nobody answered in time / held by rule r":                       {held, {"w", events.ApprovalResolved{Outcome: events.Expired}}, approved},
		"not sent: a rule blocked it / blocked by rule r":                          {write("w", events.Block, events.Grave, "")},
		"sent: this older log does not have the site's answer / allowed by rule r": {write("w", events.Allow, "", ""), started, lost},
		"": {write("h", events.Allow, events.Harmless, ""), held, {"w", events.ApprovalResolved{Outcome: events.Deferred}}},
		"done: the input was given, and no write went out under this approval / approved by kim":      click,
		"unknown: it has gone out, and the site has not answered yet / approved by kim":               append(click[:3:3], write("w", events.RequireApproval, events.Grave, "c"), granted(events.ApprovalID("c"), ""), started),
		"waiting: the browser has not taken it up yet / approved by kim":                              append(click[:3:3], write("w", events.Allow, events.Grave, "c")),
		"sent, 500 Internal Server Error / under a grant: the approval of request elsewhere by robin": {held, granted("elsewhere", "robin"), started, answered},
	} {
		var got []string
		records := fold(t, steps...).Records(Filter{}.Match)
		for _, r := range records {
			got = append(got, r.Told()+" / "+r.Who())
		}
		if strings.Join(got, "\n") != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if twice := fold(t, append(steps[:len(steps):len(steps)], steps...)...).Records(Filter{}.Match); !reflect.DeepEqual(twice, records) {
			t.Errorf("%s: with copies of its events, it is %+v", want, twice)
		}
	}
}

func TestEachWriteHasOneRecordThatIsSentOnlyIfTheLogSaysSo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var steps []step
		decided, sent, started := map[string]bool{}, map[string]bool{}, map[string]bool{}
		for range rapid.IntRange(0, 40).Draw(t, "events") {
			id := fmt.Sprint("e", rapid.IntRange(0, 4).Draw(t, "effect"))
			s := rapid.SampledFrom([]step{
				write(id, events.RequireApproval, events.Change, ""), write(id, events.Allow, events.Grave, "e0"), {id, events.ApprovalResolved{Outcome: events.Approved}},
				{id, events.EffectStarted{}}, {id, events.EffectEnded{Outcome: events.DeliverySent, Status: 200}}, {id, events.EffectWithdrawn{Reason: "void"}}, {"", events.SessionClosed{}},
			}).Draw(t, "event")
			kind := s.payload.Kind()
			sent[id], started[id] = sent[id] || decided[id] && kind == events.KindEffectEnded, started[id] || decided[id] && kind == events.KindEffectStarted
			if kind == events.KindPolicyDecided {
				decided[id] = true
			}
			steps = append(steps, s)
		}
		records := fold(t, steps...).Records(Filter{}.Match)
		for _, r := range records {
			if (r.Outcome == Sent) != sent[r.Effect] || r.Outcome == NotSent && started[r.Effect] {
				t.Fatalf("%+v", r)
			}
		}
		if len(records) != len(decided) {
			t.Fatalf("%d records of %d writes", len(records), len(decided))
		}
	})
}

func FuzzTextStaysTextInCSV(f *testing.F) {
	for _, text := range []string{"=1+1", "\t@SUM(A1)", "a;=cmd", "-2", "x\r\n+1", `";"=1`, "＝1", "plain, \"quoted\""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var out bytes.Buffer
		if err := WriteCSV(&out, []Record{{Caller: text, Task: text, Fields: []string{text}, Authority: Authority{Note: text}}}); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(bytes.NewReader(out.Bytes())).ReadAll()
		if err != nil || len(rows) != 2 || strings.Count(out.String(), "\n") != 2 {
			t.Fatalf("%v: %q", err, out.String())
		}
		for _, c := range append(rows[1], strings.Split(out.String(), ";")...) {
			if strings.IndexAny(strings.TrimLeft(c, " \t\r\""), "=+-@＝") == 0 {
				t.Fatalf("%q is a formula", c)
			}
		}
	})
}

func TestFilters(t *testing.T) {
	now := time.Date(2030, 3, 14, 9, 30, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{"today": "03-14 00:00 03-14 23:59", "2030-03-01": "03-01 00:00 03-01 23:59", "7d": "03-07 09:30 03-07 09:30", "90m": "03-14 08:00 03-14 08:00"} {
		from, _ := ParseTime(text, now, false)
		to, _ := ParseTime(text, now, true)
		if got := from.Format("01-02 15:04 ") + to.Format("01-02 15:04"); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	for named, want := range map[string]bool{"shop.test": true, "API.shop.test:8443": true, "https://shop.test/cart": true, "hop.test": false, "/": false} {
		if Under("api.shop.test", named) != want {
			t.Errorf("%s: want %v", named, want)
		}
	}
	if !Under("::1", "::1") {
		t.Error("an IPv6 address is not under itself")
	}
}
