package e2e

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	billingToken = "billing-0123456789abcdef0123"
	supportToken = "support-0123456789abcdef0123"
	callerTokens = "MCP_HTTP_TOKENS=billing:" + billingToken + ",support:" + supportToken
)

// withTLS has the home's edge serve HTTPS, and returns a transport that trusts it.
func withTLS(home *rig.Home) http.RoundTripper {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	testkit.Must(home.T, err)
	write := func(kind string, der []byte) string {
		return home.Write(kind+".pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	home.Env("MCP_HTTP_TLS_CERT="+write("CERTIFICATE", lender.Certificate().Raw), "MCP_HTTP_TLS_KEY="+write("PRIVATE KEY", key))
	return lender.Client().Transport
}

func TestOverHTTPEachCallerHasOnlyWhatIsItsOwn(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, callerTokens, "APPROVAL_TRUST_CLIENT=true").Policy(`[
		{"id": "billing-only", "on": ["action"], "when": "session.caller != 'billing'", "action": "block"},
		{"id": "ask", "text_regex": "confirm", "action": "require_human_approval", "scope": {"type": "action_only"}}]`)
	trusting := withTLS(home)
	server := home.Serve()
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(staysOnPage)})
	billing := home.Connect(rig.Remote{URL: server.URL, Token: billingToken, Transport: trusting, Protocol: formsAsResults})
	support := home.Connect(rig.Remote{URL: server.URL, Token: supportToken, Transport: trusting, Protocol: "2025-06-18"})

	billing.Fails(billing.Read(obj{}), "session_required", "navigate")
	v := browsing{Agent: billing.Begin(site.URL), site: site}
	other := support.Begin(site.URL)
	other.Expect(other.On("click", "Look", nil), "rule_id", "billing-only")
	v.Click("Look")
	v.Expect(v.Call("get_visual", obj{"save_as": "bill.png"}).In("artifact"), "name", "bill.png")
	id := v.Held(v.submit())

	intruder := support.In(v.Handle)
	missing := support.In("nosuchsession").Read(obj{})
	for _, r := range []rig.Reply{intruder.Read(obj{}), intruder.Ask(), intruder.Call("session", obj{"op": "close"}), support.In("*").Read(obj{})} {
		if intruder.Fails(r, "session_not_found", ""); r.Text != missing.Text {
			t.Errorf("another's session gives %s, and none gives %s", r.Text, missing.Text)
		}
	}
	other.Ask() // it would approve, were the request its own
	if list := support.Call("session", obj{"op": "list"}).List("sessions"); len(list) != 1 || list[0]["session"] != other.Handle {
		t.Errorf("support's sessions are %v", list)
	}
	files, err := billing.Session.ListResources(t.Context(), nil)
	if testkit.Must(t, err); len(files.Resources) != 1 {
		t.Fatalf("billing has the artifacts %v", files.Resources)
	}
	if _, err := support.Session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: files.Resources[0].URI}); err == nil {
		t.Error("support read billing's artifact")
	}
	if report := support.Call("get_usage_report", obj{}); report.Fields["visual_captures"] != 0.0 || report.Fields["actions_executed"] != 1.0 {
		t.Errorf("support's usage is %s", report.Text)
	}
	v.arrived(expense, 0)
	home.Run("approvals", "approve", id)
	v.OK(v.Ask().In("result"))
	v.arrived(expense, 1)

	server.Stop()
	home.Run("audit", "verify")
	owners, seen := map[string]string{v.Handle: "billing", other.Handle: "support"}, 0
	for line := range strings.Lines(home.Run("audit", "export")) {
		var e struct{ Subject, Caller string }
		if testkit.Must(t, json.Unmarshal([]byte(line), &e)); e.Subject != "" && !strings.HasSuffix(e.Subject, "._") {
			if seen++; e.Caller != owners[strings.Split(e.Subject, ".")[3]] {
				t.Errorf("an event has the wrong caller: %.400s", line)
			}
		}
	}
	if seen < 30 {
		t.Errorf("only %d events belong to a session", seen)
	}
}

