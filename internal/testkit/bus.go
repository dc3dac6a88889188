// Package testkit starts real parts for tests, and stops them when the test ends.
package testkit

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Patience bounds every wait for a condition. It is long because it only matters when a test fails.
const Patience = 60 * time.Second

// Bus is a NATS server on loopback, configured as the deployment docs say, with the streams set up.
type Bus struct {
	URL     string
	KeysDir string
	Server  *server.Server
	t       testing.TB
	opts    *server.Options
}

// NewBus starts a Bus, with any further lines of configuration.
func NewBus(t testing.TB, lines ...string) *Bus {
	t.Helper()
	dir := t.TempDir()
	b := &Bus{KeysDir: filepath.Join(dir, "keys"), t: t}
	ring, err := bus.CreateKeys(b.KeysDir)
	Must(t, err)
	conf := filepath.Join(dir, "nats.conf")
	Must(t, os.WriteFile(conf, append(ring.ServerConfig(), strings.Join(lines, "\n")...), 0o600))
	opts, err := server.ProcessConfigFile(conf)
	Must(t, err)
	opts.Host, opts.Port, opts.JetStream, opts.StoreDir, opts.NoSigs = "127.0.0.1", server.RANDOM_PORT, true, dir, true
	b.opts = opts
	b.start()
	t.Cleanup(b.stop)
	Must(t, b.As(bus.Setup).Provision(t.Context(), 1))
	return b
}

func (b *Bus) start() {
	var err error
	b.Server, err = server.NewServer(b.opts.Clone())
	Must(b.t, err)
	b.Server.Start()
	if !b.Server.ReadyForConnections(Patience) {
		b.t.Fatal("nats-server did not start")
	}
	b.URL = b.Server.ClientURL()
}

func (b *Bus) stop() {
	b.Server.Shutdown()
	b.Server.WaitForShutdown()
}

// Restart stops the server, calls meanwhile with its store_dir, and starts it again at a new URL.
func (b *Bus) Restart(meanwhile func(storeDir string)) {
	b.stop()
	meanwhile(b.opts.StoreDir)
	b.start()
}

// As connects in a role.
func (b *Bus) As(role bus.Role) *bus.Conn {
	b.t.Helper()
	id, err := bus.LoadIdentity(b.KeysDir, role)
	Must(b.t, err)
	conn, err := bus.Connect(b.URL, id, Logger(b.t))
	Must(b.t, err)
	b.t.Cleanup(conn.Close)
	return conn
}

// Await returns the first authentic event of P's kind that match accepts, waiting for it if need be. A nil match accepts any.
func Await[P events.Payload](t testing.TB, conn *bus.Conn, match func(events.Event, P) bool) (events.Event, P) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	var (
		found   events.Event
		payload P
	)
	f, err := conn.Follow(ctx, bus.Select("*", 0, payload.Kind()), func(_ context.Context, e events.Event) {
		if p, err := events.Decode[P](e); err == nil && (match == nil || match(e, p)) {
			found, payload = e, p
			cancel()
		}
	})
	Must(t, err)
	<-f.Done()
	if found.ID == "" {
		t.Fatalf("no matching %s event came", payload.Kind())
	}
	return found, payload
}

// Eventually polls until condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	tick := time.NewTicker(10 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(Patience); !condition(); <-tick.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Logger writes to the test's output until the test ends.
func Logger(t testing.TB) *slog.Logger {
	w := &testWriter{out: t.Output()}
	t.Cleanup(w.close)
	return slog.New(slog.NewTextHandler(w, nil))
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
