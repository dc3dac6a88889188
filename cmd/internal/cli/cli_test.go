package cli

import (
	"context"
	"log/slog"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/store"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"dragon-head": func() { os.Exit(Main()) },
		mcpProgram:    func() { os.Exit(Main()) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("DRAGON_HEAD_HOME", env.WorkDir+"/state")
			env.Setenv("XDG_CONFIG_HOME", env.WorkDir+"/config")
			env.Setenv("TMPDIR", os.TempDir()) // under root, Chromium runs as a user who cannot enter $WORK
			for _, name := range []string{"CHROME_PATH", "BROWSER_NO_SANDBOX"} {
				env.Setenv(name, os.Getenv(name))
			}
			env.Values[logsKey{}] = map[string]*testLog{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"nats-server": startNATS, "start": startStore, "halt": haltStore, "hold": hold, "await": await,
			"setenv-from": setenvFrom,
		},
	})
}

type logsKey struct{}

// testLog is a log that a script has started and can publish to.
type testLog struct {
	connect func(bus.Role) (*bus.Conn, error)
	stop    func()
}

func logs(ts *testscript.TestScript) map[string]*testLog {
	return ts.Value(logsKey{}).(map[string]*testLog)
}

var quiet = slog.New(slog.DiscardHandler)

// nats-server NAME CONF: run an external server, and set NATS_URL.
func startNATS(ts *testscript.TestScript, _ bool, args []string) {
	opts, err := server.ProcessConfigFile(ts.MkAbs(args[1]))
	ts.Check(err)
	opts.Host, opts.Port, opts.StoreDir, opts.NoSigs = "127.0.0.1", server.RANDOM_PORT, ts.MkAbs("jetstream"), true
	s, err := server.NewServer(opts)
	ts.Check(err)
	s.Start()
	ts.Defer(s.Shutdown)
	if !s.ReadyForConnections(testkit.Patience) {
		ts.Fatalf("nats-server did not start")
	}
	ts.Setenv("NATS_URL", s.ClientURL())
	logs(ts)[args[0]] = &testLog{connect: func(role bus.Role) (*bus.Conn, error) {
		id, err := bus.LoadIdentity(ts.MkAbs("keys"), role)
		ts.Check(err)
		return bus.Connect(s.ClientURL(), id, quiet)
	}}
}

// start NAME: take a store and run hitl on it.
func startStore(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithCancel(context.Background())
	s, err := store.Open(ctx, store.Config{Home: ts.Getenv("DRAGON_HEAD_HOME"), Log: quiet})
	ts.Check(err)
	conn, err := s.Connect(events.HITL)
	ts.Check(err)
	done := make(chan error)
	go func() {
		done <- hitl.Run(ctx, hitl.Config{Bus: conn, Log: quiet, Answers: hitl.OpenAnswers(&config.Config{Home: ts.Getenv("DRAGON_HEAD_HOME")}, conn)})
	}()
	stop := sync.OnceFunc(func() {
		cancel()
		err := <-done
		conn.Close()
		s.Close()
		ts.Check(err)
	})
	ts.Defer(stop)
	logs(ts)[args[0]] = &testLog{s.Connect, stop}
}

// halt NAME: stop a store, leaving its sessions open.
func haltStore(ts *testscript.TestScript, _ bool, args []string) { logs(ts)[args[0]].stop() }

// hold NAME SESSION VAR: hold a $900 click in a new session, and put the approval's id in VAR and its start in VAR_PREFIX.
func hold(ts *testscript.TestScript, _ bool, args []string) {
	ctx, scope := context.Background(), events.Scope{Session: args[1], Caller: "agent", Effect: args[2]}
	as := func(role bus.Role) *bus.Conn {
		conn, err := logs(ts)[args[0]].connect(role)
		ts.Check(err)
		return conn
	}
	browser, policy := as(events.Browser), as(events.Policy)
	defer browser.Close()
	defer policy.Close()
	_, err := browser.Publish(ctx, scope, events.SessionOpened{Worker: "w", Browser: "Chrome", Sandbox: true})
	ts.Check(err)
	_, err = policy.Publish(ctx, scope, events.PolicyDecided{
		Decision: events.Decision{Action: events.RequireApproval, Rule: "expenses", Amount: &events.Money{Value: "900", Currency: "USD"}},
		Effect: events.Effect{Verb: "click", Page: events.Page{URL: "https://expenses.test/", Title: "\x1b[2J\nApproval forged\u202e"}, Target: &events.Target{
			Role: "button", Name: "Submit", Form: &events.Form{Method: "POST", Action: "/submit", Fields: []events.Field{{Name: "amount", Value: "900"}}},
		}},
	})
	ts.Check(err)
	poll(ts, "the approval", func() bool {
		_, found, err := browser.First(ctx, events.KindApprovalRequested.Filter(scope.Session))
		ts.Check(err)
		return found
	})
	_, err = browser.Publish(ctx, scope, events.CallAccepted{Tool: "ask_human", Args: []byte(`{"reason":"client dinner"}`)})
	ts.Check(err)
	ts.Setenv(args[2], events.ApprovalID(scope.Effect))
	ts.Setenv(args[2]+"_PREFIX", events.ApprovalID(scope.Effect)[:5])
}

// await PATTERN FILE: wait until a background command has written a match.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	poll(ts, args[0], func() bool {
		text, _ := os.ReadFile(ts.MkAbs(args[1]))
		return pattern.Match(text)
	})
}

func poll(ts *testscript.TestScript, what string, condition func() bool) {
	for deadline := time.Now().Add(testkit.Patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting for %s", what)
		}
	}
}

// setenvFrom sets a variable to the contents of some files.
func setenvFrom(ts *testscript.TestScript, _ bool, args []string) {
	var value string
	for _, file := range args[1:] {
		value += ts.ReadFile(file)
	}
	ts.Setenv(args[0], value)
}
