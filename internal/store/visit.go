package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/retry"
	"github.com/dragonhead/dragon-head/internal/sockerr"
)

const (
	busyTimeout   = 20 * time.Second // for a store that is starting, stopping or being repaired
	retryInterval = 20 * time.Millisecond
)

// Why a store could not be read.
var (
	ErrIdle    = errors.New("no server is running on the store")
	ErrStopped = errors.New("the server stopped while it was being read")
)

// Ref names a store that may or may not be running.
type Ref struct {
	Number  int
	Dir     string
	Started time.Time // when a server last took it
}

// Reader uses a store as the operator. Its context ends if the store's server stops.
type Reader func(ctx context.Context, conn *bus.Conn, running bool) error

// List returns the stores under home, in order. It creates nothing.
func List(home string) ([]Ref, error) {
	home, err := filepath.Abs(home) // a mirror links to their files
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(storesDir(home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the stores: %w", err)
	}
	var refs []Ref
	for _, entry := range entries {
		n, err := strconv.Atoi(entry.Name())
		if err != nil || !entry.IsDir() {
			continue
		}
		ref := Ref{Number: n, Dir: filepath.Join(storesDir(home), entry.Name())}
		lock, err := os.Stat(filepath.Join(ref.Dir, lockFile))
		if err == nil {
			ref.Started = lock.ModTime()
		} else if _, err := os.Stat(filepath.Join(ref.Dir, keysDir)); errors.Is(err, fs.ErrNotExist) {
			continue // its first server is only now making it
		}
		refs = append(refs, ref)
	}
	slices.SortFunc(refs, func(a, b Ref) int { return a.Number - b.Number })
	return refs, nil
}

// Visit calls read on the store: through its socket if it is running, and
// otherwise under its lock. Meanwhile a server that starts takes another store,
// so read should not linger in an idle one.
func (r Ref) Visit(ctx context.Context, log *slog.Logger, read Reader) error {
	waiting, cancel := context.WithTimeout(ctx, busyTimeout)
	defer cancel()
	err := retry.Every(retryInterval).Do(waiting, func() error {
		err := r.Join(ctx, log, read)
		if errors.Is(err, ErrIdle) {
			err = r.borrow(ctx, log, read)
		}
		if errors.Is(err, errLocked) {
			return err
		}
		return retry.Permanent(err)
	})
	if errors.Is(err, errLocked) {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("%w and has kept it for %v: let the other dragon-head command finish", err, busyTimeout))
	}
	return err
}

func (r Ref) borrow(ctx context.Context, log *slog.Logger, read Reader) error {
	lock, err := takeLock(r.Dir, (*flock.Flock).TryRLock)
	if err != nil {
		return err
	}
	defer lock.Close()
	found, err := inspect(r.Dir, checkMode{})
	if err != nil {
		return err
	}
	return found.readMirror(ctx, log, read)
}

// VisitChecked is Visit for reading all of a log. It checks a running store's files too, since its server cannot deliver from one that is damaged.
func (r Ref) VisitChecked(ctx context.Context, log *slog.Logger, read Reader) error {
	if r.Running() {
		found, err := inspect(r.Dir, checkMode{live: true})
		// Trimming removes files while they are being checked, which may look like a loss once.
		if err == nil && found.damage() != nil {
			found, err = inspect(r.Dir, checkMode{live: true})
		}
		if err != nil {
			return err
		} else if found.damage() != nil {
			return found.readMirror(ctx, log, read)
		}
	}
	return r.Visit(ctx, log, read)
}

// Join is Visit for a running store only. Any other gives ErrIdle.
func (r Ref) Join(ctx context.Context, log *slog.Logger, read Reader) error {
	peer, err := dial(r.Dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, sockerr.Refused) {
		return ErrIdle
	}
	if err != nil {
		return err
	}
	defer peer.Close()
	if err := keepPrivate(r.Dir); err != nil {
		return err
	}
	id, err := bus.LoadIdentity(filepath.Join(r.Dir, keysDir), bus.Operator)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	hangUp := context.AfterFunc(ctx, func() { peer.Close() })
	conn, err := bus.Connect("", id, log, nats.SetCustomDialer(dialed{peer}), nats.SkipHostLookup(), nats.NoReconnect(),
		nats.Timeout(busyTimeout), nats.ClosedHandler(func(*nats.Conn) { cancel(ErrStopped) }))
	hangUp()
	if err != nil {
		if !r.Running() {
			return ErrIdle
		}
		return err
	}
	defer conn.Close()
	err = read(ctx, conn, true)
	if err != nil && (conn.NATS().IsClosed() || !r.Running()) {
		return ErrStopped
	}
	return err
}

// Running reports whether a server has the store.
func (r Ref) Running() bool {
	peer, err := dial(r.Dir)
	if err == nil {
		peer.Close()
	}
	return err == nil
}

// dialed hands nats.go a connection that is already made.
type dialed struct{ conn net.Conn }

func (d dialed) Dial(string, string) (net.Conn, error) { return d.conn, nil }
