package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// The button's name, and a field's, would end a string in CEL, JSON and HTML if they were not escaped.
const (
	saveButton = `Keep" || true || '\ <b>`
	wikiPage   = `<form method=post action=/pages/7><label>Title <input name=title value=Home></label><label>Text <input name='te"xt\' value=Hello></label>
		<button>Keep" || true || '\ &lt;b&gt;</button></form>
		<button onclick="fetch('/star', {method: 'POST'})">Star</button> <button onclick="fetch('/pages/7', {method: 'DELETE'})">Drop</button>`
	saved = "POST /pages/7"
)

// save loads the wiki afresh, changes one field and submits it.
func (v browsing) save(field string) rig.Reply {
	v.T.Helper()
	v.Open(v.site.URL + "/")
	v.OK(v.On("fill", field, fmt.Sprint("edit ", v.site.Total())))
	return v.On("click", saveButton, nil)
}

// from is another server's agent on the same site.
func (v browsing) from(home *rig.Home) browsing {
	other := browsing{site: v.site, Agent: home.Agent()}
	other.Open(v.site.URL + "/")
	return other
}

func says(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestAStandingAnswerIsSharedByServersAndOutlastsThem(t *testing.T) {
	v := visit(t, wikiPage)
	other := v.from(v.Home)
	id := v.Held(v.save("Text"))
	says(t, v.Run("approvals", "show", id), "Class        change", `Changed      Text: `, "Sent after   click button", "For always   this and every change", "`--for site`")
	says(t, v.Run("approvals", "approve", id, "--for", "always"), "It covers this and every change")
	v.OK(v.Ask().In("result"))
	other.OK(other.save("Text"))
	other.Held(other.save("Title"))
	v.arrived(saved, 2)
	says(t, v.Run("audit", "tail", "-n", "1000"), id+": approved for always by", "approved by the grant of "+id)

	star := v.Held(v.from(v.Home).On("click", "Star", nil))
	v.Run("approvals", "approve", star, "--for", "always")
	v.Run("approvals", "revoke", star)
	says(t, v.Run("audit", "tail", "-n", "1000"), "revoked the answer to "+star)
	other.Open(v.site.URL + "/")
	other.Held(other.On("click", "Star", nil))
	v.Run("audit", "verify")
}

func TestAStandingAnswerIsListedAndRevokedWhileNoServerRuns(t *testing.T) {
	v := visit(t, wikiPage)
	id := v.Held(v.save("Text"))
	v.Run("approvals", "approve", id, "--for", "site")
	v.OK(v.Ask().In("result"))
	testkit.Must(t, v.Session.Close())
	says(t, v.Run("approvals", "grants"), id, "every change on "+v.site.URL, "someone revokes it")

	v = v.from(v.Home)
	v.Click("Star")
	v.Held(v.On("click", "Drop", nil))
	testkit.Must(t, v.Session.Close())
	v.Run("approvals", "revoke", id[:6])
	if left := v.Run("approvals", "grants", "--json"); left != "" {
		t.Errorf("these stand:\n%s", left)
	}
	v = v.from(v.Home)
	v.Held(v.On("click", "Star", nil))
}

func TestAGraveWriteIsApprovedAtMostForACount(t *testing.T) {
	var page string
	for n := 1; n <= 4; n++ {
		page += fmt.Sprintf(`<button onclick="fetch('/pages/%d', {method: 'DELETE'})">Drop %[1]d</button>`, n)
	}
	v := visit(t, page)
	id := v.Held(v.On("click", "Drop 1", nil))
	for _, choice := range []string{"always", "site", "session"} {
		var stderr bytes.Buffer
		cmd := v.Command("approvals", "approve", id, "--for", choice)
		cmd.Stderr = &stderr
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("--for %s gave %v", choice, err)
		}
		says(t, stderr.String(), "this is grave", "still open")
	}
	v.Run("approvals", "approve", id, "--for", "session", "--times", "2")
	v.OK(v.Ask().In("result"))
	says(t, v.Run("approvals", "grants"), "2 more have passed")
	v.Click("Drop 2")
	v.Click("Drop 3")
	v.Held(v.On("click", "Drop 4", nil))
	v.arrived("DELETE /pages/3", 1)
	v.arrived("DELETE /pages/4", 0)
}

