package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

func publish(t *testing.T, b *testkit.Bus, session string, payloads ...events.Payload) {
	t.Helper()
	for _, p := range payloads {
		_, err := b.As(p.Kind().Publisher()).Publish(t.Context(), events.Scope{Session: session, Approval: "a1"}, p)
		testkit.Must(t, err)
	}
}

func statuses(t *testing.T, conn *bus.Conn) string {
	list, err := Sessions(t.Context(), conn)
	testkit.Must(t, err)
	var all []string
	for _, s := range list {
		all = append(all, s.ID+":"+s.Status)
	}
	return strings.Join(all, " ")
}

// start runs a replica whose seconds pass when the test says so.
func start(t *testing.T, conn *bus.Conn) (tick func(n int), stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ticks, done := make(chan time.Time), make(chan error, 1)
	go func() { done <- run(ctx, Config{Bus: conn, Log: testkit.Logger(t)}, ticks) }()
	stop = sync.OnceFunc(func() {
		cancel()
		testkit.Must(t, <-done)
	})
	t.Cleanup(stop)
	return func(n int) {
		for range n {
			ticks <- time.Time{}
		}
	}, stop
}

func TestSilentWorkersSessionIsLostOnce(t *testing.T) {
	b := testkit.NewBus(t)
	operator, worker := b.As(bus.Operator), b.As(events.Browser)
	publish(t, b, "alive", events.SessionOpened{Worker: "w1"})
	publish(t, b, "killed", events.SessionOpened{Worker: "w2"})
	publish(t, b, "done", events.SessionOpened{Worker: "w2"}, events.SessionClosed{})

	tick, stop := start(t, b.As(events.Audit))
	tick(silentTicks)
	stop()
	if got := statuses(t, operator); got != "alive:open killed:open done:closed" {
		t.Fatalf("too soon: %s", got)
	}

	// These two start from the checkpoint.
	first, _ := start(t, b.As(events.Audit))
	second, _ := start(t, b.As(events.Audit))
	testkit.Eventually(t, "the session is lost", func() bool {
		for range silentTicks {
			testkit.Must(t, rpc.SendHeartbeat(worker, live.Heartbeat{Worker: "w1"}))
			testkit.Must(t, worker.NATS().Flush())
			first(1)
			second(1)
		}
		return strings.Contains(statuses(t, operator), "killed:lost")
	})
	lost := 0
	testkit.Must(t, operator.Scan(t.Context(), bus.Select("*", 0, events.KindSessionLost), func(bus.Record) error { lost++; return nil }))
	if got := statuses(t, operator); got != "alive:open killed:lost done:closed" || lost != 1 {
		t.Errorf("%s, with %d session.lost", got, lost)
	}
}

func TestOurOwnOutageLosesNothing(t *testing.T) {
	b := testkit.NewBus(t)
	publish(t, b, "s", events.SessionOpened{Worker: "w"})
	conn := b.As(events.Audit)
	tick, stop := start(t, conn)
	for i := range uint64(2) {
		tick(silentTicks - 2)
		testkit.Must(t, conn.NATS().ForceReconnect())
		testkit.Eventually(t, "it is back", func() bool { return conn.NATS().IsConnected() && conn.NATS().Stats().Reconnects > i })
	}
	tick(silentTicks - 2)
	stop()
	if got := statuses(t, b.As(bus.Operator)); got != "s:open" {
		t.Error(got)
	}
}

func TestAStartThatIsCutShortStillSealsAndSendsItsCheckpoint(t *testing.T) {
	b, dir := testkit.NewBus(t), t.TempDir()
	publish(t, b, "s", events.SessionOpened{})
	cfg := Config{Bus: b.As(events.Audit), Log: testkit.Logger(t), KeyFile: filepath.Join(dir, "seal.key")}
	cfg.CheckpointFile = filepath.Join(dir, "checkpoints")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Must(t, Run(ctx, cfg))

	note, err := LatestCheckpoint(t.Context(), cfg.Bus)
	testkit.Must(t, err)
	if sent, err := os.ReadFile(cfg.CheckpointFile); note == "" || string(sent) != note {
		t.Errorf("the log's checkpoint is %q, and the file has %q, %v", note, sent, err)
	}
}

func TestTrailAndExport(t *testing.T) {
	b := testkit.NewBus(t)
	click := events.Effect{Verb: "click", Page: events.Page{URL: "https://shop.test/?a&b"}, Target: &events.Target{Role: "button", Name: "Pay\n\x1b[2J\u202e<b>"}}
	publish(t, b, "s",
		events.CallAccepted{Tool: "act", Args: []byte(`{"action":"click"}`)},
		events.EffectProposed{Effect: click},
		events.PolicyDecided{Effect: click, Decision: events.Decision{Action: events.RequireApproval, Rule: "big", Amount: &events.Money{Value: "900", Currency: "USD"}}},
		events.ApprovalResolved{Outcome: events.Approved, Reviewer: "owner", Channel: "cli"},
		events.EffectStarted{Verb: "click", Approval: "a1"},
		events.CallCompleted{Reply: events.Reply{Tool: "act", Status: events.StatusOK}})
	publish(t, b, "other", events.SessionOpened{})
	_, err := b.As(events.Browser).NATS().Request("dh.effect.started.s", []byte("not\nan event"), testkit.Patience)
	testkit.Must(t, err)

	operator := b.As(bus.Operator)
	var trail bytes.Buffer
	testkit.Must(t, Read(t.Context(), operator, Query{Session: "s"}, func(r bus.Record) error {
		_, err := trail.WriteString(Summary(r, false) + "\n")
		return err
	}))
	want := []string{
		`call.accepted       act {"action":"click"}`,
		`effect.proposed     click button "Pay \u001b[2J\u202e<b>" on https://shop.test/?a&b`,
		`policy.decided      hold click button "Pay \u001b[2J\u202e<b>" for 900 USD by rule big`,
		`approval.resolved   a1: approved by owner through cli`,
		`effect.started      click under approval a1`,
		`call.completed      act: ok`,
		`FAULT               message 8 on dh.effect.started.s was ignored: not a Dragon Head event: its subject is not dh.<noun>.<verb>.<session>`,
	}
	lines := strings.Split(strings.TrimSpace(trail.String()), "\n")
	if len(lines) != len(want) {
		t.Fatalf("got\n%s", &trail)
	}
	for i, line := range lines {
		if !strings.HasSuffix(line, "  "+want[i]) {
			t.Errorf("got  %s\nwant %s", line, want[i])
		}
	}

	authentic, faults := 0, 0
	testkit.Must(t, Read(t.Context(), operator, Query{}, func(r bus.Record) error {
		line, err := (&Exporter{Conn: operator}).Line(t.Context(), r)
		var e events.Event
		var fault struct {
			Type string
			Data struct {
				Body []byte `json:"body_base64"`
			}
		}
		switch {
		case bytes.Contains(line, []byte("\n")):
		case e.UnmarshalJSON(line) == nil && operator.Keyring().Authentic(e) && e.Seq == r.Seq:
			authentic++
		case json.Unmarshal(line, &fault) == nil && fault.Type == "dragonhead.log.fault.v1" && string(fault.Data.Body) == "not\nan event":
			faults++
		}
		return err
	}))
	if authentic != 7 || faults != 1 {
		t.Errorf("the export has %d events that verify and %d faults", authentic, faults)
	}
}
