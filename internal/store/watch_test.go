package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/store/blocks"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// severalBlocks is a number of events of 512 kB that fills four blocks and part of a fifth.
const severalBlocks = 65

// filled returns a state directory whose one store has those events, and a copy of each finished block.
func filled(t *testing.T) string {
	home := t.TempDir()
	s := mustOpen(t, home)
	writeLarge(t, s, severalBlocks, 1<<19)
	awaitCopies(t, s, 4)
	s.Close()
	return home
}

func awaitCopies(t testing.TB, s *Store, n int) {
	t.Helper()
	testkit.Eventually(t, "the finished blocks are copied", func() bool {
		found, _ := filepath.Glob(filepath.Join(stream(s.dir, bus.LogStream).Copies, "*.s2"))
		return len(found) == n
	})
}

// rot changes a file in place and leaves its time, as a failing disk does.
func rot(t *testing.T, path string, change func([]byte)) {
	t.Helper()
	info, err := os.Stat(path)
	testkit.Must(t, err)
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	change(data)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	testkit.Must(t, err)
	_, err = file.Write(data)
	testkit.Must(t, errors.Join(err, file.Close(), os.Chtimes(path, info.ModTime(), info.ModTime())))
}

// secondRecord is where a block's second record has its length, sequence and time.
func secondRecord(block []byte) []byte {
	const hasHeaders = 1 << 31
	return block[binary.LittleEndian.Uint32(block)&^hasHeaders:]
}

// readAll has the store's own server deliver the whole log.
func readAll(ctx context.Context, s *Store) (n int, err error) {
	conn, err := s.Connect(bus.Operator)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Writable(), cancel)()
	err = conn.Scan(ctx, bus.Selection{}, func(r bus.Record) error {
		n++
		return r.Fault
	})
	return n, err
}

func TestARunningServerLosesNothingToDamage(t *testing.T) {
	t.Parallel()
	// cacheLife is how long NATS must be left alone before it reads a block's file again. Nothing shows that it has passed.
	const cacheLife = 12 * time.Second
	zeros := func(b []byte) { clear(secondRecord(b)[:64]) }
	cases := []struct {
		name   string
		old    bool // the damaged block is a finished one
		writes bool // the server meets the damage as it stores an event, not as it delivers one
		change func([]byte)
		store  *Store
	}{
		{name: "zeros in an old block", old: true, change: zeros},
		{name: "the log's first bytes", old: true, change: func(b []byte) { clear(b[:4096]) }},
		{name: "zeros", change: zeros},
		{name: "zeros before a write", writes: true, change: zeros},
		{name: "a changed sequence", change: func(b []byte) { secondRecord(b)[4] ^= 0x80 }},
		{name: "a changed body in an old block", old: true, change: func(b []byte) { secondRecord(b)[1<<18]++ }},
		{name: "a changed body", change: func(b []byte) { b[len(b)/2]++ }},
	}
	const written = 20
	for i, c := range cases {
		cases[i].store = mustOpen(t, t.TempDir())
		if c.old {
			writeLarge(t, cases[i].store, written, 1<<19)
			awaitCopies(t, cases[i].store, 1)
		} else {
			writeLarge(t, cases[i].store, written, 600)
		}
	}
	time.Sleep(cacheLife)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := c.store
			path, first := stream(s.dir, bus.LogStream).BlockPath(1), s.current.Load()
			intact, err := os.ReadFile(path)
			testkit.Must(t, err)
			rot(t, path, c.change)
			if c.writes {
				conn, err := s.Connect(events.Policy)
				testkit.Must(t, err)
				defer conn.Close()
				if e, err := conn.Publish(t.Context(), events.Scope{}, events.PolicyLoaded{}); err == nil {
					t.Errorf("an event was confirmed as number %d", e.Seq)
				}
			}
			testkit.Eventually(t, "a new server delivers every event", func() bool {
				n, err := readAll(t.Context(), s)
				return s.current.Load() != first && err == nil && (n == written || c.writes && n == written+1)
			})
			if now, _ := os.ReadFile(path); !bytes.HasPrefix(now, intact) {
				t.Errorf("the block has %d bytes of %d", len(now), len(intact))
			}
			write(t, s, 1)
			testkit.Must(t, Ref{Dir: s.dir}.Check())
		})
	}
}

