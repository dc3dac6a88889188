package store

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"

	"github.com/dragonhead/dragon-head/internal/bus"
)

const mirrorPattern = "dragon-head-read-*"

// removeOldMirrors clears up after commands that were killed, as by the end of a pipe.
func removeOldMirrors() {
	found, _ := filepath.Glob(filepath.Join(os.TempDir(), mirrorPattern)) // the pattern is well formed
	for _, dir := range found {
		info, err := os.Lstat(dir)
		if err != nil || !info.IsDir() || time.Since(info.ModTime()) < time.Minute {
			continue // a new one may have no lock yet
		}
		lock, err := takeLock(dir, (*flock.Flock).TryLock)
		if err == nil {
			_ = lock.Close()
			_ = os.RemoveAll(dir) // the next command tries again
		}
	}
}

// readMirror calls read on a server of its own, which has a mended likeness of the store. A NATS server writes to what it opens.
func (v survey) readMirror(ctx context.Context, log *slog.Logger, read Reader) error {
	if d := v.damage(); d != nil {
		log.Warn(d.Error())
	}
	removeOldMirrors()
	dir, err := os.MkdirTemp("", mirrorPattern)
	if err == nil {
		defer os.RemoveAll(dir)
		inUse := flock.New(filepath.Join(dir, lockFile))
		defer inUse.Close()
		err = inUse.Lock()
	}
	for i := 0; err == nil && i < len(v.streams); i++ {
		err = v.streams[i].Mirror(streamDir(dir, filepath.Base(v.streams[i].Dir)))
	}
	if err != nil {
		return fmt.Errorf("reading a store takes some megabytes in the temporary folder, which TMPDIR names: %w", err)
	}
	guests, err := bus.NewGuests(bus.ReadKeyring(filepath.Join(v.dir, keysDir)))
	if err != nil {
		return err
	}
	ns, err := startServer(ctx, serverOptions{dir: dir, users: guests.Logins, setup: guests.Setup, log: &serverLog{log: log.With("store", v.dir)}})
	if err != nil {
		return err
	}
	defer stopServer(ns)
	conn, err := bus.Connect("", guests.Operator, log, nats.InProcessServer(ns), nats.Timeout(busyTimeout))
	if err != nil {
		return err
	}
	defer conn.Close()
	return read(ctx, conn, false)
}
