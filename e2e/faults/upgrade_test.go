//go:build faults

package faults

import (
	"cmp"
	"encoding/json"
	"flag"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var previous = flag.String("previous", "", "the dragon-head of the release to upgrade from")

// upgradeOrder is that of docs/operations.md.
var upgradeOrder = []string{"audit", "policy", "browser", "hitl", "mcp-edge"}

func previousProgram(t *testing.T) string {
	if *previous == "" {
		t.Fatal("name the earlier release's program with -previous, as `make test-upgrade` does")
	}
	return *previous
}

func TestARollingUpgradeLosesNothing(t *testing.T) {
	home := newHome(t)
	today := home.Program
	home.Program = previousProgram(t)
	m := startTeam(home)
	home.Program = today
	steps := []fault{{name: "set NATS up again", strike: func(m *team) func() {
		m.setUpAgain()
		return func() {}
	}}}
	for _, service := range upgradeOrder {
		steps = append(steps, upgrade(service, 0), upgrade(service, 1))
	}
	h := m.survive(steps)
	if len(h.byKind[events.KindEffectEnded]) == 0 || strings.Contains(m.Log(), "Violation") {
		t.Error("today's services lack a permission")
	}
}

// setUpAgain does what the changelog asks, and gives the reviewer today's program.
func (m *team) setUpAgain() {
	if limit := m.awaitStream(bus.LogStream, "is there", func(*jetstream.StreamInfo) bool { return true }).Config.MaxConsumers; limit > 0 {
		m.T.Errorf("the earlier release has already set a limit of %d consumers", limit)
	}
	m.Run("setup", "keys", m.cluster.Keys)
	for i, node := range m.cluster.Nodes {
		testkit.Must(m.T, node.Signal(syscall.SIGHUP))
		testkit.Eventually(m.T, node.Name+" reloads", func() bool { return strings.Count(m.Log(), "Reloaded server configuration") > i })
	}
	m.Run("setup", "stream")
	m.awaitStream(bus.LogStream, "admits 100,000 consumers", func(info *jetstream.StreamInfo) bool { return info.Config.MaxConsumers == 100_000 })
	m.awaitStream(bus.AnswerStream, "has three copies", func(info *jetstream.StreamInfo) bool { return info.Config.Replicas == 3 })
	m.reviewer.Store(m.Clone())
}

// upgrade starts today's program before it stops the one that it replaces, as Kubernetes does.
func upgrade(service string, i int) fault {
	return fault{name: "upgrade " + service, strike: func(m *team) func() {
		old := m.replicas[service][i]
		m.replace(service, i)
		defer m.expectLoss(service, old)()
		old.Stop()
		return func() {}
	}}
}

// mixed is an agent of a deployment with the default rules, in which only some services have been upgraded.
type mixed struct {
	*rig.Agent
	site *rig.Site
}

func startMixed(t *testing.T, old ...string) mixed {
	t.Parallel()
	home := rig.NewHome(t, "MCP_HTTP_TOKENS=team:"+rig.Token("team"))
	home.UseBus()
	x := mixed{site: rig.NewSite(t, rig.Routes{"/": rig.HTML(`<form method=post action=/notes><button>Keep</button></form>`)})}
	var edge string
	for _, service := range services {
		process := home.Clone()
		if slices.Contains(old, service) {
			process.Program = previousProgram(t)
		}
		edge = cmp.Or(process.Serve(service).URL, edge)
	}
	x.Agent = home.Connect(rig.Remote{URL: edge, Token: rig.Token("team")})
	return x
}

func (x mixed) arrived(request string, n int) {
	x.T.Helper()
	if got := x.site.Hits(request); got != n {
		x.T.Fatalf("the site has had %s %d times, want %d", request, got, n)
	}
}

// holdWrite opens the site, and has a write held.
func (x mixed) holdWrite() (session *rig.Agent, approval string) {
	x.T.Helper()
	session = x.Begin(x.site.URL)
	approval = session.Held(session.On("click", "Keep", nil))
	x.arrived("POST /notes", 0)
	return session, approval
}

func (x mixed) approveWrite() {
	x.T.Helper()
	session, approval := x.holdWrite()
	x.Run("approvals", "approve", approval)
	session.OK(session.Ask().In("result"))
	x.arrived("POST /notes", 1)
}

func TestAnUpgradedPolicyHoldsTheWritesOfAnOldBrowser(t *testing.T) {
	startMixed(t, "browser", "hitl", "mcp-edge").approveWrite()
}

func TestAnUpgradedBrowserDoesNothingOnAnOldPolicysWord(t *testing.T) {
	x := startMixed(t, "policy")
	if r := x.Call("navigate", obj{"url": x.site.URL}); r.Str("code") != "policy_unavailable" {
		t.Errorf("the load gave %s", r.Text)
	}
	x.arrived("GET /", 0)
}

func TestAnUpgradedHITLApprovesNothingForAnOldBrowser(t *testing.T) {
	x := startMixed(t, "browser", "mcp-edge")
	_, approval := x.holdWrite()
	if out, _ := x.Command("approvals", "approve", approval).Output(); !strings.Contains(x.Log(), "run the same version of every service") {
		t.Errorf("the reviewer was told %s", out)
	}
	x.arrived("POST /notes", 0)
}

func TestAnUpgradedEdgeDoesNothingInALimitedSessionOfAnOldBrowser(t *testing.T) {
	x := startMixed(t, "browser")
	r := x.Call("session", obj{"op": "open", "mode": "read"})
	if r.Str("status") == "ok" {
		r = x.In(r.Str("session")).Call("navigate", obj{"url": x.site.URL})
	}
	x.Expect(r, "code", "^beyond_ceiling$")
	x.arrived("GET /", 0)
}

func TestAnOldAuditSealsAnUpgradedBrowsersNewEventsAsFaults(t *testing.T) {
	x := startMixed(t, "audit")
	x.approveWrite()
	var report struct{ Faults int }
	testkit.Eventually(t, "effect.ended is sealed as a fault, in a log that verifies", func() bool {
		out, err := x.Command("audit", "verify", "--json").Output()
		return err == nil && json.Unmarshal(out, &report) == nil && report.Faults > 0
	})
}
