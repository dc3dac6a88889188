package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/dirs"
	"github.com/dragonhead/dragon-head/internal/retry"
)

const (
	// MinFree is the room that a disk must have before a log that has found it full tries again.
	MinFree = 1 << 20

	probeFile     = "probe"
	probeInterval = 250 * time.Millisecond
)

func unwritable(cause string) error {
	return fmt.Errorf("the log's disk cannot be written (%s); the log goes on by itself once it can", cause)
}

// Writable implements bus.Disk.
func (s *Store) Writable() context.Context { return s.current.Load().writable }

// Sync implements bus.Disk.
func (s *Store) Sync() error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	log := stream(s.dir, bus.LogStream)
	indexes, err := log.Blocks()
	if err != nil || len(indexes) == 0 {
		return err
	}
	for _, index := range indexes {
		if index >= s.synced {
			err = errors.Join(err, syncFile(log.BlockPath(index)))
		}
	}
	last := indexes[len(indexes)-1]
	// A new file is safe only once its name is, and a new store once its folders are.
	top := filepath.Dir(filepath.Dir(storesDir(s.home)))
	for dir := filepath.Dir(log.BlockPath(last)); last != s.synced && len(dir) > len(top); dir = filepath.Dir(dir) {
		err = errors.Join(err, dirs.Sync(dir))
	}
	if err != nil {
		return fmt.Errorf("the log could not be put on the disk: %w", err)
	}
	s.synced = last
	return nil
}

func syncFile(path string) error {
	f, err := os.OpenFile(path, os.O_RDWR, 0) // Windows flushes only a file that is open for writing
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it has been trimmed
	} else if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// outlastFullDisk starts the server again whenever its disk has refused a write and takes them once more, until ctx ends.
func (s *Store) outlastFullDisk(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.Writable().Done():
		}
		err := retry.Every(probeInterval).Do(ctx, func() error {
			path := filepath.Join(s.dir, probeFile)
			if err := errors.Join(os.WriteFile(path, make([]byte, MinFree), 0o600), os.RemoveAll(path)); err != nil {
				return err
			}
			if err := s.stop(); err != nil {
				return err
			}
			return s.start(ctx)
		})
		if err == nil {
			s.cfg.Log.Warn("the log's disk can be written again")
		}
	}
}

// stop stops the server. A write that failed half way was never acknowledged, so what it left is taken away.
func (s *Store) stop() (err error) {
	run := s.current.Load()
	if run == nil {
		return nil
	}
	stopServer(run.server)
	for _, name := range bus.Streams() {
		if run.writable.Err() != nil {
			err = errors.Join(err, stream(s.dir, name).CutTornEnd())
		}
	}
	return err
}
