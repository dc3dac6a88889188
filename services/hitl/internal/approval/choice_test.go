package approval

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// write is a held POST of names and values, of the class change.
func write(path string, fields ...string) events.PolicyDecided {
	r := &events.Request{Method: "POST", URL: "https://bank.test" + path, Host: "bank.test", Port: 443, Path: path, Cause: events.CauseClick}
	for i := 0; i < len(fields); i += 2 {
		r.Fields = append(r.Fields, events.Field{Name: fields[i], Value: fields[i+1]})
	}
	return events.PolicyDecided{
		Decision: events.Decision{Action: events.RequireApproval, Rule: "ask", Class: events.Change, Terms: &events.ApprovalTerms{Scope: events.ReviewerChooses}},
		Effect:   events.Effect{Kinds: []events.EffectKind{events.EffectRequest}, Verb: "request", Page: events.Page{URL: "https://bank.test/", Document: "d"}, Request: r},
	}
}

func grave(d events.PolicyDecided, sign events.SignName) events.PolicyDecided {
	d.Class, d.Signs = events.Grave, append(d.Signs, events.Sign{Name: sign})
	return d
}

func transfer(placeholder, account, amount string) events.PolicyDecided {
	d := grave(write("/transfer", "to", placeholder, "amount", amount, "csrf", "[SECRET_1]"), events.SignPays)
	d.Effect.Request.Fields[0].Digest, d.Amount = account, &events.Money{Value: amount, Currency: "USD"}
	return d
}

// propose returns what first becomes of a request: nil if a person is asked.
func (w *world) propose(session string, d events.PolicyDecided) (events.Scope, *events.ApprovalResolved) {
	scope := scopeOf(session, fmt.Sprint("e", len(w.log)))
	scope.Caller = "agent"
	w.publish(scope, d)
	if r, ok := w.settle(false)[0].Payload.(events.ApprovalResolved); ok {
		return scope, &r
	}
	return scope, nil
}

func (w *world) covered(d events.PolicyDecided) bool {
	_, r := w.propose("s", d)
	return r != nil && r.Outcome == events.Approved
}

func (w *world) approve(d events.PolicyDecided, c events.Choice) string {
	scope, r := w.propose("s", d)
	if err := reach.Check(events.ApprovalRequested{Decision: d.Decision, Effect: d.Effect}, c); r != nil || err != nil {
		w.t.Fatalf("cannot approve: %+v, %v", r, err)
	}
	w.publish(scope, events.ApprovalResolved{Outcome: events.Approved, Choice: c})
	return scope.Approval
}

type change struct {
	edit    func(*events.PolicyDecided)
	covered bool
}

func TestWhatAnAnswerForTheSessionCovers(t *testing.T) {
	save := func() events.PolicyDecided {
		d := write("/pages/1", "title", "a", "text", "b")
		d.Effect.Request.Edits = []events.Edit{{Name: "text"}}
		return d
	}
	for name, c := range map[string]change{
		"other values":    {func(d *events.PolicyDecided) { d.Effect.Request.Fields[1].Value = "c" }, true},
		"another record":  {func(d *events.PolicyDecided) { d.Effect.Request.Path = "/pages/2" }, true},
		"another page":    {func(d *events.PolicyDecided) { d.Effect.Page.Document = "e" }, true},
		"fewer changes":   {func(d *events.PolicyDecided) { d.Effect.Request.Edits = nil }, true},
		"another change":  {func(d *events.PolicyDecided) { d.Effect.Request.Edits[0].Name = "title" }, false},
		"an emptied text": {func(d *events.PolicyDecided) { d.Effect.Request.Fields[1].Value = "" }, false},
		"another route":   {func(d *events.PolicyDecided) { d.Effect.Request.Path = "/users/1" }, false},
		"another port":    {func(d *events.PolicyDecided) { d.Effect.Request.URL = "https://bank.test:8443/pages/1" }, false},
		"another rule":    {func(d *events.PolicyDecided) { d.Rule = "other" }, false},
		"grave":           {func(d *events.PolicyDecided) { d.Class = events.Grave }, false},
		"an amount":       {func(d *events.PolicyDecided) { d.Amount = &events.Money{Value: "1"} }, false},
		"withheld":        {func(d *events.PolicyDecided) { d.Effect.Withheld = true }, false},
	} {
		w, later := newWorld(t), save()
		w.publish(events.Scope{Session: "s"}, events.SessionRequested{})
		w.approve(save(), events.Choice{For: events.ForSession})
		w.publish(events.Scope{Session: "s"}, events.PageChanged{Document: "d"})
		w.publish(events.Scope{Session: "s"}, events.PageChanged{Document: "e"})
		c.edit(&later)
		if w.covered(later) != c.covered {
			t.Errorf("%s: want covered = %v", name, c.covered)
		}
		if _, r := w.propose("other", save()); r != nil {
			t.Errorf("in another session: %+v", r)
		}
	}
	w := newWorld(t)
	w.approve(save(), events.Choice{})
	if w.covered(save()) {
		t.Error("once covers a repeat")
	}
}

