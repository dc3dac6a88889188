package approval

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// world is a log, a clock, and a State that has folded the log.
type world struct {
	t     rapid.TB
	now   time.Time
	log   []events.Event
	state *State
}

func newWorld(t rapid.TB) *world {
	return &world{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), state: NewState()}
}

func (w *world) append(e events.Event) {
	e.Seq = uint64(len(w.log) + 1)
	w.log = append(w.log, e)
	if err := w.state.Apply(e); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) publish(scope events.Scope, p events.Payload) {
	e, err := events.New(scope, p)
	if err != nil {
		w.t.Fatal(err)
	}
	e.Time = w.now
	w.append(e)
}

// settle publishes what is due until nothing is, and returns it.
func (w *world) settle(trust bool) (all []Step) {
	for steps := w.state.Due(w.now, trusted(trust)); len(steps) > 0; steps = w.state.Due(w.now, trusted(trust)) {
		for _, step := range steps {
			w.publish(step.Scope, step.Payload)
		}
		if all = append(all, steps...); len(all) > 1000 {
			w.t.Fatal("steps stay due after they are published")
		}
	}
	return all
}

func (w *world) answer(scope events.Scope, outcome events.Outcome, trust bool) (steps []Step) {
	if h := w.state.Hold(scope.Session, scope.Approval); h != nil && h.Requested {
		step := h.Answer(events.ApprovalResolved{Outcome: outcome, Channel: events.ChannelCLI}, "", w.now, trusted(trust))
		w.publish(step.Scope, step.Payload)
		steps = append(steps, step)
	}
	return steps
}

func scopeOf(session, effect string) events.Scope {
	return events.Scope{Session: session, Effect: effect, Approval: events.ApprovalID(effect)}
}

func hold(scope events.ApprovalScope) events.PolicyDecided {
	return events.PolicyDecided{
		Decision: events.Decision{
			Action: events.RequireApproval, Rule: "pay", RuleSet: "v1", Amount: &events.Money{Value: "900", Currency: "USD"},
			Terms: &events.ApprovalTerms{Scope: scope, ScopeMS: 60_000, ExpiresMS: 120_000},
		},
		Effect: events.Effect{
			Verb: "click", Target: &events.Target{Key: "k"}, Page: events.Page{URL: "https://shop.test/cart", Document: "d", Visit: 1},
		},
	}
}

func TestWhatAGrantCovers(t *testing.T) {
	type repeat struct {
		*events.PolicyDecided
		*world
		scope *events.Scope
	}
	post := func(method, url string) *events.Request { return &events.Request{Method: method, URL: url} }
	for name, c := range map[string]struct {
		request          *events.Request
		change           func(repeat)
		visit, timeBoxed bool
	}{
		"the same":         {nil, func(repeat) {}, true, true},
		"less":             {nil, func(r repeat) { r.Amount.Value = "99.5" }, true, true},
		"more":             {nil, func(r repeat) { r.Amount.Value = "900.01" }, false, false},
		"more, negative":   {nil, func(r repeat) { r.Amount.Value = "-1000" }, false, false},
		"no amount":        {nil, func(r repeat) { r.Amount = nil }, false, false},
		"a projection":     {nil, func(r repeat) { r.Projection = &events.Projection{Amount: new(5000.0)} }, false, false},
		"currency":         {nil, func(r repeat) { r.Amount.Currency = "EUR" }, false, false},
		"session":          {nil, func(r repeat) { r.scope.Session = "other" }, false, false},
		"rule":             {nil, func(r repeat) { r.Rule = "other" }, false, false},
		"rule set":         {nil, func(r repeat) { r.RuleSet = "v2" }, false, false},
		"verb":             {nil, func(r repeat) { r.Effect.Verb = "fill" }, false, false},
		"target":           {nil, func(r repeat) { r.Effect.Target.Key = "other" }, false, false},
		"frame":            {nil, func(r repeat) { r.Effect.Page.FrameURL = "https://ads.test/" }, false, false},
		"fragment":         {nil, func(r repeat) { r.Effect.Page.URL += "#top"; r.Effect.Page.Visit++ }, false, true},
		"query":            {nil, func(r repeat) { r.Effect.Page.URL += "?x"; r.Effect.Page.Visit++ }, false, false},
		"reload":           {nil, func(r repeat) { r.Effect.Page.Document = "e"; r.Effect.Page.Visit++ }, false, false},
		"just in time":     {nil, func(r repeat) { r.now = r.now.Add(59 * time.Second) }, true, true},
		"late":             {nil, func(r repeat) { r.now = r.now.Add(time.Minute) }, true, false},
		"void":             {nil, func(r repeat) { r.publish(scopeOf("s", "first"), events.EffectWithdrawn{}) }, false, false},
		"request fragment": {post("POST", "https://a.test/p"), func(r repeat) { r.Effect.Request = post("POST", "https://a.test/p#x") }, true, true},
		"request URL":      {post("POST", "https://a.test/p"), func(r repeat) { r.Effect.Request = post("POST", "https://a.test/q") }, false, false},
		"request method":   {post("POST", "https://a.test/p"), func(r repeat) { r.Effect.Request = post("PUT", "https://a.test/p") }, false, false},
		"a use renews nothing": {nil, func(r repeat) {
			r.now = r.now.Add(40 * time.Second)
			r.publish(scopeOf("s", "between"), *r.PolicyDecided)
			r.settle(false)
			r.now = r.now.Add(40 * time.Second)
		}, true, false},
	} {
		for scope, covered := range map[events.ApprovalScope]bool{events.ActionOnly: false, events.UntilNavigation: c.visit, events.Timeboxed: c.timeBoxed} {
			w, d := newWorld(t), hold(scope)
			d.Effect.Request = c.request
			first, second := scopeOf("s", "first"), scopeOf("s", "second")
			w.publish(first, d)
			w.settle(false)
			w.answer(first, events.Approved, false)
			c.change(repeat{&d, w, &second})
			w.publish(second, d)
			steps := w.settle(false)
			granted := events.ApprovalResolved{Outcome: events.Approved, Channel: events.ChannelGrant, Grant: first.Approval}
			if _, asked := steps[0].Payload.(events.ApprovalRequested); len(steps) != 1 || asked == covered || (covered && steps[0].Payload != granted) {
				t.Errorf("%s, %s: got %+v, want covered = %v", name, scope, steps, covered)
			}
		}
	}
}

func TestLifeCycleProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, trust := newWorld(t), rapid.Bool().Draw(t, "trust")
		var (
			scopes    []events.Scope
			steps     []Step
			expires   = map[string]time.Time{}
			withdrawn = map[string]bool{} // approvals and sessions
			byPerson  = map[string]bool{}
			count     = map[string]int{}
		)
		pick := func(t *rapid.T) events.Scope {
			if len(scopes) == 0 {
				t.Skip()
			}
			return rapid.SampledFrom(scopes).Draw(t, "scope")
		}
		check := func(*rapid.T) {
			for _, step := range steps {
				id := step.Scope.Approval
				if count[id+string(step.Payload.Kind())]++; count[id+string(step.Payload.Kind())] > 1 {
					t.Fatalf("a second %s for %s", step.Payload.Kind(), id)
				}
				r, _ := step.Payload.(events.ApprovalResolved)
				if r.Channel == events.ChannelAskHuman && !trust {
					t.Fatal("an untrusted client's answer counted")
				}
				if r.Outcome == events.Approved {
					if withdrawn[id] || withdrawn[step.Scope.Session] || !w.now.Before(expires[id]) || (r.Grant != "" && !byPerson[r.Grant]) {
						t.Fatalf("wrongly approved: %+v", step)
					}
					byPerson[id] = r.Grant == ""
				}
			}
			steps = nil
		}
		t.Repeat(map[string]func(*rapid.T){
			"": check,
			"hold": func(t *rapid.T) {
				scope := scopeOf(fmt.Sprint("s", len(scopes)/5), fmt.Sprint("e", len(scopes)))
				scopes, expires[scope.Approval] = append(scopes, scope), w.now.Add(2*time.Minute)
				w.publish(scope, hold(rapid.SampledFrom([]events.ApprovalScope{events.ActionOnly, events.UntilNavigation, events.Timeboxed}).Draw(t, "terms")))
			},
			"settle":  func(*rapid.T) { steps = w.settle(trust) },
			"approve": func(t *rapid.T) { steps = w.answer(pick(t), events.Approved, trust) },
			"reject":  func(t *rapid.T) { steps = w.answer(pick(t), events.Rejected, trust) },
			"relay": func(t *rapid.T) {
				w.publish(pick(t), events.ApprovalRelayed{Approve: true, Channel: events.ChannelAskHuman})
			},
			"wait": func(t *rapid.T) { w.now = w.now.Add(time.Duration(rapid.IntRange(1, 200).Draw(t, "s")) * time.Second) },
			"withdraw": func(t *rapid.T) {
				scope := pick(t)
				withdrawn[scope.Approval] = true
				w.publish(scope, events.EffectWithdrawn{})
			},
			"lose": func(t *rapid.T) {
				scope := pick(t)
				withdrawn[scope.Session] = true
				w.publish(events.Scope{Session: scope.Session}, events.SessionLost{})
			},
			"copy": func(t *rapid.T) {
				recent := slices.DeleteFunc(slices.Clone(w.log), func(e events.Event) bool { return w.now.Sub(e.Time) > 10*time.Minute })
				if len(recent) == 0 {
					t.Skip()
				}
				before := encode([]any{w.state.Holds, w.state.Grants})
				w.append(rapid.SampledFrom(recent).Draw(t, "original"))
				if after := encode([]any{w.state.Holds, w.state.Grants}); after != before {
					t.Fatalf("a copy changed\n%s\nto\n%s", before, after)
				}
			},
			"restart": func(t *rapid.T) {
				saved := encode(w.state)
				w.state = NewState()
				if err := json.Unmarshal([]byte(saved), w.state); err != nil {
					t.Fatal(err)
				}
			},
		})

		w.now = w.now.Add(time.Hour)
		steps = w.settle(trust)
		check(t)
		if len(w.state.Holds) != 0 {
			t.Fatalf("never resolved: %s", encode(w.state.Holds))
		}
		replica := NewState()
		for _, e := range w.log {
			_ = replica.Apply(e)
		}
		if encode(replica) != encode(w.state) {
			t.Fatalf("from the log:\n%s\nfrom checkpoints:\n%s", encode(replica), encode(w.state))
		}
	})
}

func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func trusted(trust bool) []string {
	if trust {
		return []string{events.ChannelAskHuman}
	}
	return nil
}
