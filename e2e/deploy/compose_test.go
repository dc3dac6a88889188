//go:build deploy

package deploy

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

type obj = rig.Obj

const (
	demoPassword = "correct-horse-battery"
	ownRules     = `[{"id": "our-expenses", "role": "button", "text_regex": "(?i)submit expense", "action": "require_human_approval", "scope": {"type": "action_only"}}]`
)

// TestCompose follows docs/deploy.md and docs/operations.md, with their commands.
func TestCompose(t *testing.T) {
	s := newStack(t)
	s.configure("config.toml", "[policy]\nfile = \"rules.json\"\n")
	s.configure("rules.json", ownRules)
	s.step("build", func(s stack) { s.compose("build") })
	s.step("start", func(s stack) { s.up("2") })
	s.step("containers are confined", containersAreConfined)
	s.step("each sees only its own keys", eachSeesOnlyItsOwnKeys)
	s.step("the browser reaches only NATS", theBrowserReachesOnlyNATS)

	agentToken, reviewerToken := s.tokens()
	s.step("a token opens only its own door", func(s stack) { s.refused(reviewerToken, agentToken) })
	s.step("both workers get sessions, in the sandbox", func(s stack) {
		defer s.spread(s.agent(agentToken), 2)()
		renderersAreSandboxed(s)
	})
	s.step("a held expense arrives once it is approved in the console", func(s stack) {
		s.tool(demoPassword, "operator", "secret", "set", "PASSWORD", "--origin", demoSite, "--caller", "agent")
		s.fileExpense(agentToken, s.inConsole(reviewerToken))
		contains(s.T, s.operator("audit", "tail", "--type", "approval"), "approved", "reviewer")
		if strings.Contains(s.operator("audit", "export"), demoPassword) {
			s.Error("the password is in the log")
		}
	})
	s.step("a third worker gets sessions too", func(s stack) {
		s.up("3")
		s.spread(s.agent(agentToken), 3)()
	})

	// Each later state of the log must extend this one.
	s.configure("kept.txt", s.operator("audit", "checkpoint"))
	s.configure("key.txt", s.operator("audit", "key"))
	continues := func(s stack) {
		contains(s.T, s.operator("audit", "verify", "--key", "key.txt", "--checkpoint", "kept.txt"), "An outside checkpoint confirms it")
	}
	s.step("new containers keep the log, the vault and the tokens", func(s stack) {
		s.compose("down")
		s.up("1")
		s.fileExpense(agentToken, func(id string) { s.operator("approvals", "approve", id) })
		continues(s)
	})
	s.step("a backup restores them", func(s stack) {
		s.compose("stop")
		keys, data := s.tool("", "tar", "-cz", "keys"), s.tool("", "tar", "-cz", "data")
		s.compose("--profile", "*", "down", "--volumes")
		s.tool(keys, "tar", "-xz")
		s.tool(data, "tar", "-xz")
		s.up("1")
		s.fileExpense(agentToken, s.inConsole(reviewerToken))
		continues(s)
	})
	s.step("keys and tokens can be replaced", func(s stack) {
		s.operator("vault", "rotate")
		s.tool("", "keys", "new-seal")
		s.tool("", "keys", "new-tokens")
		s.compose("restart", "mcp-edge", "hitl")
		s.up("1")
		s.refused(agentToken, reviewerToken)
		agentToken, reviewerToken = s.tokens()
		s.fileExpense(agentToken, s.inConsole(reviewerToken))
		continues(s)
		keys := strings.Fields(s.operator("audit", "key"))
		if len(keys) != 2 {
			s.Fatalf("the sealing keys are %v", keys)
		}
		contains(s.T, s.operator("audit", "checkpoint"), keys[1])
	})
	s.step("a service's key can be replaced", func(s stack) {
		s.compose("stop")
		s.tool("", "keys", "new-key", "policy")
		s.up("1")
		s.fileExpense(agentToken, s.inConsole(reviewerToken))
		continues(s)
	})
	s.step("a trimmed log verifies with its archive", func(s stack) {
		if said := s.tool("", "--no-deps", "-e", "AUDIT_RETAIN_BYTES=1", "setup", "trim"); strings.HasPrefix(said, "0 ") {
			s.Error(said)
		}
		continues(s)
	})
}

// refused checks that one token does not open the edge, and another does not open the console.
func (s stack) refused(atEdge, atConsole string) {
	client := http.Client{Transport: rig.Remote{Token: atEdge}}
	for url, body := range map[string]string{s.mcpURL(): "{}", s.consoleURL() + "/signin": "token=" + atConsole} {
		response, err := client.Post(url, "application/x-www-form-urlencoded", strings.NewReader(body))
		testkit.Must(s, err)
		testkit.Must(s, response.Body.Close())
		if response.StatusCode != http.StatusUnauthorized {
			s.Errorf("%s answers %s", url, response.Status)
		}
	}
}

// spread opens three sessions for each worker, checks that every worker got one, and returns what closes them.
func (s stack) spread(agent *rig.Agent, workers int) (closeAll func()) {
	sessions := map[string]*rig.Agent{}
	for range 3 * workers {
		session := agent.Begin(demoSite)
		sessions[session.Handle] = session
	}
	load := map[string]int{}
	for line := range strings.Lines(s.operator("audit", "export")) {
		var e struct {
			Type, Subject string
			Data          struct{ Worker string }
		}
		testkit.Must(s, json.Unmarshal([]byte(line), &e))
		if strings.Contains(e.Type, "session.opened") && sessions[strings.Split(e.Subject, ".")[3]] != nil {
			load[e.Data.Worker]++
		}
	}
	if s.Logf("sessions by worker: %v", load); len(load) != workers {
		s.Errorf("not all %d workers got a session", workers)
	}
	return func() {
		for _, session := range sessions {
			session.OK(session.Call("session", obj{"op": "close"}))
		}
	}
}

func (s stack) inConsole(token string) func(id string) {
	return func(id string) {
		reviewer := rig.SignInWith(s, s.consoleURL(), token)
		contains(s.T, reviewer.Await("/", id), "Submit expense", "our-expenses")
		if status, page := reviewer.Post("/approvals/"+id, "answer", "approve"); status != http.StatusOK {
			s.Fatalf("approving gives %d:\n%s", status, page)
		}
	}
}

// fileExpense signs in with the vault's password, and has the expense held by the mounted rule, approved, and sealed in the log.
func (s stack) fileExpense(token string, approve func(id string)) {
	const arrival = "Expenses that have reached the site"
	arrived := func() int { return strings.Count(s.compose("logs", "demo"), arrival) }
	before := arrived()
	agent := s.agent(token).Begin(demoSite)
	agent.OK(agent.On("fill", "Email", "demo.user@example.com"))
	agent.OK(agent.On("fill", "Password", "{{secret.PASSWORD}}"))
	agent.Click("Sign in")
	id := agent.Held(agent.On("click", "Submit expense", nil))
	contains(s.T, s.operator("approvals", "list"), id[:12], "our-expenses")
	if arrived() != before {
		s.Fatal("the expense arrived before it was approved")
	}
	approve(id)
	contains(s.T, agent.OK(agent.Ask().In("result")).Text, "Expense submitted")
	agent.OK(agent.Call("session", obj{"op": "close"}))
	testkit.Eventually(s, "the whole log is sealed", func() bool { return strings.Contains(s.operator("audit", "verify"), " 0 later ones") })
	if got := arrived(); got != before+1 {
		s.Fatalf("%d expenses arrived", got-before)
	}
}