func TestACountedAnswerPaysNoMoreAndNobodyElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, left := newWorld(t), rapid.IntRange(1, 5).Draw(t, "times")
		w.approve(transfer("[IBAN_1]", "a", "100"), events.Choice{For: events.ForSession, Times: left})
		for range 12 {
			account, amount := rapid.SampledFrom([]string{"a", "a", "b"}).Draw(t, "account"), rapid.IntRange(90, 103).Draw(t, "amount")
			d := transfer(rapid.SampledFrom([]string{"[IBAN_1]", "[IBAN_2]"}).Draw(t, "placeholder"), account, fmt.Sprint(amount))
			newSign := rapid.IntRange(0, 5).Draw(t, "sign") == 0
			if newSign {
				d = grave(d, events.SignAccess)
			}
			want := left > 0 && account == "a" && amount <= 100 && !newSign
			if w.covered(d) != want {
				t.Fatalf("with %d left, want covered = %v", left, want)
			}
			if want {
				left--
			}
		}
	})
}

func TestWhichValuesOfAGraveWriteMayDiffer(t *testing.T) {
	pay := func(path string, fields ...string) events.PolicyDecided {
		d := grave(write(path, fields...), events.SignPays)
		d.Amount = &events.Money{Value: "5"}
		return d
	}
	remove := func(path string, fields ...string) events.PolicyDecided {
		return grave(write(path, fields...), events.SignDeletes)
	}
	for name, c := range map[string]struct {
		first, later events.PolicyDecided
		covered      bool
	}{
		"a note beside a payee":     {pay("/pay", "payee", "a", "memo", "May"), pay("/pay", "payee", "a", "memo", "June"), true},
		"a note with no payee":      {pay("/pay", "x", "a", "memo", "May"), pay("/pay", "x", "a", "memo", "June"), false},
		"a payee of unknown name":   {pay("/pay", "from_account", "a", "empfaenger", "b"), pay("/pay", "from_account", "a", "empfaenger", "c"), false},
		"a payee in the path":       {pay("/users/1/pay"), pay("/users/2/pay"), false},
		"a deleted record's path":   {remove("/items/1/delete"), remove("/items/2/delete"), true},
		"a deleted record's id":     {remove("/delete", "id", "1"), remove("/delete", "id", "2"), true},
		"more deleted records":      {remove("/delete", "id", "1"), remove("/delete", "id", "2", "id", "3"), false},
		"a deletion's other values": {remove("/delete", "id", "1", "purge", "0"), remove("/delete", "id", "1", "purge", "1"), false},
		"other code":                {grave(write("/run", "code", "a"), events.SignRuns), grave(write("/run", "code", "b"), events.SignRuns), false},
	} {
		w := newWorld(t)
		w.approve(c.first, events.Choice{For: events.ForSession, Times: 3})
		if w.covered(c.later) != c.covered {
			t.Errorf("%s: want covered = %v", name, c.covered)
		}
	}
}

func TestAQuietWriteAsksNobodyUntilItIsProposedAgain(t *testing.T) {
	w, d := newWorld(t), write("/autosave")
	d.Effect.Quiet = true
	if _, r := w.propose("s", d); r == nil || r.Outcome != events.Deferred {
		t.Fatalf("got %+v", r)
	}
	ledger := NewLedger()
	for _, e := range w.log {
		_, _ = ledger.Apply(e)
	}
	if len(ledger.All)+len(w.state.Holds)+len(w.state.Standing(w.now)) > 0 {
		t.Errorf("it left %s and %s", encode(ledger.All), encode(w.state))
	}
	d.Terms.Scope = events.ActionOnly
	if _, r := w.propose("s", d); r != nil {
		t.Errorf("under a rule with its own scope: %+v", r)
	}
	w.approve(write("/autosave"), events.Choice{})
}

func TestOnlyAPersonAtTheClientChoosesMoreThanOnce(t *testing.T) {
	channels := []string{events.ChannelAskHuman, events.ChannelElicitation}
	for _, d := range []events.PolicyDecided{write("/save"), grave(write("/save"), events.SignDeletes)} {
		for _, channel := range channels {
			w := newWorld(t)
			scope, _ := w.propose("s", d)
			w.publish(scope, events.ApprovalRelayed{Approve: true, Channel: channel, Choice: events.Choice{For: events.ForAlways}})
			if counts := len(w.state.Due(w.now, channels)) > 0; counts != (channel == events.ChannelElicitation && d.Class == events.Change) {
				t.Errorf("always for a %s write through %s: counts = %v", d.Class, channel, counts)
			}
		}
	}
}

