package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// expensePage is held by the default rules. It runs whatever script the site's /script answers with.
const expensePage = `<title>Expense</title><form method=post action=/expenses><p>Total: <b id=total>$900.00</b></p>
	<input type=hidden name=amount value=900><label>Note <input name=note></label><button>Confirm expense</button></form>
	<script>if (!location.search) setTimeout(() => fetch('/script').then(r => r.text()).then(eval).then(() => fetch('/ran')), 1200)</script>`

const expense = "POST /expenses"

func (v browsing) submit() rig.Reply { return v.On("click", "Confirm expense", nil) }

// holdRule holds every button.
func holdRule(scope, more string) string {
	return `[{"id":"ask","role":"button","text_regex":"confirm","action":"require_human_approval","scope":` + scope + more + `}]`
}

func TestAHeldExpenseArrivesOnceAndOnlyAfterApproval(t *testing.T) {
	v := visit(t, expensePage)
	held := v.submit()
	id := v.Held(held)
	v.Expect(held, "rule_id", "^require-approval-financial-action$")
	v.Expect(held, "scope", "^action_only$")
	v.Expect(held, "next", "tell your user")
	v.Expect(v.submit(), "approval_id", id)
	v.Expect(v.Read(obj{}), "page", "Total")
	if r := v.Call("ask_human", obj{"reason": "I approve this myself", "wait_ms": 200}); r.Fields["approved"] != false || r.Fields["pending"] != true {
		t.Fatalf("the agent's own ask_human gave %s", r.Text)
	}
	if list := v.Run("approvals", "list"); !strings.Contains(list, id) || !strings.Contains(v.Run("approvals", "show", id), "I approve this myself") {
		t.Errorf("the reviewer's list is\n%s", list)
	}
	v.arrived(expense, 0)

	v.Run("approvals", "approve", id)
	answer := v.Ask()
	if v.Expect(answer.In("result"), "page", "Received"); answer.Fields["approved"] != true {
		t.Errorf("after approval: %s", answer.Text)
	}
	if r := v.OK(v.submit()); r.Fields["replayed"] != true {
		t.Errorf("the repeat gave %s", r.Text)
	}
	v.Fails(v.submit(), "not_found", "")
	v.arrived(expense, 1)

	// One trace runs from the call through the wait to the effect.
	traces := map[string]string{}
	for line := range strings.Lines(v.Run("audit", "export")) {
		var e struct{ Type, Traceparent, Effectid string }
		testkit.Must(t, json.Unmarshal([]byte(line), &e))
		if len(e.Traceparent) != 55 {
			t.Fatalf("no traceparent on %s", line)
		}
		if first, seen := traces[e.Effectid]; e.Effectid != "" && seen && first != e.Traceparent[3:35] {
			t.Errorf("%s is in another trace than its proposal", e.Type)
		}
		traces[e.Effectid] = e.Traceparent[3:35]
	}
}

func TestRepeatsRacingAnApprovalActOnce(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t), `<p>Total: $900</p><button onclick="fetch('/expenses', {method: 'POST'})">Confirm expense</button>`)
	id := v.Held(v.submit())
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for replayed := false; !replayed; {
				r, err := v.Try(t.Context(), "act", obj{"action": "click", "target": obj{"name": "Confirm expense"}})
				replayed = err != nil || r.Str("approval_id") != id
			}
		})
	}
	v.Run("approvals", "approve", id)
	wg.Wait()
	v.arrived(expense, 1)
}

func TestARejectedOrExpiredExpenseNeverArrives(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy(holdRule(`{"type":"action_only"}`, `,"expires_ms":4000`)), expensePage)
	v.Run("approvals", "reject", v.Held(v.submit()), "--note", "No receipt")
	answer := v.Ask()
	v.Expect(answer.In("result"), "status", "rejected")
	v.Expect(answer, "note", "No receipt")
	v.Expect(v.submit(), "status", "rejected")
	v.Expect(v.submit(), "message", "already rejected")

	v.OK(v.On("fill", "Note", "receipt attached"))
	id := v.Held(v.submit())
	if answer := v.Expect(v.Ask().In("result"), "status", "expired"); strings.Contains(answer.Text, `"approved":true`) {
		t.Errorf("got %s", answer.Text)
	}
	if v.Command("approvals", "approve", id).Run() == nil {
		t.Error("an expired request was approved")
	}
	v.arrived(expense, 0)
}

