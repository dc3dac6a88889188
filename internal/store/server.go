package store

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
)

type serverOptions struct {
	dir        string
	syncAlways bool
	users      bus.Keyring
	setup      bus.Identity
	log        *serverLog
}

// startServer runs a NATS server with no listener, and makes whichever streams and queues it lacks.
func startServer(ctx context.Context, o serverOptions) (_ *server.Server, err error) {
	ns, err := server.NewServer(&server.Options{
		ServerName: "dragon-head", DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: o.dir, SyncAlways: o.syncAlways,
		JetStreamMaxStore: math.MaxInt64 / 2, JetStreamMaxMemory: -1, // by default it keeps to what was free at its start
		MaxPayload: bus.MaxEventBytes, Nkeys: o.users.Users(),
	})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			stopServer(ns)
		}
	}()
	ns.SetLogger(o.log, false, false)
	ns.Start() // with no listener, it returns once the server is up or has failed
	if err := o.log.fatal.Load(); err != nil {
		return nil, *err
	}
	setup, err := bus.Connect("", o.setup, o.log.log, nats.InProcessServer(ns), nats.Timeout(busyTimeout))
	if err != nil {
		return nil, err
	}
	defer setup.Close()
	return ns, setup.Provision(ctx, bus.Embedded)
}

func stopServer(ns *server.Server) {
	ns.Shutdown()
	ns.WaitForShutdown()
}

// serverLog passes on the NATS server's complaints, and keeps the one that stopped it.
type serverLog struct {
	log   *slog.Logger
	fatal atomic.Pointer[error]
	fail  func(cause error) // told when the server must be started again; may be nil
}

func (l *serverLog) Fatalf(format string, v ...any) {
	err := fmt.Errorf(format, v...)
	l.fatal.CompareAndSwap(nil, &err)
	l.Errorf(format, v...)
}

func (l *serverLog) Errorf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	l.log.Error(text)
	// After this the stream takes no write, and answers none, until the server starts again.
	if _, cause, failed := strings.Cut(text, "' critical write error: "); failed && l.fail != nil {
		l.fail(unwritable(cause))
	}
}

func (l *serverLog) Warnf(format string, v ...any) {
	// A stream with no configuration is new, or has had a damaged one removed. Either way it is given one.
	if !strings.Contains(format, "stream metafile") {
		l.log.Warn(fmt.Sprintf(format, v...))
	}
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
