package e2e

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// cluster is the five services as processes over an external NATS server.
type cluster struct {
	browsing
	bus      *testkit.Bus
	services map[string]rig.Service
}

func startCluster(t *testing.T, page string, routes ...rig.Routes) cluster {
	t.Parallel()
	home := rig.NewHome(t)
	c := cluster{bus: home.UseBus(), services: map[string]rig.Service{}}
	for _, name := range []string{"policy", "hitl", "audit", "browser"} {
		c.services[name] = home.Serve(name)
	}
	c.browsing = visitFrom(home, page, routes...)
	return c
}

// store puts a message in the log as it is, by the role that may publish on its subject, as a redirected delivery would.
func (c cluster) store(e events.Event) {
	_, err := c.bus.As(e.Kind.Publisher()).NATS().RequestMsgWithContext(c.T.Context(), &nats.Msg{Subject: e.Subject(), Header: e.Header(), Data: e.Data})
	testkit.Must(c.T, err)
}

func (c cluster) history() (all []events.Event) {
	testkit.Must(c.T, c.bus.As(bus.Operator).Scan(c.T.Context(), bus.Selection{}, func(r bus.Record) error {
		all = append(all, r.Event)
		return nil
	}))
	return all
}

const staysOnPage = `<p>Total: $900</p><button onclick="fetch('/expenses', {method: 'POST'})">Confirm expense</button><p><button onclick="fetch('/looked')">Look</button></p>`

func TestWithAServiceMissingNothingIsDone(t *testing.T) {
	c := startCluster(t, staysOnPage)
	c.services["policy"].Stop()
	c.Fails(c.On("click", "Look", nil), "policy_unavailable", "policy service")
	c.Serve("policy")

	c.services["hitl"].Stop()
	c.Fails(c.submit(), "approval_unavailable", "hitl service")
	hitl := c.Serve("hitl")
	id := c.Held(c.submit())
	testkit.Must(t, hitl.Kill())
	hitl.Stop()
	c.Serve("hitl")
	if list := c.Run("approvals", "list", "--json"); strings.Count(list, `"pending"`) != 1 || !strings.Contains(list, id) {
		t.Fatalf("after a restart the pending approvals are\n%s", list)
	}
	c.arrived("GET /looked", 0)
	c.arrived(expense, 0)
	c.Run("approvals", "approve", id)
	c.OK(c.Ask().In("result"))
	c.arrived(expense, 1)
}

func TestWhenTheLogRefusesWritesNothingIsDone(t *testing.T) {
	c := startCluster(t, staysOnPage)
	c.services["audit"].Stop() // a seal would take one of the places that are counted below
	js, err := jetstream.New(c.bus.As(bus.Setup).NATS())
	testkit.Must(t, err)
	limit := func(change func(*jetstream.StreamInfo)) {
		stream, err := js.Stream(t.Context(), bus.LogStream)
		testkit.Must(t, err)
		change(stream.CachedInfo())
		_, err = js.UpdateStream(t.Context(), stream.CachedInfo().Config)
		testkit.Must(t, err)
	}
	limit(func(info *jetstream.StreamInfo) { info.Config.MaxMsgSize = 1 })
	c.Fails(c.On("click", "Look", nil), "log_unavailable", "could not be recorded")

	// The log takes the call, its proposal and the decision, and then refuses the write-ahead.
	limit(func(info *jetstream.StreamInfo) {
		info.Config.MaxMsgSize, info.Config.MaxMsgs = -1, int64(info.State.Msgs)+4
	})
	var wg sync.WaitGroup
	wg.Go(func() {
		testkit.Eventually(t, "the browser has been refused", func() bool { return strings.Contains(c.Log(), "could not deliver a result yet") })
		limit(func(info *jetstream.StreamInfo) { info.Config.MaxMsgs = -1 })
	})
	c.Fails(c.On("click", "Look", nil), "log_unavailable", "effect.started")
	wg.Wait()
	c.arrived("GET /looked", 0)
	c.Click("Look")
	c.arrived("GET /looked", 1)
}

func TestForgedAndCopiedEventsHaveNoEffect(t *testing.T) {
	c := startCluster(t, staysOnPage)
	c.Run("approvals", "approve", c.Held(c.submit()))
	c.OK(c.submit())
	past := c.history()
	id := c.Held(c.submit())
	requested, _ := testkit.Await(t, c.bus.As(bus.Operator), func(e events.Event, _ events.ApprovalRequested) bool { return e.Approval == id })

	browser, err := bus.LoadIdentity(c.bus.KeysDir, events.Browser)
	testkit.Must(t, err)
	asBrowser := c.bus.As(events.Browser).NATS()
	var denied atomic.Int32
	asBrowser.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			denied.Add(1)
		}
	})
	for _, payload := range []events.Payload{events.ApprovalResolved{Outcome: events.Approved}, events.PolicyDecided{Decision: events.Decision{Action: events.Allow}}} {
		forged, err := events.New(requested.Next(), payload)
		testkit.Must(t, err)
		c.store(forged)
		forged.Sign(browser.Signing)
		c.store(forged)
		testkit.Must(t, asBrowser.PublishMsg(&nats.Msg{Subject: forged.Subject(), Header: forged.Header(), Data: forged.Data}))
	}
	testkit.Eventually(t, "the browser's credentials were refused twice", func() bool { return denied.Load() == 2 })
	for _, e := range past {
		c.store(e) // every event again: the call, its decision, its approval
		if e.Kind == events.KindApprovalResolved {
			e.Approval, e.Effect = id, requested.Effect
			c.store(e)
		}
	}
	if r := c.Call("ask_human", obj{"reason": "still?", "wait_ms": 300}); r.Fields["pending"] != true {
		t.Fatalf("after the forgeries: %s", r.Text)
	}
	c.arrived(expense, 1)
	c.Run("approvals", "approve", id)
	c.OK(c.Ask().In("result"))
	c.arrived(expense, 2)
}

func TestAFrozenWorkerIsFencedAndItsActionIsUnknown(t *testing.T) {
	c := startCluster(t, `<p>Total: $900</p><button onclick="fetch('/expenses', {method: 'POST'})">Confirm expense</button>`)
	id := c.Held(c.submit())
	worker := c.services["browser"]
	testkit.Must(t, worker.Signal(syscall.SIGSTOP))
	t.Cleanup(func() { _ = worker.Kill() }) // a frozen one would never stop
	// hitl takes no approval for a silent worker, so this one is as if taken just before it froze.
	history := c.history()
	request := history[slices.IndexFunc(history, func(e events.Event) bool { return e.Kind == events.KindApprovalRequested && e.Approval == id })]
	request.Cause = request.ID
	_, err := c.bus.As(events.HITL).Publish(t.Context(), request.Scope, events.ApprovalResolved{Outcome: events.Approved, Reviewer: "finance"})
	testkit.Must(t, err)
	c.Fails(c.Read(obj{}), "session_lost", "gone silent")
	testkit.Must(t, worker.Signal(syscall.SIGCONT))

	never := make(chan struct{})
	slow := rig.NewSite(t, rig.Routes{"/": rig.Gated(never, nil)})
	var wg sync.WaitGroup
	wg.Go(func() {
		testkit.Eventually(t, "the load has begun", func() bool { return slow.Total() > 0 })
		_ = worker.Kill()
	})
	c.Expect(c.Call("navigate", obj{"url": slow.URL}), "status", "outcome_unknown")
	wg.Wait()
	c.arrived(expense, 0)
	if slow.Total() != 1 {
		t.Errorf("the load was tried %d times", slow.Total())
	}
}
