package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

const refusedAgent = "from a terminal of their own"

// strictHome has the default that the rig turns off.
func strictHome(t *testing.T) *rig.Home { return rig.NewHome(t, "APPROVAL_ALLOW_FROM_CLIENT=") }

// expenseOf has an agent open the expense page.
func expenseOf(a *rig.Agent) browsing {
	site := rig.NewSite(a.T, rig.Routes{"/": rig.HTML(expensePage)})
	if session := a.Open(site.URL).Str("session"); session != "" {
		a = a.In(session)
	}
	return browsing{Agent: a, site: site}
}

func TestAnAgentsShellCannotActAsAReviewer(t *testing.T) {
	t.Parallel()
	home := strictHome(t).Reviewers("finance")
	client := home.Client("exec dragon-head mcp", "")
	v := expenseOf(client.Agent)
	id := v.Held(v.submit())
	v.Call("ask_human", obj{"reason": "please", "wait_ms": 0})
	v.Call("ask_human", obj{"reason": "please", "takeover": true, "wait_ms": 0})

	// An orphan waits until its parent has gone.
	approve := "dragon-head approvals approve " + id
	orphan := func(start string) string {
		return start + ` sh -c "while kill -0 $$ 2>/dev/null; do sleep 0.02; done; exec ` + approve + `" &`
	}
	for _, command := range []string{
		approve, approve + " --for session --times 2", "dragon-head approvals reject " + id, "dragon-head approvals revoke " + id,
		"APPROVAL_ALLOW_FROM_CLIENT=true " + approve, "env -i $(env | grep ^DRAGON_HEAD_HOME) $(command -v dragon-head) approvals approve " + id,
		"setsid -w sh -c '" + approve + "; true'", orphan("nohup"), orphan("setsid"),
		"CONSOLE_ADDR=127.0.0.1:0 APPROVAL_ALLOW_FROM_CLIENT=true dragon-head console",
	} {
		if out := client.Shell(command); !strings.Contains(out, refusedAgent) || strings.Contains(out, "/signin") {
			t.Errorf("%s printed\n%s", command, out)
		}
	}
	hasAll(t, client.Shell("dragon-head approvals list; dragon-head audit tail"), id)

	address, link := home.Console()
	hasAll(t, client.Post(link, nil), refusedAgent)
	hasAll(t, client.Post(address+"/signin", url.Values{"token": {rig.Token("finance")}}), refusedAgent)
	// The server needs no file to know its own client.
	hasAll(t, client.Shell(`rm -r "$DRAGON_HEAD_HOME/clients"; `+approve), refusedAgent)
	v.arrived(expense, 0)

	finance := rig.SignIn(t, address, "finance")
	if finance.Await("/", id); !outlined(t, finance, id) {
		t.Error("a person gets no live picture")
	}
	home.Run("approvals", "approve", id)
	testkit.Eventually(t, "the expense arrives", func() bool { return v.site.Hits(expense) == 1 })
	hasNone(t, v.Transcript(), "dragon-head ", "approvals ", "/signin")
}

func TestTheClientIsFoundBehindItsWrappers(t *testing.T) {
	for name, server := range map[string]string{
		"shells":     `sh -c 'env dragon-head mcp; true'; true`,
		"a launcher": `timeout 600 dragon-head-mcp; true`,
		"a pipeline": `cat | dragon-head mcp | cat`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := strictHome(t).Client(server, "")
			onlyAPersonApproves(t, client)
		})
	}
}

func TestOneClientsShellCannotAnswerForAnother(t *testing.T) {
	t.Parallel()
	home := strictHome(t)
	slack := home.UseSlack(nil)
	first := home.Client("dragon-head mcp", "")
	other := expenseOf(first.Agent)
	slack.Await(other.Held(other.submit()), "Approve") // so the first server takes Slack's answers
	v := expenseOf(home.Client("dragon-head mcp", "").Agent)
	id := v.Held(v.submit())
	hasAll(t, first.Shell("dragon-head approvals approve "+id), refusedAgent)
	v.arrived(expense, 0)
	if status := slack.Press("U1", "approve", id); status != http.StatusOK {
		t.Fatalf("the press gave %d", status)
	}
	v.OK(v.Ask().In("result"))
	v.arrived(expense, 1)
}

func TestServeNeedsItsTokenAndKnowsALocalClient(t *testing.T) {
	t.Parallel()
	home := strictHome(t)
	server := home.Serve()
	for _, token := range []string{"", strings.Repeat("A", 52)} {
		response, err := (&http.Client{Transport: rig.Remote{Token: token}}).Post(server.URL, "application/json", strings.NewReader("{}"))
		testkit.Must(t, err)
		if _ = response.Body.Close(); response.StatusCode != http.StatusUnauthorized {
			t.Errorf("the token %q gave %d", token, response.StatusCode)
		}
	}
	printed := home.Run("init", "http")
	if !json.Valid([]byte(printed)) {
		t.Errorf("init printed\n%s", printed)
	}
	token := regexp.MustCompile(`Bearer (\w+)`).FindStringSubmatch(printed)[1]
	server.Stop()
	client := home.Client(home.Serve().URL, token)
	onlyAPersonApproves(t, client)
	hasNone(t, home.Log()+home.Run("audit", "export"), token)
}

// onlyAPersonApproves checks that a held write waits although the client's own shell approves it.
func onlyAPersonApproves(t *testing.T, client *rig.Client) {
	t.Helper()
	v := expenseOf(client.Agent)
	id := v.Held(v.submit())
	hasAll(t, client.Shell("dragon-head approvals approve "+id), refusedAgent)
	v.arrived(expense, 0)
	v.Run("approvals", "approve", id)
	v.OK(v.Ask().In("result"))
	v.arrived(expense, 1)
}