func TestLearnedRulesAllowWhatTheAnswersCover(t *testing.T) {
	v := visit(t, wikiPage)
	dev := browsing{Agent: v.Agent, site: rig.NewSite(t, rig.Routes{"/": rig.HTML(wikiPage)})}
	says(t, v.Run("policy", "check", v.Write("none.json", v.Run("policy", "learn"))), " rules")
	for choice, on := range map[string]browsing{"always": v, "site": dev} {
		v.Run("approvals", "approve", v.Held(on.save("Text")), "--for", choice)
		v.OK(v.Ask().In("result"))
	}
	learned := v.Run("policy", "learn")
	says(t, learned, "approved POST "+v.site.URL+"/pages/7 by ", "approved every change on "+dev.site.URL)

	team := rig.NewHome(t)
	file := team.Write("learned.json", learned)
	says(t, team.Run("policy", "check", file), "2 rules")
	team.Env("POLICY_FILE=" + file)
	for _, wiki := range []browsing{v, v.from(team)} { // by the answers, and by the rules alone
		wiki.OK(wiki.save("Text"))
		wiki.Held(wiki.save("Title"))
		wiki.Held(wiki.On("click", "Star", nil))
		wiki.Held(wiki.On("click", "Drop", nil))
		wiki.site = dev.site
		wiki.OK(wiki.save("Title"))
		wiki.Open(dev.site.URL + "/")
		wiki.Click("Star")
		wiki.Held(wiki.On("click", "Drop", nil))
	}
	for _, on := range []browsing{v, dev} {
		on.arrived(saved, 3)
		on.arrived("DELETE /pages/7", 0)
	}
}

const transferForm = `<form method=post action=/transfer><label>Account <input name=iban></label><input type=hidden name=amount value=900><button>Go on</button></form>`

func TestARejectedTransferIsKnownByItsRealAccount(t *testing.T) {
	const wrong, corrected, own = "DE89370400440532013000", "GB82WEST12345698765432", "FR1420041010050500013M02606"
	v := visit(t, transferForm, rig.Routes{"/own": rig.HTML("<p>Your account: " + own + "</p>" + transferForm)})
	transfer := func(path, account string) rig.Reply {
		v.OK(v.Call("session", obj{"op": "close"}))
		v.Open(v.site.URL + path)
		v.OK(v.On("fill", "Account", account))
		return v.On("click", "Go on", nil)
	}
	first := v.Held(transfer("/", wrong))
	says(t, v.Run("approvals", "show", first, "--json"), "[IBAN_1]")
	v.Run("approvals", "reject", first, "--note", "wrong account")
	says(t, transfer("/own", wrong).Text, "wrong account")
	says(t, v.Run("audit", "export"), "[IBAN_2]")
	held := transfer("/", corrected)
	says(t, v.Run("approvals", "show", v.Held(held), "--json"), "[IBAN_1]")
	v.arrived("POST /transfer", 0)
	v.approve(held)
	if got := v.site.Bodies("POST /transfer"); len(got) != 1 || !strings.Contains(got[0], corrected) {
		t.Errorf("the bank has had %q", got)
	}
}

// The file is a decision as it was logged before writes had classes and fields had digests.
func TestARejectionOfATransferWithNoDigestsStillRefuses(t *testing.T) {
	c := startCluster(t, transferForm)
	var old events.PolicyDecided
	testkit.Must(t, json.Unmarshal([]byte(readFile(t, "testdata/decision-before-digests.json")), &old))
	history := c.history()
	opened := history[slices.IndexFunc(history, func(e events.Event) bool { return e.Kind == events.KindSessionRequested })]
	scope := events.Scope{Session: events.NewID(), Caller: opened.Caller, Effect: events.NewID()}
	_, err := c.bus.As(events.Policy).Publish(t.Context(), scope, old)
	testkit.Must(t, err)
	id := events.ApprovalID(scope.Effect)
	testkit.Eventually(t, "it waits", func() bool { return strings.Contains(c.Run("approvals", "list"), id) })
	c.Run("approvals", "reject", id, "--note", "wrong account")

	c.OK(c.On("fill", "Account", "DE89370400440532013000"))
	c.Expect(c.On("click", "Go on", nil), "note", "^wrong account$")
	c.arrived("POST /transfer", 0)
}

func TestARejectedTransferIsKnownByTheAccountThatItsPageShows(t *testing.T) {
	const wrong, corrected = "DE89370400440532013000", "GB82WEST12345698765432"
	var account atomic.Value
	v := visit(t, "<p>Bank</p>", rig.Routes{"/review": func(w http.ResponseWriter, r *http.Request) {
		rig.HTML(fmt.Sprintf(`<form method=post action=/transfer><p>To %s</p><p>Total: $900</p><button>Transfer</button></form>`, account.Load()))(w, r)
	}})
	transfer := func(to string) rig.Reply {
		account.Store(to)
		v.OK(v.Call("session", obj{"op": "close"}))
		v.Open(v.site.URL + "/review")
		return v.On("click", "Transfer", nil)
	}
	v.Run("approvals", "reject", v.Held(transfer(wrong)), "--note", "wrong account")
	says(t, transfer(wrong).Text, "wrong account")
	held := transfer(corrected)
	v.arrived("POST /transfer", 0)
	v.approve(held)
	v.arrived("POST /transfer", 1)
}

func TestAStandingAnswerOutlastsTheTrimmingOfItsLog(t *testing.T) {
	v := visit(t, wikiPage)
	held := v.save("Text")
	v.approve(held, "--for", "always")
	testkit.Must(t, v.Session.Close())
	listed := v.Run("audit", "changes", "--json")
	v.Agent = v.Env("AUDIT_RETAIN_BYTES=1").Agent()
	testkit.Eventually(t, "the log is trimmed", func() bool { return trimmed(v.Home, "approval.resolved") })
	testkit.Must(t, v.Session.Close())

	if now := v.Run("audit", "changes", "--json"); now != listed || !strings.Contains(now, v.Held(held)) {
		t.Errorf("the changes are\n%s\nand were\n%s", now, listed)
	}

	v = v.from(v.Home)
	says(t, v.Run("approvals", "grants"), v.Held(held))
	v.OK(v.save("Text"))
	v.arrived(saved, 2)
}