// team is the services as processes, with two edges behind a proxy that alternates.
type team struct {
	*rig.Home
	bus      *testkit.Bus
	worker   rig.Service
	edges    []rig.Service
	balancer *rig.Balancer
	site     *rig.Site
}

func startTeam(t *testing.T, routes rig.Routes, env ...string) team {
	t.Parallel()
	m := team{Home: rig.NewHome(t, append(env, callerTokens)...), site: rig.NewSite(t, routes)}
	m.bus = m.UseBus()
	m.Serve("policy", "hitl", "audit")
	m.worker, m.edges = m.Serve("browser"), []rig.Service{m.Serve("mcp-edge"), m.Serve("mcp-edge")}
	m.balancer = rig.NewBalancer(t, m.edges...)
	return m
}

func (m team) agent(token, protocol string) *rig.Agent {
	return m.Connect(rig.Remote{URL: m.balancer.URL, Token: token, Protocol: protocol})
}

// together makes the same call n times at once.
func together(a *rig.Agent, n int, tool string, args obj) []rig.Reply {
	replies, errs := make([]rig.Reply, n), make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { replies[i], errs[i] = a.Try(a.T.Context(), tool, args) })
	}
	wg.Wait()
	for i := range n {
		testkit.Must(a.T, errs[i])
		a.OK(replies[i])
	}
	return replies
}

func TestAnyReplicaServesAnySessionAndAResentCallActsOnce(t *testing.T) {
	release := make(chan struct{})
	m := startTeam(t, rig.Routes{"/": rig.HTML(staysOnPage), "/idle": rig.HTML("<input aria-label=Draft>"), "/slow": rig.Gated(release, rig.HTML("At last"))},
		"MCP_HTTP_MAX_SESSIONS=2", "APPROVAL_ELICITATION=true")
	idle := m.agent(supportToken, formsAsRequests).Begin(m.site.URL + "/idle")
	idle.OK(idle.On("fill", "Draft", "half done"))
	quiet := time.After(30 * time.Second)

	billing := m.agent(billingToken, formsAsResults)
	first := obj{"url": m.site.URL, "call_id": "first"}
	opened := together(billing, 6, "navigate", first)
	v := browsing{Agent: billing.In(opened[0].Str("session")), site: m.site}
	for _, r := range opened {
		v.Expect(r, "session", v.Handle)
	}
	v.arrived("GET /", 1)
	together(v.Agent, 6, "act", obj{"action": "click", "target": obj{"name": "Look"}, "call_id": "look"})
	v.arrived("GET /looked", 1)

	// The form comes from one replica, and its answer goes to the other.
	v.Held(v.submit())
	person := m.Connect(rig.Remote{URL: m.balancer.URL, Token: billingToken, Options: &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return chosen("accept", "approve"), nil
		},
	}}).In(v.Handle)
	person.OK(person.Ask().In("result"))
	v.arrived(expense, 1)

	second := billing.Begin(m.site.URL + "/second")
	for range 2 {
		billing.Fails(billing.Call("session", obj{"op": "open"}), "too_many_sessions", "at most 2")
		v.Expect(billing.Call("navigate", first), "session", v.Handle)
		if list := billing.Call("session", obj{"op": "list"}).List("sessions"); len(list) != 2 {
			t.Fatalf("the sessions are %v", list)
		}
	}
	second.OK(second.Call("session", obj{"op": "close"}))
	billing.OK(billing.Call("session", obj{"op": "open"}))
	second.Fails(second.Read(obj{}), "session_lost", "closed")

	// An edge dies with a call in flight, and one that has never seen the session takes the resent call.
	slow := obj{"url": m.site.URL + "/slow", "call_id": "slow"}
	var cut sync.WaitGroup
	cut.Go(func() {
		_, _ = m.Connect(rig.Remote{URL: m.edges[0].URL, Token: billingToken}).In(v.Handle).Try(t.Context(), "navigate", slow)
	})
	testkit.Eventually(t, "the load has begun", func() bool { return m.site.Hits("GET /slow") > 0 })
	testkit.Must(t, m.edges[0].Kill())
	close(release)
	m.edges[1].Stop()
	m.balancer.Use(m.Serve("mcp-edge"))
	if r := v.Expect(v.Call("navigate", slow), "page", "At last"); r.Fields["replayed"] != true {
		t.Errorf("the resent call gave %s", r.Text)
	}
	v.arrived("GET /slow", 1)
	second.Fails(second.Read(obj{}), "session_lost", "closed")
	cut.Wait()

	<-quiet // the silence is what is tested
	idle.Expect(idle.Read(obj{}), "page", "half done")
}

