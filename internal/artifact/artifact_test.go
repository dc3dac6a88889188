package artifact_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func onEachBackend(t *testing.T, test func(*testing.T, artifact.Store)) {
	t.Run("folder", func(t *testing.T) { test(t, artifact.Open(&config.Config{Home: t.TempDir()}, nil)) })
	t.Run("stream", func(t *testing.T) {
		b := testkit.NewBus(t)
		test(t, artifact.Open(&config.Config{NATSURL: b.URL}, b.As(events.Browser)))
	})
}

func put(t *testing.T, s artifact.Store, caller, name, content string) error {
	_, err := s.Put(t.Context(), artifact.Info{Name: name, Caller: caller}, []byte(content))
	return err
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestANameIsTakenOnceForEachCaller(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s artifact.Store) {
		var (
			racers sync.WaitGroup
			winner atomic.Value
		)
		for i := range 8 {
			racers.Go(func() {
				if err := put(t, s, "a", "x.txt", fmt.Sprint(i)); err != nil {
					is(t, err, artifact.ErrExists)
				} else if winner.Swap(fmt.Sprint(i)) != nil {
					t.Error("two have stored it")
				}
			})
		}
		racers.Wait()
		_, _, err := s.Get(t.Context(), "b", "x.txt")
		is(t, err, artifact.ErrNotFound)
		is(t, s.Remove(t.Context(), "b", "x.txt"), artifact.ErrNotFound)
		is(t, put(t, s, "b", "x.txt", ""), nil)
		if _, data, err := s.Get(t.Context(), "a", "x.txt"); err != nil || string(data) != winner.Load() {
			t.Errorf("it holds %q: %v", data, err)
		}
		own, _ := s.List(t.Context(), "a")
		if all, err := s.All(t.Context()); len(own) != 1 || len(all) != 2 {
			t.Errorf("listed %v of %v: %v", own, all, err)
		}
		is(t, s.Remove(t.Context(), "a", "x.txt"), nil)
		is(t, put(t, s, "a", "x.txt", "again"), nil)
		for _, name := range []string{"", ".", "..", "../x", "/etc/x", "a/b", `a\b`, ".x.txt.json", "a..b", "x.", "x\n", "x\x00", "a.*", strings.Repeat("x", 101)} {
			is(t, put(t, s, "a", name, ""), artifact.ErrName)
			_, _, err = s.Get(t.Context(), "a", name)
			is(t, err, artifact.ErrName)
			is(t, s.Remove(t.Context(), "a", name), artifact.ErrName)
		}
	})
}

func TestPastALimitNothingIsStored(t *testing.T) {
	s := artifact.Open(&config.Config{Home: t.TempDir()}, nil)
	is(t, put(t, s, "a", "large", strings.Repeat("x", artifact.MaxBytes+1)), artifact.ErrTooLarge)
	for i := range 200 {
		testkit.Must(t, put(t, s, "a", fmt.Sprint(i), ""))
	}
	is(t, put(t, s, "a", "more", ""), artifact.ErrFull)
	is(t, put(t, s, "b", "more", ""), nil)
}

func TestLinksAndAlteredFilesAreRefused(t *testing.T) {
	for _, linked := range []string{"artifacts", "artifacts/*", "artifacts/*/x.txt", "artifacts/*/.x.txt.json", ""} {
		home := t.TempDir()
		s := artifact.Open(&config.Config{Home: home}, nil)
		testkit.Must(t, put(t, s, "a", "x.txt", "first"))
		if linked == "" {
			paths, _ := filepath.Glob(home + "/artifacts/*/x.txt")
			testkit.Must(t, os.WriteFile(paths[0], []byte("other"), 0o600))
		} else {
			paths, _ := filepath.Glob(filepath.Join(home, linked))
			moved := filepath.Join(t.TempDir(), "moved")
			testkit.Must(t, errors.Join(os.Rename(paths[0], moved), os.Symlink(moved, paths[0])))
		}
		if _, data, err := s.Get(t.Context(), "a", "x.txt"); err == nil || put(t, s, "a", "x.txt", "second") == nil {
			t.Errorf("with a link at %q it read %q, or wrote", linked, data)
		}
	}
}

func TestASuggestedNameBecomesValidAndCanBeNumbered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		suggested := rapid.OneOf(rapid.String(), rapid.StringMatching(`([./\\ _é-]|[a-z]{1,40}){0,12}`)).Draw(t, "suggested")
		first, later := artifact.NameFor(suggested, 1), artifact.NameFor(suggested, rapid.IntRange(2, 201).Draw(t, "attempt"))
		if artifact.CheckName(first) != nil || artifact.CheckName(later) != nil || first == later {
			t.Fatalf("%q and %q", first, later)
		}
	})
}

func TestProgramsAreKnownByTheirExtension(t *testing.T) {
	for name, want := range map[string]string{
		"a.pdf.ExE": "an executable", "a.exe. ": "an executable", ".sh": "a script", "libc.so.6.1": "a library", "a.exe.pdf": "", "exe": "", "a.csv": "",
	} {
		if got := artifact.Runnable(name); got != want {
			t.Errorf("%q is %q, want %q", name, got, want)
		}
	}
}

func TestAStrayHiddenFileIsNoRecord(t *testing.T) {
	home := t.TempDir()
	s := artifact.Open(&config.Config{Home: home}, nil)
	testkit.Must(t, put(t, s, "a", "first", ""))
	folders, _ := filepath.Glob(home + "/artifacts/*")
	stray := filepath.Join(folders[0], ".x.json")
	for i, content := range []string{`{}`, `null`, `{"theme":"dark"}`, `{"version":1}`, `{"version":3,"name":"x"}`, `{"sha256":"00"}`} {
		testkit.Must(t, os.WriteFile(stray, []byte(content), 0o600))
		is(t, put(t, s, "a", fmt.Sprint(i), ""), nil)
		if all, err := s.All(t.Context()); len(all) != i+2 {
			t.Errorf("beside %s it listed %d: %v", content, len(all), err)
		}
	}
	testkit.Must(t, os.WriteFile(stray, []byte(`{"version":2,"sha256":"00"}`), 0o600))
	if _, err := s.List(t.Context(), "a"); err == nil || !strings.Contains(err.Error(), "upgrade Dragon Head") {
		t.Errorf("a record of a later format: %v", err)
	}
}
