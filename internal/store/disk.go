package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/dirs"
)

func unwritable(cause string) error {
	cause = cause[strings.LastIndex(cause, ":")+1:] // the agent need not learn the path
	return fmt.Errorf("the log's disk cannot be written (%s); the log goes on by itself once it can", strings.TrimSpace(cause))
}

// Writable implements bus.Disk.
func (s *Store) Writable() context.Context { return s.current.Load().writable }

// Stored implements bus.Disk.
func (s *Store) Stored(seq uint64) error {
	if seq <= s.stored.Load() {
		return nil
	}
	s.storing.Lock()
	defer s.storing.Unlock()
	run := s.current.Load()
	if seq <= s.stored.Load() {
		return nil
	} else if !run.damaged() {
		if err := run.copiers[0].Append(seq); err != nil {
			run.failToCopy(err) // on a full disk, the event is stored all the same
		}
	}
	if run.damaged() {
		return context.Cause(run.writable)
	}
	s.stored.Store(seq)
	return nil
}

// Missed implements bus.Disk.
func (s *Store) Missed() error {
	run := s.current.Load()
	if run.writable.Err() == nil {
		log := run.copiers[0].Stream
		log.Live = true
		if found, err := log.Check(); err == nil && found.Damaged() != nil {
			run.fail(errRestoring)
		}
	}
	return context.Cause(run.writable)
}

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
	top := filepath.Join(s.dir, "..", "..", "..") // above the state directory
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
