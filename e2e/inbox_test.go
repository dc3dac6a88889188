package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// storedNowhere ends the test if a file under some folders has one of the values, or if none has a text that is known to be stored.
func storedNowhere(t *testing.T, folders []string, stored string, values ...string) {
	t.Helper()
	found := false
	for _, folder := range folders {
		testkit.Must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return nil //nolint:nilerr // a running server removes files
			}
			data, _ := os.ReadFile(path) // likewise
			found = found || bytes.Contains(data, []byte(stored))
			for _, value := range values {
				if bytes.Contains(data, []byte(value)) {
					t.Errorf("%s has %q", path, value)
				}
			}
			return nil
		}))
	}
	if !found {
		t.Errorf("no file has %q, so the search missed the log", stored)
	}
}

const (
	payeeForm = `<title>Transfer</title><form method=post action=/transfer><label>Payee <input name=payee value=old.payee@example.com></label>
		<label>Amount <input name=amount></label> <label>PIN <input type=password name=pin></label>
		<input type=hidden id=terms name=terms><button>Send</button></form>
		<script>terms.value = 'Dear bank, '.repeat(60) + 'please close'.toUpperCase()</script>`
	newPayee, transferPIN = "new.payee@example.com", "correct-horse-9"
)

var realValues = []string{"old.payee@example.com", newPayee, "PLEASE CLOSE"}

func holdTransfer(a *rig.Agent, site *rig.Site, amount string) string {
	a.T.Helper()
	a.Open(site.URL + "/")
	a.OK(a.On("fill", "Payee", newPayee))
	a.OK(a.On("fill", "Amount", amount))
	a.OK(a.On("fill", "PIN", transferPIN))
	return a.Held(a.On("click", "Send", nil))
}

func TestRealValuesAreInNoFileOfALaptop(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Policy(holdSaves)
	site, agent := rig.NewSite(t, rig.Routes{"/": rig.HTML(payeeForm)}), home.Agent()
	id := holdTransfer(agent, site, "900")
	hasAll(t, home.Run("approvals", "show", id), realValues...)
	home.Run("approvals", "approve", id)
	agent.OK(agent.Ask().In("result"))
	lacks(t, "what outlasts the request", home.Run("approvals", "show", id)+home.Log()+agent.Transcript(), realValues...)
	testkit.Must(t, agent.Session.Close())
	storedNowhere(t, []string{home.Dir, home.Tmp}, `"label":"Payee"`, append(realValues, transferPIN)...)
}

func TestATeamDecidesOnRealValues(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Reviewers("finance", "security", "intern").Policy(`[{"id":"transfers","on":["request"],"when":"request.path == '/transfer'",
		"action":"require_human_approval","scope":{"type":"action_only"},"reason":"Transfers need two people","approvers":["finance","security"],"quorum":2}]`)
	team := home.UseTeam()
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(payeeForm)})
	agent, other := home.Agent(), home.Agent()
	first, second := holdTransfer(agent, site, "1234.5"), holdTransfer(other, site, "20")
	card := "#a-" + first

	finance, intern := team.Person("finance"), rig.SignIn(t, team.URL, "intern")
	finance.Sees(card+" header", `Pay 1,234.50 to "new.payee@example.com" on 127.0.0.1 with "Send"`, "Held because: Transfers need two people")
	finance.Sees(card+" .changed", "old.payee@example.com", newPayee, "A secret")
	finance.Sees(card, "PLEASE CLOSE", site.URL+"/transfer")
	lacks(t, "the inbox", rig.Get(finance, chromedp.Evaluate[string]("document.body.innerHTML")), transferPIN)
	for range 2 { // each replica
		lacks(t, "another reviewer's page", intern.Await("/approvals/"+first, "[EMAIL_2]"), realValues...)
	}

	// After an answer, Approve on the next request is three Tabs away.
	finance.Click("#n-" + first)
	finance.Type("Called the payee\t\t\r")
	finance.Until(fmt.Sprintf(`document.activeElement.id == "d-%s"`, second))
	finance.Type("\t\t\t")
	finance.Until(fmt.Sprintf(`document.activeElement.id == "yes-%s"`, second))
	hasAll(t, home.Run("approvals", "show", first), `finance through console: "Called the payee"`)

	// On a phone, the changes are on the first screen.
	finance.Click(".bar button")
	finance.Do(chromedp.EmulateViewport(390, 844))
	security := finance
	security.Sees("h1", "Sign in")
	security.Click("input[name=token]")
	security.Type(rig.Token("security") + "\r")
	security.Sees(card+" .vote", "finance", "Called the payee")
	security.Until(`document.querySelector(".changed").getBoundingClientRect().bottom + scrollY < innerHeight && document.documentElement.scrollWidth <= innerWidth`)
	security.Click("#yes-" + first)
	agent.OK(agent.Ask().In("result"))
	hasAll(t, strings.Join(site.Bodies("POST /transfer"), ""), "new.payee%40example.com")

	security.Click("#no-" + second)
	other.Expect(other.Ask().In("result"), "status", "rejected")
	intern.Await("/grants", second)
	if status, body := intern.Post("/grants/" + second); status != http.StatusConflict || !strings.Contains(body, "lets only these revoke") {
		t.Errorf("one who may not answer revoked a rejection: %d %s", status, body)
	}
	hasAll(t, refusal(home, "approvals", "revoke", second), "lets only these revoke")
	approver := rig.SignIn(t, team.URL, "finance")
	if status, body := approver.Post("/grants/" + second); status >= http.StatusBadRequest {
		t.Errorf("an approver could not revoke it: %d %s", status, body)
	}

	// A request whose server has died cannot be approved, long before its session is declared lost.
	third := holdTransfer(other, site, "20")
	security.Sees("#a-"+third, newPayee)
	testkit.Must(t, team.Browser.Kill())
	team.Browser.Stop()
	if status, body := approver.Post("/approvals/"+third, "answer", "approve"); status != http.StatusConflict {
		t.Errorf("it took the approval: %d %s", status, body)
	}
	security.Until(fmt.Sprintf(`!document.getElementById("yes-%s")`, third))
	lacks(t, "the request", home.Run("approvals", "show", third), "Vote")

	lacks(t, "stderr or a result", home.Log()+agent.Transcript(), realValues...)
	storedNowhere(t, []string{home.Dir, filepath.Dir(team.Bus.KeysDir)}, `"label":"Payee"`, append(realValues, transferPIN)...)
}

func TestAnAgentsShellSeesOnlyMaskedValues(t *testing.T) {
	t.Parallel()
	home := strictHome(t).Policy(holdSaves)
	client := home.Client("exec dragon-head mcp", "")
	id := holdTransfer(client.Agent, rig.NewSite(t, rig.Routes{"/": rig.HTML(payeeForm)}), "900")
	hasAll(t, home.Run("approvals", "show", id), realValues...)
	for _, before := range []string{"", `rm -r "$DRAGON_HEAD_HOME/clients"; `} { // the server refuses it too
		shown := client.Shell(before + "dragon-head approvals show " + id + "; dragon-head approvals list")
		hasAll(t, shown, `Payee: "[EMAIL_1]" → "[EMAIL_2]"`, "Values are masked")
		lacks(t, "what the agent's shell sees", shown, realValues...)
	}
}