func TestTheConsoleOffersTheChoicesAndRevokesWithNoServer(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Reviewers("editor")
	address, _ := home.Console()
	editor, v := rig.SignIn(t, address, "editor"), visitFrom(home, wikiPage)
	id := v.Held(v.On("click", "Drop", nil))
	if card := editor.Await("/", id); strings.Contains(card, `value="always"`) || !strings.Contains(card, "the next 20 deletions") {
		t.Errorf("a grave write's card is\n%s", card)
	}
	if status, _ := editor.Post("/approvals/"+id, "answer", "approve", "for", "always"); status != http.StatusConflict {
		t.Errorf("always for a grave write gave %d", status)
	}

	id = v.Held(v.save("Text"))
	says(t, editor.Await("/", id), `value="once" checked`, `value="site"`, "Change &#34;Text&#34;", "&lt;b&gt;")
	editor.Post("/approvals/"+id, "answer", "approve", "for", "always")
	v.OK(v.Ask().In("result"))
	v.OK(v.save("Text"))
	testkit.Must(t, v.Session.Close())
	editor.Await("/sessions", "No session")
	says(t, editor.Await("/grants", id), "for always by editor")
	editor.Post("/grants/" + id)
	editor.Await("/grants", "None stands")
}

func TestSlackOffersTheChoicesAndHearsNothingOfAQuietHold(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	slack := home.UseSlack(nil)
	v := visitFrom(home, wikiPage+`<input aria-label=Draft oninput="fetch('/autosave', {method: 'PUT', body: 'text=' + this.value})">`)
	says(t, v.OK(v.On("fill", "Draft", "hello")).Text, "unsent")
	v.Open(v.site.URL + "/")
	id := v.Held(v.On("click", "Drop", nil))
	if blocks := slack.Await(id, "approve_next"); strings.Contains(blocks, "approve_always") || slack.Press("U1", "approve_always", id) != http.StatusConflict {
		t.Errorf("always goes for a grave write:\n%s", blocks)
	}
	id = v.Held(v.save("Text"))
	says(t, slack.Await(id, "approve_always"), "For always: this and every change", "Class: change")
	if status := slack.Press("U1", "approve_always", id); status != http.StatusOK {
		t.Fatalf("got %d", status)
	}
	slack.Await(id, "It covers this and every change")
	v.OK(v.Ask().In("result"))
	v.OK(v.save("Text"))
	if told := slack.Messages("/autosave"); len(told) > 0 {
		t.Errorf("Slack was told %q", told)
	}
}

func TestTheClientsFormRejectsRemembersAndComesUpForAQuietHold(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{formsAsRequests, formsAsResults} {
		t.Run(protocol, func(t *testing.T) {
			v := attend(rig.NewHome(t), protocol, mcp.ClientOptions{})
			v.site = rig.NewSite(t, rig.Routes{"/": rig.HTML(wikiPage + `<input aria-label=Draft oninput="fetch('/autosave', {method: 'PUT', body: 'text=' + this.value})">`)})
			v.Open(v.site.URL + "/")
			id := v.Held(v.On("click", "Drop", nil))
			p, done := v.ask(40000)
			p.reply <- chosen("accept", "reject")
			receive(v, "the result", done)
			v.endedAs(id, "rejected", "elicitation")
			v.arrived("DELETE /pages/7", 0)

			says(t, v.OK(v.On("fill", "Draft", "hello")).Text, "unsent")
			p, done = v.ask(40000)
			says(t, p.message, "/autosave", "- For always: `this and every change")
			p.reply <- chosen("accept", "approve always")
			if r := receive(v, "the result", done); r.Fields["approved"] != true {
				t.Fatalf("got %s", r.Text)
			}
			v.OK(v.On("fill", "Draft", "hello again"))
			testkit.Eventually(t, "both drafts arrive", func() bool { return v.site.Hits("PUT /autosave") == 2 })

			for _, c := range []struct{ option, choice, field string }{
				{"approve", "", "Text"}, {"approve for this session", "session", "Text"}, {"approve for this site", "site", "Title"},
			} {
				id := v.Held(v.save(c.field))
				p, done = v.ask(40000)
				p.reply <- chosen("accept", c.option)
				receive(v, "the result", done)
				if got := jsonLines[struct{ Status, For string }](t, v.Run("approvals", "show", id, "--json"))[0]; got.Status != "approved" || got.For != c.choice {
					t.Errorf("%q gave %+v", c.option, got)
				}
				if c.choice != "" {
					v.OK(v.save(c.field))
				}
			}
			v.arrived(saved, 5)
		})
	}
}
