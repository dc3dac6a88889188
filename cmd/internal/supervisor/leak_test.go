package supervisor_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/dragonhead/dragon-head/cmd/internal/supervisor"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/hitl"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type obj = map[string]any

// The rules hold a click on the first button, and the request that the second sends.
// Each request differs, so that a remembered rejection answers no later one.
const (
	checkout = `<button>Pay now</button> <button onclick="fetch('/order/' + Math.random(), {method: 'DELETE'})">Tidy up</button>`
	rules    = `[
		{"id": "click", "text_regex": "pay", "action": "require_human_approval", "scope": {"type": "action_only"}},
		{"id": "request", "on": ["request"], "when": "request.method == 'DELETE'", "action": "require_human_approval", "scope": {"type": "action_only"}}]`
)

// server is all five services in this process, with an agent and a reviewer.
type server struct {
	t        *testing.T
	agent    *mcp.ClientSession
	reviewer *bus.Conn
	site     string
	stop     func()
}

func start(t *testing.T, log *testkit.Bus, site string) *server {
	policy := filepath.Join(t.TempDir(), "rules.json")
	testkit.Must(t, os.WriteFile(policy, []byte(rules), 0o600))
	return startWith(t, log, site, map[string]string{"POLICY_FILE": policy, "NAVIGATION_ALLOWED_ORIGINS": site})
}

func startWith(t *testing.T, log *testkit.Bus, site string, settings map[string]string) *server {
	env := map[string]string{
		"DRAGON_HEAD_HOME": t.TempDir(), "XDG_CONFIG_HOME": t.TempDir(), "NATS_URL": log.URL, "DRAGON_HEAD_KEYS": log.KeysDir,
		"SERVE_DRAIN_SECONDS": "0", "CHROME_PATH": os.Getenv("CHROME_PATH"), "BROWSER_NO_SANDBOX": os.Getenv("BROWSER_NO_SANDBOX"),
	}
	maps.Copy(env, settings)
	cfg, err := config.Load(func(name string) string { return env[name] })
	testkit.Must(t, err)
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	p := &supervisor.Process{Config: cfg, Log: testkit.Logger(t), Warn: func(string) {}, User: "owner", In: serverIn, Out: serverOut}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- p.Run(ctx, supervisor.Services...)
		serverIn.Close()
		serverOut.Close()
	}()
	s := &server{t: t, reviewer: log.As(bus.Operator), site: site}
	s.agent, err = mcp.NewClient(&mcp.Implementation{Name: "test agent"}, nil).Connect(ctx, &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	testkit.Must(t, err)
	s.stop = sync.OnceFunc(func() {
		cancel()
		testkit.Must(t, <-ended)
		s.agent.Close()
		s.reviewer.Close()
	})
	t.Cleanup(s.stop)
	return s
}

// call returns a tool's result, which must contain some text.
func (s *server) call(tool string, args obj, want string) (result obj) {
	s.t.Helper()
	r, err := s.agent.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	testkit.Must(s.t, err)
	text := r.Content[0].(*mcp.TextContent).Text
	if !strings.Contains(text, want) {
		s.t.Fatalf("%s gave %s, want %s", tool, text, want)
	}
	testkit.Must(s.t, json.Unmarshal([]byte(text), &result))
	return result
}

func (s *server) open() string {
	session := s.call("session", obj{"op": "open"}, `"ok"`)["session"].(string)
	s.call("navigate", obj{"session": session, "url": s.site}, "Pay now")
	return session
}

func (s *server) hold(session, button string) {
	s.call("act", obj{"session": session, "action": "click", "target": obj{"name": button}}, "requires_human_approval")
}

func (s *server) answer(session, button string, approve bool) {
	s.hold(session, button)
	waiting, err := hitl.Find(s.t.Context(), s.reviewer, hitl.Waiting)
	testkit.Must(s.t, err)
	_, err = hitl.Decide(s.t.Context(), s.reviewer, waiting[len(waiting)-1], hitl.Answer{Approve: approve, Reviewer: "ann"})
	testkit.Must(s.t, err)
	s.call("ask_human", obj{"session": session, "reason": "please decide", "wait_ms": 40000}, `"pending":false`)
}