func TestACutUnderLoadLosesNothingThatAnyoneWasToldOf(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, t.TempDir())
	conn, err := s.Connect(events.Policy)
	testkit.Must(t, err)
	defer conn.Close()
	reader, err := s.Connect(bus.Operator)
	testkit.Must(t, err)
	defer reader.Close()
	var (
		told    sync.Map // each event's id, by sequence
		latest  atomic.Uint64
		writers sync.WaitGroup
	)
	note := func(e events.Event) {
		if id, _ := told.LoadOrStore(e.Seq, e.ID); id != e.ID {
			t.Errorf("two events had number %d", e.Seq)
		}
	}
	ctx, stop := context.WithCancel(t.Context())
	defer writers.Wait()
	defer stop()
	follower, err := reader.Follow(ctx, bus.Selection{}, func(_ context.Context, e events.Event) {
		note(e)
		latest.Store(e.Seq)
	})
	testkit.Must(t, err)
	for range 4 {
		writers.Go(func() {
			for pace := time.Tick(time.Millisecond); ctx.Err() == nil; <-pace {
				if e, err := conn.Publish(ctx, events.Scope{}, events.PolicyLoaded{}); err == nil {
					note(e)
				}
			}
		})
	}
	for range 8 {
		run, before := s.current.Load(), latest.Load()
		testkit.Eventually(t, "events flow", func() bool { return latest.Load() > before+20 })
		testkit.Must(t, os.Truncate(stream(s.dir, bus.LogStream).BlockPath(1), 1000))
		testkit.Eventually(t, "the server is replaced", func() bool { return s.current.Load() != run })
		if err := context.Cause(s.Writable()); err != nil {
			t.Fatal(err)
		}
	}
	stop()
	writers.Wait()
	<-follower.Done()
	var last uint64
	testkit.Must(t, reader.Scan(t.Context(), bus.Selection{}, func(r bus.Record) error {
		if last++; r.Seq != last {
			t.Errorf("event %d stands in place %d", r.Seq, last)
		}
		note(r.Event)
		told.Delete(r.Seq)
		return r.Fault
	}))
	for seq := range told.Range {
		t.Errorf("event %d is gone", seq)
	}
}

func TestDamageThatNobodyReadsIsFoundToo(t *testing.T) {
	s := mustOpen(t, filled(t))
	copier := s.current.Load().copiers[0]
	rot(t, copier.BlockPath(3), func(b []byte) { b[len(b)/2]++ })
	for turn := range 4 {
		if err := copier.Recheck(turn); errors.Is(err, blocks.ErrDamaged) != (turn == 2) {
			t.Errorf("turn %d gave %v", turn, err)
		}
	}
}

func TestAServerWhoseCopyIsGoneTooDoesNothingMore(t *testing.T) {
	home := filled(t)
	s := mustOpen(t, home)
	conn, err := s.Connect(events.Policy)
	testkit.Must(t, err)
	defer conn.Close()
	log := stream(s.dir, bus.LogStream)
	rot(t, log.BlockPath(2), func(b []byte) { b[len(b)/2]++ })
	testkit.Must(t, os.RemoveAll(log.Copies))
	ref := refs(t, home)[0]
	testkit.Eventually(t, "the server frees the store", func() bool { return !ref.Running() })
	if _, err := conn.Publish(t.Context(), events.Scope{}, events.PolicyLoaded{}); !errors.Is(err, bus.ErrRefused) || !errors.Is(err, errGivenUp) {
		t.Errorf("a write gave %v", err)
	}
	if authentic, lost := sequences(t, ref); len(authentic) != severalBlocks-1 || len(lost) != 1 {
		t.Errorf("read %v, and lost %v", authentic, lost)
	}
	if next := mustOpen(t, home); len(next.Passed) != 1 {
		t.Errorf("the next server took %s", next.dir)
	}
}

func TestAStartChecksWhatHasChangedAndACommandChecksAll(t *testing.T) {
	home := filled(t)
	ref := refs(t, home)[0]
	log := stream(ref.Dir, bus.LogStream)
	rot(t, log.BlockPath(2), func(b []byte) { b[len(b)/2]++ })
	if found, err := inspect(ref.Dir, checkMode{quick: true}); err != nil || found.damage() != nil {
		t.Errorf("a quick check read an unchanged block: %v, %v", found.damage(), err)
	}
	if err := ref.Check(); err == nil || !strings.Contains(err.Error(), "no event is lost") {
		t.Errorf("a whole check gave %v", err)
	}

	// As if a server had cut one block and was killed before it noticed.
	testkit.Must(t, errors.Join(os.Truncate(log.BlockPath(3), 100), os.Remove(log.BlockPath(4))))
	before := digests(t, ref.Dir)
	if authentic, lost := sequences(t, ref); len(authentic) != severalBlocks || lost != nil || !maps.Equal(before, digests(t, ref.Dir)) {
		t.Errorf("read %v, and lost %v", authentic, lost)
	}
	s := mustOpen(t, home)
	if n, err := readAll(t.Context(), s); s.Passed != nil || n != severalBlocks || err != nil {
		t.Errorf("a server passed %v, and read %d: %v", s.Passed, n, err)
	}
	testkit.Must(t, ref.Check())
}

func TestTrimmingTakesTheCopiesTooAndRestartsNothing(t *testing.T) {
	s := mustOpen(t, filled(t))
	setup, err := s.Connect(bus.Setup)
	testkit.Must(t, err)
	defer setup.Close()
	first := s.current.Load()
	testkit.Must(t, setup.Trim(t.Context(), bus.LogStream, 42)) // most of the third block, which the server then rewrites
	awaitCopies(t, s, 2)
	writeLarge(t, s, 8, 1<<19)
	testkit.Must(t, setup.Trim(t.Context(), bus.LogStream, severalBlocks+6)) // and most of the last
	write(t, s, 1)
	awaitCopies(t, s, 0)
	if n, err := readAll(t.Context(), s); n != 3 || err != nil || s.current.Load() != first {
		t.Errorf("read %d: %v", n, err)
	}
	testkit.Must(t, Ref{Dir: s.dir}.Check())
}