func TestAChangeWhileHeldVoidsTheApproval(t *testing.T) {
	for script, message := range map[string]string{
		`total.textContent = '$9,000.00'`:                    `amount changed from \$900.00 to \$9,000.00`,
		`document.forms[0].amount.value = 9000`:              `field "amount" changed from "900" to "9000"`,
		`document.forms[0].action = '/elsewhere'`:            `form now goes to`,
		`location.replace('/?again'); new Promise(() => {})`: `document has been replaced`,
	} {
		t.Run(message, func(t *testing.T) {
			release := make(chan struct{})
			v := visit(t, expensePage, rig.Routes{"/script": rig.Gated(release, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, script) })})
			id := v.Held(v.submit())
			close(release)
			testkit.Eventually(t, "the page has changed", func() bool { return v.site.Hits("GET /ran")+v.site.Hits("GET /") == 2 })
			v.cannotApprove(id)
			answer := v.Ask()
			v.Expect(answer.In("result"), "status", "void")
			if v.Expect(answer.In("result"), "message", message); answer.Fields["approved"] != false {
				t.Errorf("got %s", answer.Text)
			}
			v.arrived(expense, 0)
			v.arrived("POST /elsewhere", 0)
			hasAll(t, v.Run("approvals", "show", id), "Outcome      not sent: ")
		})
	}
}

func TestOtherInputWithdrawsAHoldAndReadingDoesNot(t *testing.T) {
	v := visit(t, expensePage)
	id := v.Held(v.submit())
	v.OK(v.Act(obj{"steps": []obj{{"action": "scroll"}, {"action": "hover", "target_id": 1}, {"action": "wait", "timeout_ms": 1}}}))
	v.Expect(v.submit(), "approval_id", id)
	if r := v.OK(v.On("fill", "Note", "changed my mind")); !strings.Contains(r.Text, id+" was withdrawn") {
		t.Errorf("got %s", r.Text)
	}
	testkit.Eventually(t, "the reviewer sees it withdrawn", func() bool { return strings.Contains(v.Run("approvals", "show", id), "withdrawn") })
	if v.Command("approvals", "approve", id).Run() == nil || v.Held(v.submit()) == id {
		t.Error("the withdrawn approval lives on")
	}
	v.arrived(expense, 0)
}

func TestScopesSayHowFarAnApprovalReaches(t *testing.T) {
	for scope, want := range map[string][2]string{
		`{"type":"action_only"}`:           {"requires_human_approval", "requires_human_approval"},
		`{"type":"until_navigation"}`:      {"ok", "requires_human_approval"},
		`{"type":"timeboxed","ms":600000}`: {"ok", "ok"},
		`{"type":"timeboxed","ms":1}`:      {"requires_human_approval", "requires_human_approval"},
	} {
		t.Run(scope, func(t *testing.T) {
			t.Parallel()
			v := visitFrom(rig.NewHome(t).Policy(holdRule(scope, "")), `<button onclick="n.textContent++">Confirm expense</button><p id=n>0</p><a href="#next">Next</a>`)
			v.Run("approvals", "approve", v.Held(v.submit()))
			v.Expect(v.submit(), "changes", "^~ 1$")
			v.Expect(v.submit(), "status", want[0])
			v.Click("Next")
			v.Expect(v.submit(), "status", want[1])
			v.OK(v.Act(obj{"action": "reload"}))
			v.Held(v.submit())
		})
	}
}

func TestAHeldNavigationFreezesThePageAndARefusalKeepsIt(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy(`[
		{"id":"admin","path_prefix":"/admin","action":"require_human_approval","scope":{"type":"action_only"}},
		{"id":"never","path_prefix":"/never","action":"block"}]`),
		`<p>Front</p><a href=/admin>Admin</a> <a href=/hop>Hop</a>`, rig.Routes{"/hop": http.RedirectHandler("/never", http.StatusFound).ServeHTTP})
	id := v.Held(v.On("click", "Admin", nil))
	if r := v.Expect(v.Read(obj{}), "page", "^Front"); r.Fields["frozen"] != true {
		t.Errorf("a read while held gave %s", r.Text)
	}
	v.Run("approvals", "reject", id)
	v.Expect(v.Ask().In("result"), "message", "^The click itself happened. A person rejected it")
	v.Expect(v.On("click", "Hop", nil), "rule_id", "^never$")
	v.Expect(v.Call("navigate", obj{"url": v.site.URL + "/hop"}), "rule_id", "^never$")
	v.Expect(v.Read(obj{}), "page", "^Front")
	v.arrived("GET /admin", 0)
	v.arrived("GET /never", 0)

	v.Run("approvals", "revoke", id) // or the rejection would answer again
	v.Run("approvals", "approve", v.Held(v.On("click", "Admin", nil)))
	v.Expect(v.Ask().In("result"), "page", "Received")
	v.Run("approvals", "approve", v.Held(v.Call("navigate", obj{"url": v.site.URL + "/admin/2"})))
	v.Expect(v.Ask().In("result"), "final_url", "/admin/2$")
	v.arrived("GET /admin", 1)
	v.arrived("GET /admin/2", 1)
}

func TestAClientThatGivesUpAndRetriesActsOnce(t *testing.T) {
	v := visit(t, expensePage)
	id := v.Held(v.submit())
	impatient, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := v.Try(impatient, "ask_human", obj{"reason": "waiting"}); err == nil {
		t.Fatal("ask_human did not wait")
	}
	testkit.Eventually(t, "the cancellation is in the log", func() bool { return strings.Contains(v.Run("audit", "export"), "call.cancelled") })
	v.Expect(v.submit(), "approval_id", id)
	v.Run("approvals", "approve", id)
	v.Expect(v.submit(), "page", "Received")
	v.arrived(expense, 1)
}

