// Package store keeps the log on this machine, in an embedded NATS server.
//
// A store is a numbered directory under <home>/stores. Whoever holds its file
// lock is the only one to have it open. A server takes the first free one with
// [Open]; operator commands find them all with [List] and read each with [Ref.Visit].
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/process"
)

// maxStores bounds the servers that run at once with one home.
const maxStores = 1024

// What a store's directory holds, besides the NATS server's own "jetstream".
const (
	lockFile   = "lock" // its modification time is when a server last took the store
	keysDir    = "keys"
	socketFile = "bus.sock"
)

// Config says where and how the log is kept.
type Config struct {
	Home string // the state directory
	Sync bool   // acknowledge an event only once it is on the disk
	Log  *slog.Logger
	// Admit judges the reviewers' commands that come from other processes. If it is nil, all pass.
	Admit Admit
}

// Admit returns nil if a process may send a command on a subject, and otherwise what to tell it. An unknown process has no lineage.
type Admit func(peer process.Lineage, subject string) error

// Store is an open store.
type Store struct {
	dir    string
	log    *slog.Logger
	lock   *flock.Flock
	server *server.Server
	socket *socket // nil unless opened by Open
	closed sync.Once

	writable context.Context // ends, with the cause, when the disk refuses a write
}

// Open takes the first free store, making it if need be, and admits operator commands to it.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	for n := 1; n <= maxStores; n++ {
		dir := filepath.Join(storesDir(cfg.Home), strconv.Itoa(n))
		s, err := claim(ctx, dir, cfg)
		if errors.Is(err, errLocked) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("open the log in %s: %w; DRAGON_HEAD_HOME names another state directory", dir, err)
		}
		return s, nil
	}
	return nil, fmt.Errorf("all %d stores under %s are in use: stop a server, or set DRAGON_HEAD_HOME", maxStores, cfg.Home)
}

func storesDir(home string) string { return filepath.Join(home, "stores") }

func claim(ctx context.Context, dir string, cfg Config) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s, err := open(ctx, dir, cfg.Sync, cfg.Log)
	if err != nil {
		return nil, err
	}
	if s.socket, err = listen(s, cfg.Admit); err == nil {
		err = os.Chtimes(s.lock.Path(), time.Time{}, time.Now())
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

var errLocked = errors.New("another process has the store open")

// open locks dir and starts its server.
func open(ctx context.Context, dir string, syncAlways bool, log *slog.Logger) (*Store, error) {
	if err := keepPrivate(dir); err != nil {
		return nil, err
	}
	s := &Store{dir: dir, log: log, lock: flock.New(filepath.Join(dir, lockFile))}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, errLocked
	}
	if err := s.start(ctx, syncAlways); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) start(ctx context.Context, syncAlways bool) error {
	ring, err := bus.CreateKeys(filepath.Join(s.dir, keysDir))
	if err != nil {
		return err
	}
	s.server, err = server.NewServer(&server.Options{
		ServerName: "dragon-head", DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: s.dir, SyncAlways: syncAlways,
		MaxPayload: bus.MaxEventBytes, Nkeys: ring.Users(),
	})
	if err != nil {
		return err
	}
	log := &serverLog{log: s.log.With("store", s.dir)}
	s.writable, log.unwritable = context.WithCancelCause(context.Background())
	s.server.SetLogger(log, false, false)
	s.server.Start() // with no listener, it returns once the server is up or has failed
	if err := log.fatal.Load(); err != nil {
		return *err
	}
	setup, err := s.Connect(bus.Setup)
	if err != nil {
		return err
	}
	defer setup.Close()
	return setup.Provision(ctx, 1)
}

// Dir is the store's directory.
func (s *Store) Dir() string { return s.dir }

// Connect joins the store's server in a role. The caller closes the connection before the store.
func (s *Store) Connect(role bus.Role) (*bus.Conn, error) {
	id, err := bus.LoadIdentity(filepath.Join(s.dir, keysDir), role)
	if err != nil {
		return nil, err
	}
	conn, err := bus.Connect("", id, s.log, nats.InProcessServer(s.server), nats.Timeout(busyTimeout))
	if err == nil {
		conn.WritableUntil(s.writable)
	}
	return conn, err
}

// Close stops the server and frees the store. It is safe to call twice.
func (s *Store) Close() {
	s.closed.Do(func() {
		if s.socket != nil {
			s.socket.close()
		}
		if s.server != nil {
			s.server.Shutdown()
			s.server.WaitForShutdown()
		}
		_ = s.lock.Close() // the lock also ends with the process
	})
}