func TestAFullTeamSaysSoAndAStoppingWorkerDrains(t *testing.T) {
	m := startTeam(t, rig.Routes{"/": rig.HTML(staysOnPage)}, "BROWSER_MAX_SESSIONS=1", "SERVE_DRAIN_SECONDS=600", "SERVE_HEALTH_ADDR=127.0.0.1:0")
	probe := func(s rig.Service) error {
		cmd := m.Command("health")
		cmd.Env = append(cmd.Env, "SERVE_HEALTH_ADDR="+regexp.MustCompile(`probes" addr=(\S+)`).FindStringSubmatch(s.Log())[1])
		return cmd.Run()
	}
	billing := m.agent(billingToken, "")
	first := billing.Begin(m.site.URL)
	resent := obj{"url": m.site.URL, "call_id": "second"}
	billing.Fails(billing.Call("navigate", resent), "at_capacity", "at capacity")
	testkit.Must(t, probe(m.worker))

	m.Env("SERVE_DRAIN_SECONDS=1")
	spare := m.Serve("browser")
	testkit.Must(t, m.worker.Signal(syscall.SIGTERM))
	testkit.Eventually(t, "the worker drains", func() bool { return strings.Contains(m.worker.Log(), "draining") })
	if probe(m.worker) == nil {
		t.Error("a draining worker says that it is ready")
	}
	second := billing.In(billing.OK(billing.Call("navigate", resent)).Str("session"))
	first.Click("Look")
	first.OK(first.Call("session", obj{"op": "close"}))
	_, err := m.worker.Wait() // with ten minutes of grace left
	testkit.Must(t, err)
	second.Click("Look")
	spare.Stop()
	second.Fails(second.Read(obj{}), "session_lost", "has stopped.*leave session out")
}

func TestAnIdleSessionExpiresUnlessItWaitsForAPerson(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, "MCP_HTTP_IDLE_SECONDS=4", "MCP_HTTP_CALLS_PER_MINUTE=10", callerTokens)
	log := home.UseBus().As(bus.Operator)
	url := home.Serve().URL
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(staysOnPage)})
	billing := home.Connect(rig.Remote{URL: url, Token: billingToken})
	waiting := browsing{Agent: billing.Begin(site.URL), site: site}
	id := waiting.Held(waiting.submit())
	forgotten := billing.Begin(site.URL)
	if e, _ := testkit.Await(t, log, func(_ events.Event, p events.SessionClosed) bool { return p.Reason == events.CloseIdle }); e.Session != forgotten.Handle {
		t.Fatal("the session with a held call expired")
	}
	forgotten.Fails(forgotten.Read(obj{}), "session_lost", "after 4s without a call")
	home.Run("approvals", "approve", id)
	testkit.Await(t, log, func(e events.Event, _ events.SessionClosed) bool { return e.Session == waiting.Handle })
	waiting.arrived(expense, 1)

	r := billing.Read(obj{})
	for tries := 0; r.Str("code") != "rate_limited" && tries < 20; tries++ {
		r = billing.Read(obj{})
	}
	billing.Fails(r, "rate_limited", "10 calls a minute. Try again in 6 s")
	support := home.Connect(rig.Remote{URL: url, Token: supportToken})
	support.Fails(support.Read(obj{}), "session_required", "")
}