// order is a reviewer's command for a session whose agent has asked for a takeover.
func (s *server) order(session, verb string) {
	asked, _ := testkit.Await(s.t, s.reviewer, func(e events.Event, _ events.TakeoverRequested) bool { return e.Session == session })
	_, err := rpc.Command[obj, uint64](s.t.Context(), s.reviewer, "session.order", obj{"verb": verb, "reviewer": "ann", "session": session, "seq": asked.Seq})
	testkit.Must(s.t, err)
}

func (s *server) takeOver(session string) {
	s.call("ask_human", obj{"session": session, "reason": "please sign in", "takeover": true, "wait_ms": 0}, `"running"`)
	s.order(session, "drive")
	_, opened := testkit.Await(s.t, s.reviewer, func(e events.Event, _ events.SessionOpened) bool { return e.Session == session })
	testkit.Eventually(s.t, "the worker takes the reviewer's input", func() bool {
		_, err := rpc.View(s.t.Context(), s.reviewer, session, opened.Key, live.Request{Op: live.Drive, Reviewer: "ann", Inputs: []live.Input{{Kind: live.Text, Text: "a"}}})
		return err == nil
	})
	_, err := rpc.View(s.t.Context(), s.reviewer, session, opened.Key, live.Request{Op: live.Look, Reviewer: "ann"})
	testkit.Must(s.t, err)
}

// openInEveryState returns sessions that are idle, answered, held and handed back, and last one that is taken over.
func (s *server) openInEveryState() (sessions []string) {
	for _, prepare := range []func(session string){
		func(string) {},
		func(session string) { s.answer(session, "Pay now", true); s.answer(session, "Tidy up", true) },
		func(session string) { s.answer(session, "Tidy up", false) },
		func(session string) { s.hold(session, "Pay now") },
		func(session string) { s.hold(session, "Tidy up") },
		func(session string) {
			s.takeOver(session)
			s.order(session, "hand-back")
			s.call("ask_human", obj{"session": session, "reason": "please sign in", "takeover": true, "wait_ms": 40000}, `"done"`)
		},
		s.takeOver,
	} {
		session := s.open()
		prepare(session)
		sessions = append(sessions, session)
	}
	return sessions
}

func (s *server) closeAll(sessions []string) {
	last := len(sessions) - 1
	for _, session := range sessions[:last] {
		s.call("session", obj{"op": "close", "session": session}, `"ok"`)
	}
	s.order(sessions[last], "stop") // the person who has it ends it
	for _, session := range sessions {
		testkit.Eventually(s.t, "nothing listens for a closed session", func() bool {
			_, err := rpc.View(s.t.Context(), s.reviewer, session, "", live.Request{Op: live.Look})
			return errors.Is(err, rpc.ErrNoService)
		})
	}
}

func TestClosedSessionsAndStoppedServicesLeaveNoGoroutine(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, checkout)
	}))
	defer site.Close()
	log := testkit.NewBus(t)
	before := goleak.IgnoreCurrent()
	s := start(t, log, site.URL)
	s.call("session", obj{"op": "close", "session": s.open()}, `"ok"`) // now all that lasts as long as the services has started

	running := goleak.IgnoreCurrent()
	s.closeAll(s.openInEveryState())
	// The worker subscribes anew for each session that it takes, so subscriptions are left to closeAll here.
	awaitNoGoroutines(t, "closed sessions", running, goleak.IgnoreAnyFunction("github.com/nats-io/nats%2ego.(*Conn).waitForMsgs"))

	s.openInEveryState()
	s.stop()
	awaitNoGoroutines(t, "stopped services", before)
}

// awaitNoGoroutines waits until only ignored goroutines run.
func awaitNoGoroutines(t *testing.T, what string, ignored ...goleak.Option) {
	t.Helper()
	// The NATS server, which is in this process too, keeps a consumer for a while after its reader has gone.
	for _, loop := range []string{"loopAndGatherMsgs", "processInboundAcks", "processInboundNextMsgReqs"} {
		ignored = append(ignored, goleak.IgnoreAnyFunction("github.com/nats-io/nats-server/v2/server.(*consumer)."+loop))
	}
	var err error
	defer func() {
		if err != nil {
			t.Logf("%s leave: %v", what, err)
		}
	}()
	testkit.Eventually(t, what+" leave no goroutine", func() bool {
		err = goleak.Find(ignored...)
		return err == nil
	})
}
