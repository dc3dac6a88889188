package store

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func mustOpen(t *testing.T, home string) *Store {
	t.Helper()
	s, err := Open(t.Context(), Config{Home: home, Log: testkit.Logger(t)})
	testkit.Must(t, err)
	t.Cleanup(s.Close)
	return s
}

func write(t *testing.T, s *Store, n int) {
	t.Helper()
	conn, err := s.Connect(events.Policy)
	testkit.Must(t, err)
	defer conn.Close()
	for range n {
		_, err := conn.Publish(t.Context(), events.Scope{}, events.PolicyLoaded{})
		testkit.Must(t, err)
	}
}

func refs(t *testing.T, home string) []Ref {
	t.Helper()
	list, err := List(home)
	testkit.Must(t, err)
	return list
}

// count returns the authentic events in a store, and whether it was running.
func count(t *testing.T, r Ref) (n int, wasRunning bool) {
	err := r.Visit(t.Context(), testkit.Logger(t), func(ctx context.Context, conn *bus.Conn, running bool) error {
		wasRunning = running
		return conn.Scan(ctx, bus.Selection{}, func(r bus.Record) error {
			n++
			return r.Fault
		})
	})
	if err != nil {
		t.Error(err)
	}
	return n, wasRunning
}

func TestServersStartedAtOnceGetAStoreEach(t *testing.T) {
	home := t.TempDir()
	stores := make([]*Store, 3)
	errs := make([]error, len(stores))
	var wg sync.WaitGroup
	for i := range stores {
		wg.Go(func() {
			stores[i], errs[i] = Open(t.Context(), Config{Home: home, Sync: i == 0, Log: testkit.Logger(t)})
		})
	}
	wg.Wait()
	testkit.Must(t, errors.Join(errs...))
	for i, s := range stores {
		ns := s.current.Load().server
		if ns.Addr() != nil || ns.JetStreamConfig().SyncAlways != (i == 0) {
			t.Errorf("server %d: address %v, %+v", i, ns.Addr(), ns.JetStreamConfig())
		}
		write(t, s, 20)
		s.Close()
	}
	list := refs(t, home)
	if len(list) != len(stores) {
		t.Fatalf("stores: %v", list)
	}
	for _, r := range list {
		if n, running := count(t, r); n != 20 || running {
			t.Errorf("store %d: %d events, running %v", r.Number, n, running)
		}
	}
	if s := mustOpen(t, home); s.Dir() != list[0].Dir {
		t.Errorf("a restart took %s", s.Dir())
	}
}

func TestRunningStoreIsPrivateAndReachable(t *testing.T) {
	for name, sub := range map[string]string{"short": "h", "long": strings.Repeat("long home ", 20)} {
		t.Run(name, func(t *testing.T) {
			home := filepath.Join(t.TempDir(), sub)
			dir := filepath.Join(home, "stores", "1")
			testkit.Must(t, os.MkdirAll(dir, 0o755))
			testkit.Must(t, os.WriteFile(filepath.Join(dir, socketFile), nil, 0o666)) // as if left by a killed server
			write(t, mustOpen(t, home), 2)
			if n, running := count(t, refs(t, home)[0]); n != 2 || !running {
				t.Errorf("%d events, running %v", n, running)
			}
			for path, want := range map[string]os.FileMode{dir: 0o700, filepath.Join(dir, socketFile): 0o600} {
				info, err := os.Stat(path)
				testkit.Must(t, err)
				if info.Mode().Perm() != want {
					t.Errorf("%s has mode %v", path, info.Mode())
				}
			}
		})
	}
}

func TestPeerMustBeTheOwner(t *testing.T) {
	peer, err := dial(mustOpen(t, t.TempDir()).Dir())
	testkit.Must(t, err)
	defer peer.Close()
	owner, err := ownUser()
	testkit.Must(t, err)
	if pid, err := checkPeer(peer, owner); err != nil || pid != os.Getpid() {
		t.Errorf("the peer is process %d: %v", pid, err)
	}
	if _, err := checkPeer(peer, owner+"1"); err == nil {
		t.Error("another user's connection passed")
	}
}

func TestVisitingAnIdleStoreHindersNobody(t *testing.T) {
	home := t.TempDir()
	first := mustOpen(t, home)
	write(t, first, 3)
	first.Close()
	ref := refs(t, home)[0]
	if err := ref.Join(t.Context(), testkit.Logger(t), nil); !errors.Is(err, ErrIdle) {
		t.Errorf("Join: %v", err)
	}
	var others sync.WaitGroup
	testkit.Must(t, ref.Visit(t.Context(), testkit.Logger(t), func(context.Context, *bus.Conn, bool) error {
		for range 3 {
			others.Go(func() {
				if n, _ := count(t, ref); n != 3 {
					t.Errorf("another visitor saw %d events", n)
				}
			})
		}
		second := mustOpen(t, home)
		if second.Dir() == ref.Dir {
			t.Error("a server took the store that is being read")
		}
		write(t, second, 1)
		return nil
	}))
	others.Wait()
}

func TestReaderLearnsThatTheServerStopped(t *testing.T) {
	home := t.TempDir()
	s := mustOpen(t, home)
	err := refs(t, home)[0].Visit(t.Context(), testkit.Logger(t), func(ctx context.Context, _ *bus.Conn, _ bool) error {
		s.Close()
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, ErrStopped) {
		t.Errorf("got %v", err)
	}
}

func TestUnusableStoreFailsStartUp(t *testing.T) {
	for _, blocked := range []string{"stores", "stores/1/jetstream"} {
		home := t.TempDir()
		path := filepath.Join(home, blocked)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(t, os.WriteFile(path, nil, 0o600))
		if _, err := Open(t.Context(), Config{Home: home, Log: testkit.Logger(t)}); err == nil || !strings.Contains(err.Error(), home) {
			t.Errorf("with a file at %s: %v", blocked, err)
		}
	}
}

// BenchmarkCheck checks a store of 1 GB, as a start does and as a command does.
func BenchmarkCheck(b *testing.B) {
	s, err := Open(b.Context(), Config{Home: b.TempDir(), Log: quiet})
	testkit.Must(b, err)
	writeLarge(b, s, 1<<13, 1<<17)
	indexes, err := stream(s.dir, bus.LogStream).Blocks()
	testkit.Must(b, err)
	awaitCopies(b, s, len(indexes)-1)
	s.Close()
	for name, quick := range map[string]bool{"start": true, "whole": false} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := inspect(s.dir, checkMode{quick: quick})
				testkit.Must(b, err)
			}
		})
	}
}

// BenchmarkPublish is one event's way into the log and its copy.
func BenchmarkPublish(b *testing.B) {
	s, err := Open(b.Context(), Config{Home: b.TempDir(), Log: quiet})
	testkit.Must(b, err)
	defer s.Close()
	writeLarge(b, s, b.N, 400)
}

func BenchmarkOpen(b *testing.B) {
	for name, fresh := range map[string]bool{"first": true, "again": false} {
		b.Run(name, func(b *testing.B) {
			home := b.TempDir()
			for b.Loop() {
				s, err := Open(b.Context(), Config{Home: home, Log: slog.New(slog.DiscardHandler)})
				testkit.Must(b, err)
				b.StopTimer()
				s.Close()
				if fresh {
					home = b.TempDir()
				}
				b.StartTimer()
			}
		})
	}
}