func TestACallIDActsOnce(t *testing.T) {
	v := visit(t, `<button onclick="n.textContent++">Add</button><p id=n>0</p>`)
	add := func(id string) rig.Reply { return v.Act(obj{"action": "click", "target_id": 1, "call_id": id}) }
	v.Expect(add("a"), "changes", "^~ 1$")
	v.Expect(add("b"), "changes", "^~ 2$")
	v.Expect(add("a"), "changes", "^~ 1$")
	v.Fails(v.Act(obj{"action": "reload", "call_id": "a"}), "call_id_reused", "")
	v.Expect(v.Read(obj{}), "page", "\n2$")
}

func TestATrustedClientsAskHumanApprovesAndTheLogSaysSo(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Config("[approval]\ntrust_client = true\n"), expensePage)
	v.Held(v.submit())
	v.Expect(v.Ask().In("result"), "page", "Received")
	v.arrived(expense, 1)
	if !strings.Contains(v.Run("audit", "export"), `"channel":"ask_human"`) {
		t.Error("the log does not name the channel")
	}
}

func TestATypedPasswordAndCardAreStoredNowhere(t *testing.T) {
	t.Parallel()
	const password, card = "tr0ub4dor-and-3", "4111111111111111"
	v := visitFrom(rig.NewHome(t, "DRAGON_HEAD_LOG=debug"), `<form action=/done oninput="document.title = echo.textContent = pw.value + ' ' + number.value">
		<p>Total: $900</p><input id=pw name=pw type=password aria-label=Password><input id=number name=n aria-label=Number><button>Confirm expense</button></form><p id=echo></p>`)
	v.OK(v.On("type", "Password", password))
	v.Expect(v.On("type", "Number", card), "changes", `\[SECRET_1\] \[CARD_1\]`)
	v.Call("get_state", obj{})
	id := v.Held(v.submit())
	lacks(t, "the reviewer's view", v.Run("approvals", "show", id), password)
	shown := v.Run("approvals", "show", id, "--json")
	v.Run("approvals", "approve", id)
	v.Expect(v.Ask().In("result"), "url", `pw=\[SECRET_1\]&n=\[CARD_1\]`)
	v.arrived("GET /done", 1)
	places := map[string]string{"results": v.Transcript(), "the request as JSON": shown, "the export": v.Run("audit", "export")}
	testkit.Must(t, v.Session.Close())
	places["stderr"] = v.Log()
	testkit.Must(t, filepath.WalkDir(v.Dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			data, readErr := os.ReadFile(path)
			places[path], err = string(data), readErr
		}
		return err
	}))
	stored := false
	for place, text := range places {
		if stored = stored || strings.HasSuffix(place, ".blk") && strings.Contains(text, "[CARD_1]"); strings.Contains(text, password) || strings.Contains(text, card) {
			t.Errorf("%s holds the password or the card", place)
		}
	}
	if !stored {
		t.Error("the search did not cover the stored events")
	}
}

func TestAnApprovalIsBoundToFieldsThatAreInNoForm(t *testing.T) {
	release := make(chan struct{})
	v := visit(t, `<div><label>To <input id=to value=Ann></label></div><div><p>Total: $900</p><button>Confirm expense</button></div>
		<script>setTimeout(() => fetch('/script').then(() => { to.value = 'Bob'; fetch('/ran') }), 1200)</script>`, rig.Routes{"/script": rig.Gated(release, rig.HTML(""))})
	id := v.Held(v.submit())
	if shown := v.Run("approvals", "show", id); !strings.Contains(shown, `"Ann"`) {
		t.Errorf("the reviewer sees\n%s", shown)
	}
	close(release)
	testkit.Eventually(t, "the field has changed", func() bool { return v.site.Hits("GET /ran") == 1 })
	v.cannotApprove(id)
	v.Expect(v.Ask().In("result"), "message", `not done.*from "Ann" to "Bob"`)
}

func TestHeldStepsResumeInTheirOwnTab(t *testing.T) {
	v := visit(t, `<a href=/other target=_blank>Other</a><p>Total: $900</p><button>Confirm expense</button><input aria-label=Note>`,
		rig.Routes{"/other": rig.HTML(`<input aria-label=Note oninput="fetch('/wrong')">`)})
	v.Click("Other")
	v.OK(v.Act(obj{"action": "switch_tab", "value": "1"}))
	id := v.Held(v.Act(obj{"steps": []obj{{"action": "click", "target": obj{"name": "Confirm expense"}}, {"action": "fill", "target": obj{"name": "Note"}, "value": "one"}}}))
	v.OK(v.Act(obj{"action": "switch_tab", "value": "2"}))
	v.Run("approvals", "approve", id)
	v.Expect(v.Ask().In("result"), "page", `(?s)Total.*Note =one`)
	v.arrived("GET /wrong", 0)
}
