// Package store keeps the log on this machine, in an embedded NATS server.
//
// A store is a numbered directory under <home>/stores. A server takes the first free one with [Open],
// and holds its file lock. Operator commands find them all with [List], and read each with [Ref.Visit], which changes nothing.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/process"
	"github.com/dragonhead/dragon-head/internal/store/blocks"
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
	// Passed lists the damaged stores that Open has left untouched on its way to this one.
	Passed []*Damage
	// Mended is what Repair has found, or nil.
	Mended *Damage

	dir      string
	cfg      Config
	lock     *flock.Flock
	current  atomic.Pointer[serverRun]
	socket   *socket // nil unless opened by Open
	released sync.Once

	storing sync.Mutex    // held while stored is raised, or relied on not to rise
	stored  atomic.Uint64 // the highest sequence that a service may have been told of

	stopWatching context.CancelFunc // nil unless opened by Open
	watching     sync.WaitGroup

	syncing sync.Mutex
	synced  int // the first block that may hold something which is not on the disk
}

// serverRun is the store's server from one start to its stop.
type serverRun struct {
	server   *server.Server
	writable context.Context
	fail     context.CancelCauseFunc // ends writable
	copiers  []*blocks.Copier        // the log's first
}

// Open takes the first free store that is not damaged, making it if need be, and admits operator commands to it.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	var passed []*Damage
	for n := 1; n <= maxStores; n++ {
		dir := filepath.Join(storesDir(cfg.Home), strconv.Itoa(n))
		s, err := claim(ctx, dir, cfg)
		if damage, damaged := errors.AsType[*Damage](err); damaged {
			cfg.Log.Warn("leaving a store untouched, and going on in the next: "+damage.Error(), "store", dir)
			passed = append(passed, damage)
		} else if err == nil {
			s.Passed = passed
			return s, nil
		} else if !errors.Is(err, errLocked) {
			return nil, fmt.Errorf("open the log in %s: %w; DRAGON_HEAD_HOME names another state directory", dir, err)
		}
	}
	return nil, fmt.Errorf("all %d stores under %s are in use: stop a server, or set DRAGON_HEAD_HOME", maxStores, cfg.Home)
}

func storesDir(home string) string { return filepath.Join(home, "stores") }

func claim(ctx context.Context, dir string, cfg Config) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s, err := open(ctx, dir, cfg, false)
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
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stopWatching = stop
	s.watching.Go(func() { s.watch(watching) })
	return s, nil
}

var errLocked = errors.New("another process has the store open")

// takeLock locks a store with try, which is flock's TryLock or TryRLock.
func takeLock(dir string, try func(*flock.Flock) (bool, error)) (*flock.Flock, error) {
	if err := keepPrivate(dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	locked, err := try(lock)
	if err == nil && !locked {
		err = errLocked
	}
	return lock, err
}

// open locks dir and starts its server. A log that has lost events is mended only with repair, and otherwise its *Damage is the error.
func open(ctx context.Context, dir string, cfg Config, repair bool) (_ *Store, err error) {
	lock, err := takeLock(dir, (*flock.Flock).TryLock)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, cfg: cfg, lock: lock}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	found, err := inspect(dir, checkMode{quick: !repair})
	if err != nil {
		return nil, err
	}
	s.Mended = found.damage()
	if d := s.Mended; d != nil && (d.Keys != nil || !repair && !d.restorable) {
		return nil, d
	}
	if _, err := found.mend(cfg.Log); err != nil {
		return nil, err
	}
	s.stored.Store(found.streams[0].Last)
	keys := filepath.Join(dir, keysDir)
	if found.keys == nil {
		err = bus.MendKeys(keys)
	} else { // the store is new
		_, err = bus.CreateKeys(keys)
	}
	if err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) start(ctx context.Context) error {
	setup, err := bus.LoadIdentity(filepath.Join(s.dir, keysDir), bus.Setup)
	if err != nil {
		return err
	}
	run := &serverRun{}
	run.writable, run.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	for _, name := range bus.Streams() {
		run.copiers = append(run.copiers, &blocks.Copier{Stream: stream(s.dir, name)})
	}
	if err := run.copiers[0].Append(0); err != nil {
		run.failToCopy(err) // the log can still be read
	}
	log := &serverLog{log: s.cfg.Log.With("store", s.dir), fail: run.fail}
	run.server, err = startServer(ctx, serverOptions{dir: s.dir, syncAlways: s.cfg.Sync, users: setup.Keyring, setup: setup, log: log})
	if err == nil {
		s.current.Store(run)
	}
	return err
}

// Dir is the store's directory.
func (s *Store) Dir() string { return s.dir }

// InProcessConn implements nats.InProcessConnProvider, with whichever server the store has now.
func (s *Store) InProcessConn() (net.Conn, error) { return s.current.Load().server.InProcessConn() }

// Connect joins the store's server in a role. The caller closes the connection before the store.
func (s *Store) Connect(role bus.Role) (*bus.Conn, error) {
	id, err := bus.LoadIdentity(filepath.Join(s.dir, keysDir), role)
	if err != nil {
		return nil, err
	}
	conn, err := bus.Connect("", id, s.cfg.Log, nats.InProcessServer(s), nats.Timeout(busyTimeout))
	if err == nil {
		conn.UseDisk(s)
	}
	return conn, err
}

// Close stops the server and frees the store. It is safe to call twice.
func (s *Store) Close() {
	if s.stopWatching != nil {
		s.stopWatching()
		s.watching.Wait()
	}
	s.release()
}

func (s *Store) release() {
	s.released.Do(func() {
		if s.socket != nil {
			s.socket.close()
		}
		if run := s.current.Load(); run != nil {
			if err := errors.Join(run.stop(), run.copiers[0].Close()); err != nil {
				s.cfg.Log.Warn("the store may count as damaged", "error", err)
			}
		}
		_ = s.lock.Close() // the lock also ends with the process
	})
}