func TestRejectionsCompareRealValues(t *testing.T) {
	w := newWorld(t)
	w.ask("agent", transfer("[IBAN_1]", "wrong", "900"))
	if _, asked := w.ask("agent", transfer("[IBAN_2]", "wrong", "900")); asked {
		t.Error("the same account under another placeholder was asked about")
	}
	if _, asked := w.ask("agent", transfer("[IBAN_1]", "corrected", "900")); !asked {
		t.Error("the corrected account was refused")
	}

	inPath := func(placeholder, digest string) events.PolicyDecided {
		d := write("/pay/" + placeholder)
		d.Effect.Request.PathDigest = digest
		return d
	}
	w.ask("agent", inPath("[IBAN_1]", "wrong"))
	_, same := w.ask("agent", inPath("[IBAN_2]", "wrong"))
	if _, corrected := w.ask("agent", inPath("[IBAN_1]", "corrected")); same || !corrected {
		t.Errorf("in a path: asked about the same = %v, the corrected = %v", same, corrected)
	}
}

func TestARejectionGoesByTheRealValuesThatWereShownOrTyped(t *testing.T) {
	for name, request := range map[string]func(digest string) events.PolicyDecided{
		"a click": func(digest string) events.PolicyDecided {
			d := hold(events.ActionOnly)
			d.Effect.Target.Digest = digest
			return d
		},
		"its request": func(digest string) events.PolicyDecided {
			d := write("/confirm", "sure", "1", "_wpnonce", events.NewID())
			d.Effect.Trigger = &events.Trigger{Target: &events.Target{Digest: digest}}
			return d
		},
		"typing": func(digest string) events.PolicyDecided {
			d := hold(events.ActionOnly)
			d.Effect.Value = &events.Value{Kind: "iban", Digest: digest}
			return d
		},
	} {
		w := newWorld(t)
		w.ask("agent", request("wrong"))
		_, same := w.ask("agent", request("wrong"))
		if _, corrected := w.ask("agent", request("corrected")); same || !corrected {
			t.Errorf("%s: asked about the same = %v, the corrected = %v", name, same, corrected)
		}
		w.ask("logged with no digest", request(""))
		if _, asked := w.ask("logged with no digest", request("wrong")); asked {
			t.Errorf("%s: an older rejection was forgotten", name)
		}
	}
}

func TestRejectedVariantsRefuseOnlyTheirOwnOperation(t *testing.T) {
	w := newWorld(t)
	for i := range maxVariants {
		w.ask("agent", write("/api", "action", "move", "to", fmt.Sprint(i)))
	}
	_, variant := w.ask("agent", write("/api", "action", "move", "to", "x"))
	if _, other := w.ask("agent", write("/api", "action", "edit", "to", "x")); variant || !other {
		t.Errorf("asked about a variant = %v, another operation = %v", variant, other)
	}
}

func TestARejectionOutweighsAnAnswerForItsLike(t *testing.T) {
	w := newWorld(t)
	w.ask("agent", write("/save", "text", "bad"))
	w.approve(write("/save", "text", "good"), events.Choice{For: events.ForSession})
	scope := scopeOf("s", "again")
	scope.Caller = "agent"
	w.publish(scope, write("/save", "text", "bad"))
	if step := w.settle(false)[0]; step.Open || step.Payload.(events.ApprovalResolved).Channel != events.ChannelRemembered {
		t.Errorf("got %+v", step)
	}
}

// The file has a checkpoint and its log, as written before fields had digests: a rejected transfer, a grant, and a click that waits.
func TestStateFromBeforeDigestsStillHolds(t *testing.T) {
	data, err := os.ReadFile("testdata/before-digests.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, fromLog := range []bool{false, true} {
		w := newWorld(t)
		old := struct {
			State *State
			Log   []events.Event
		}{State: NewState()}
		if err := json.Unmarshal(data, &old); err != nil {
			t.Fatal(err)
		}
		for _, e := range old.Log {
			w.append(e)
		}
		if !fromLog {
			w.state = old.State
		}
		if _, asked := w.ask("agent", transfer("[IBAN_1]", "a", "900")); asked {
			t.Errorf("from the log = %v: the rejected transfer was asked about", fromLog)
		}
		if _, asked := w.ask("agent", transfer("[IBAN_1]", "a", "90")); !asked {
			t.Errorf("from the log = %v: another amount was refused", fromLog)
		}
		if steps := w.answer(scopeOf("s", "waiting"), events.Approved, false); len(steps) != 1 {
			t.Errorf("from the log = %v: the click no longer waits", fromLog)
		}
		w.approve(inStep(write("/save")), events.Choice{})
	}
}
