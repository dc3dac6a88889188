package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var quiet = slog.New(slog.DiscardHandler)

// digests has the content of each file under dir.
func digests(t rapid.TB, dir string) map[string][32]byte {
	all := map[string][32]byte{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			all[strings.TrimPrefix(path, dir)] = sha256.Sum256(data)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// sequences reads a store, and returns the sequences of its authentic events and of its lost ones.
func sequences(t rapid.TB, r Ref) (authentic, lost []uint64) {
	err := r.VisitChecked(context.Background(), quiet, func(ctx context.Context, conn *bus.Conn, _ bool) error {
		return conn.Scan(ctx, bus.Selection{}, func(r bus.Record) error {
			if errors.Is(r.Fault, bus.ErrLost) {
				lost = append(lost, r.Seq)
				return nil
			}
			authentic = append(authentic, r.Seq)
			return r.Fault
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	return authentic, lost
}

func writeLarge(t testing.TB, s *Store, n, size int) {
	conn, err := s.Connect(events.Policy)
	testkit.Must(t, err)
	defer conn.Close()
	for range n {
		_, err := conn.Publish(t.Context(), events.Scope{}, events.PolicyLoaded{Source: strings.Repeat("x", size)})
		testkit.Must(t, err)
	}
}

func TestDamageToAnyFileLosesOnlyTheEventsThatItCovers(t *testing.T) {
	t.Parallel()
	const written, size = 40, 600
	model := t.TempDir()
	s := mustOpen(t, model)
	writeLarge(t, s, written, size)
	browser, err := s.Connect(events.Browser)
	testkit.Must(t, err)
	_, err = browser.Put(t.Context(), "", &nats.Msg{Subject: bus.BlobPrefix + "picture", Data: []byte("pixels")})
	testkit.Must(t, err)
	browser.Close()
	s.Close()
	logBlock := strings.TrimPrefix(stream(s.dir, bus.LogStream).BlockPath(1), model)
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(digests(t, model))), func(name string) bool { return filepath.Base(name) == lockFile })

	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		home, err := os.MkdirTemp(root, "")
		must(err)
		must(os.CopyFS(home, os.DirFS(model)))
		file := rapid.OneOf(rapid.Just(logBlock), rapid.SampledFrom(files)).Draw(t, "file")
		data, err := os.ReadFile(home + file)
		must(err)
		at, span := rapid.IntRange(0, max(len(data)-1, 0)).Draw(t, "at"), len(data)
		switch how := rapid.SampledFrom([]string{"flip", "zeros", "cut", "remove"}).Draw(t, "how"); {
		case how == "remove" || len(data) == 0:
			must(os.Remove(home + file))
		case how == "cut":
			span -= at
			must(os.Truncate(home+file, int64(at)))
		case how == "flip":
			data[at], span = data[at]^1<<rapid.IntRange(0, 7).Draw(t, "bit"), 1
			must(os.WriteFile(home+file, data, 0o600))
		default:
			span = copy(data[at:], make([]byte, 4096))
			must(os.WriteFile(home+file, data, 0o600))
		}
		list, err := List(home)
		must(err)
		ref := list[0]
		before := digests(t, ref.Dir)
		untouched := func(by string) {
			if !maps.Equal(before, digests(t, ref.Dir)) {
				t.Fatalf("%s changed the store", by)
			}
		}

		authentic, lost := sequences(t, ref)
		untouched("reading")
		if len(authentic)+len(lost) != written || (lost != nil) != (file == logBlock) || len(lost) > span/size+2 {
			t.Fatalf("read %v, and lost %v", authentic, lost)
		}
		s, err := Open(context.Background(), Config{Home: home, Log: quiet})
		must(err)
		s.Close()
		if (s.dir != ref.Dir) != (s.Passed != nil) || lost != nil && s.Passed == nil || s.Passed != nil && lost == nil && !strings.HasSuffix(file, ".key") {
			t.Fatalf("a server took %s, and passed %v", s.dir, s.Passed)
		}
		if s.Passed != nil {
			untouched("a server")
		}
		if lost != nil {
			if want := []events.Range{{First: lost[0], Last: lost[len(lost)-1]}}; !slices.Equal(s.Passed[0].Lost, want) {
				t.Fatalf("a server says %v of %v", s.Passed[0].Lost, want)
			}
			s, err = ref.Repair(context.Background(), quiet)
			must(err)
			s.Close()
			must(ref.Check())
		}
		if now, _ := sequences(t, ref); !slices.Equal(now, authentic) {
			t.Fatalf("in the end it has %v of %v", now, authentic)
		}
	})
}

func TestTrimmingIsNoDamageAndAMissingBlockIs(t *testing.T) {
	home := t.TempDir()
	s := mustOpen(t, home)
	writeLarge(t, s, 48, 1<<20)
	setup, err := s.Connect(bus.Setup)
	testkit.Must(t, err)
	testkit.Must(t, setup.Trim(t.Context(), bus.LogStream, 10))
	setup.Close()
	ref, log := refs(t, home)[0], stream(s.dir, bus.LogStream)
	testkit.Must(t, ref.Check())
	s.Close()
	before := digests(t, s.dir)
	if authentic, lost := sequences(t, ref); len(authentic) != 38 || lost != nil || !maps.Equal(before, digests(t, s.dir)) {
		t.Fatalf("read %v, and lost %v", authentic, lost)
	}
	testkit.Must(t, os.Remove(filepath.Join(filepath.Dir(log.BlockPath(1)), "index.db")))
	testkit.Must(t, ref.Check())

	indexes, err := log.Blocks()
	testkit.Must(t, err)
	testkit.Must(t, errors.Join(os.RemoveAll(log.Copies), os.Remove(log.BlockPath(indexes[2]))))
	if authentic, lost := sequences(t, ref); len(lost) == 0 || len(authentic)+len(lost) != 38 {
		t.Errorf("read %v, and lost %v", authentic, lost)
	}
}
