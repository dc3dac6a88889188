package bus_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestAReplacedKeyCountsOnlyForThePastAndNoLongerLogsIn(t *testing.T) {
	b := testkit.NewBus(t)
	old, err := bus.LoadIdentity(b.KeysDir, events.Audit)
	testkit.Must(t, err)
	conn := b.As(events.Audit)
	sign := func() (events.Event, func(*bus.Conn) error) {
		e, err := conn.Publish(t.Context(), events.Scope{}, events.LogDamaged{})
		testkit.Must(t, err)
		msg, err := conn.SignMessage("subject", 1)
		testkit.Must(t, err)
		return e, func(c *bus.Conn) error { return c.OpenRecent(events.Audit, msg, new(int)) }
	}
	before, openBefore := sign()
	var ring bus.Keyring
	for range 2 {
		ring, err = bus.ReplaceKey(b.KeysDir, events.Audit, time.Now())
		testkit.Must(t, err)
	}
	after, openAfter := sign()
	reader := b.As(bus.Operator)
	if !ring.Authentic(before) || ring.Authentic(after) || openBefore(reader) != nil || openAfter(reader) == nil || ring.Origin() != old.Keyring.Origin() {
		t.Errorf("the log %s has the keyring %+v", old.Keyring.Origin(), ring)
	}

	ns, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, Nkeys: ring.Users()})
	testkit.Must(t, err)
	ns.Start()
	defer ns.WaitForShutdown()
	defer ns.Shutdown()
	testkit.Eventually(t, "the server is up", func() bool { return ns.ReadyForConnections(time.Second) })
	if _, err := bus.Connect(ns.ClientURL(), old, testkit.Logger(t)); err == nil {
		t.Error("the old key logs in")
	}
	b.URL = ns.ClientURL()
	b.As(events.Audit).Close()
}

func TestRetiredKeysOutlastAStaleOrDamagedPublicFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	_, err := bus.CreateKeys(dir)
	testkit.Must(t, err)
	public := filepath.Join(dir, "public.json")
	stale, err := os.ReadFile(public)
	testkit.Must(t, err)
	testkit.Must(t, os.Remove(filepath.Join(dir, "policy.key")))
	want, err := bus.ReplaceKey(dir, events.Policy, time.Now())
	testkit.Must(t, err)
	for _, content := range [][]byte{stale, stale[:9]} {
		testkit.Must(t, os.WriteFile(public, content, 0o600))
		read := bus.ReadKeyring(dir)
		testkit.Must(t, bus.CheckKeys(dir))
		testkit.Must(t, bus.MendKeys(dir))
		id, err := bus.LoadIdentity(dir, bus.Operator)
		if err != nil || !reflect.DeepEqual(read, want) || !reflect.DeepEqual(id.Keyring, want) {
			t.Errorf("read %v, and mended to %v: %v", read, id.Keyring, err)
		}
	}
	testkit.Must(t, os.WriteFile(public, stale, 0o600))
	if ring, err := bus.CreateKeys(dir); err != nil || !reflect.DeepEqual(ring, want) {
		t.Errorf("making the keys again gives %v: %v", ring, err)
	}
}
