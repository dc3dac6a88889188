package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/hitl"
)

func cookbook(t *testing.T, name string) *rig.Home {
	t.Parallel()
	rules, err := os.ReadFile(filepath.Join("..", "examples", "policy", name+".json"))
	testkit.Must(t, err)
	return rig.NewHome(t).Policy(string(rules))
}

func TestABlockedWriteIsTheActionsResultButNotThePages(t *testing.T) {
	v := visitFrom(cookbook(t, "read-only"), `<button onclick="fetch('/save', {method: 'POST'})">Save</button><script>fetch('/seen', {method: 'DELETE'})</script>`)
	if !strings.Contains(v.opened.Text, "/seen (read-only)") {
		t.Errorf("the page loaded as %s", v.opened.Text)
	}
	v.Expect(v.Expect(v.On("click", "Save", nil), "status", "blocked"), "message", "^The click itself happened.*POST .*/save.*may only read")
	v.arrived("POST /save", 0)
	v.arrived("DELETE /seen", 0)
}

func TestRequestsSentAtOnceCannotOverrunASpendingLimit(t *testing.T) {
	v := visitFrom(cookbook(t, "spending-limit"), `<button onclick="for (let i = 0; i < 10; i++) fetch('/step', {method: 'POST', body: 'amount=150'})">Continue</button>`)
	v.Expect(v.On("click", "Continue", nil), "rule_id", "^session-limit$")
	v.arrived(payment, 6)
}

func TestATwoPersonRuleNeedsTwoOfItsApprovers(t *testing.T) {
	home := cookbook(t, "two-person").Env("APPROVAL_TRUST_CLIENT=true")
	operator := home.UseBus().As(bus.Operator)
	for _, name := range []string{"policy", "hitl", "audit", "browser"} {
		home.Serve(name)
	}
	v := visitFrom(home, `<form method=post action=/step><input type=hidden name=amount value=25000><button>Continue</button></form>`)
	id := v.Held(v.On("click", "Continue", nil))
	waiting, err := hitl.Find(t.Context(), operator, hitl.Waiting)
	testkit.Must(t, err)
	if v.Command("approvals", "approve", id).Run() == nil {
		t.Error("someone who is no approver could answer")
	}
	for range 2 {
		a, err := hitl.Decide(t.Context(), operator, waiting[0], hitl.Answer{Approve: true, Reviewer: "treasurer"})
		if testkit.Must(t, err); a.Missing != 1 {
			t.Fatalf("after one person's vote: %+v", a)
		}
	}
	if r := v.Call("ask_human", obj{"reason": "the client is trusted", "wait_ms": 300}); r.Fields["pending"] != true {
		t.Fatalf("got %s", r.Text)
	}
	v.arrived(payment, 0)
	a, err := hitl.Decide(t.Context(), operator, waiting[0], hitl.Answer{Approve: true, Reviewer: "director"})
	if testkit.Must(t, err); a.Reviewer != "treasurer, director" {
		t.Errorf("approved by %q", a.Reviewer)
	}
	v.OK(v.Ask().In("result"))
	v.arrived(payment, 1)
}

func TestRulesReloadAndHostsAreJudgedAgain(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy(`[]`), `<button onclick="fetch(origin.replace('127.0.0.1', 'localhost') + '/pixel', {mode: 'no-cors'})">Load</button>`)
	reload := func(rules, logged string) {
		before := strings.Count(v.Log(), logged)
		testkit.Must(t, os.Rename(v.Write("next.json", rules), filepath.Join(v.Dir, "policy.json")))
		testkit.Eventually(t, logged, func() bool { return strings.Count(v.Log(), logged) > before })
	}
	v.Click("Load")
	v.Click("Load")
	if connections := strings.Count(v.Run("audit", "tail", "-n", "1000"), "allow connect localhost"); connections != 1 {
		t.Errorf("the host was judged %d times", connections)
	}
	reload(`[{"id":"no","domain":"localhost","action":"block"}]`, "rules reloaded")
	reload(`[{"id":"broken"`, "keeping the old rules")
	if r := v.Click("Load"); !regexp.MustCompile(`"blocked_traffic":\["GET http://localhost:\d+/pixel \(no\)"\]`).MatchString(r.Text) {
		t.Errorf("got %s", r.Text)
	}
	v.arrived("GET /pixel", 2)

	reload(`[{"id":"new-host","on":["connection"],"domain":"localhost","action":"require_human_approval","scope":{"type":"action_only"}}]`, "rules reloaded")
	v.Run("approvals", "approve", v.Held(v.Expect(v.On("click", "Load", nil), "message", "a connection to localhost")))
	v.Click("Load") // joins the held call
	v.Click("Load")
	v.arrived("GET /pixel", 4)
}

func TestExplainAndBacktestReadTheLog(t *testing.T) {
	v := visit(t, `<button onclick="fetch('/step', {method: 'POST', body: 'amount=900'})">Continue</button>`)
	id := v.Held(v.On("click", "Continue", nil))
	for _, args := range [][]string{{"policy", "explain"}, {"policy", "explain", id}} {
		if out := v.Run(args...); !strings.Contains(out, `rule "hold-grave": matches`) || !strings.Contains(out, `rule "hold-write-after-flagged-page": its when is false`) {
			t.Errorf("%v says\n%s", args, out)
		}
	}
	if out := v.Run("policy", "backtest", v.Write("none.json", "[]"), "--json"); out != "" {
		t.Errorf("unchanged rules would change\n%s", out)
	}
	stricter := v.Write("stricter.json", `[{"id":"cap","on":["request"],"when":"amount > 500.0","action":"block"}]`)
	if out := v.Run("policy", "backtest", stricter); strings.Count(out, "\n") != 2 || !strings.Contains(out, "block by cap") {
		t.Errorf("stricter rules would change\n%s", out)
	}
}
