package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/store"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
	"github.com/dragonhead/dragon-head/services/audit/seal"
)

var logEvents = flag.Int("events", 1_000_000, "the size of BenchmarkLargeLog's log")

// fillLog writes signed results, a thousand to a session, while the real audit service seals them.
func fillLog(b *testing.B, state string, n int) {
	s, err := store.Open(b.Context(), store.Config{Home: state, Log: testkit.Logger(b)})
	testkit.Must(b, err)
	defer s.Close()
	connect := func(role bus.Role) *bus.Conn {
		conn, err := s.Connect(role)
		testkit.Must(b, err)
		return conn
	}
	browser, sealer := connect(events.Browser), connect(events.Audit)
	defer browser.Close()
	defer sealer.Close()
	ctx, stop := context.WithCancel(b.Context())
	stopped := make(chan error, 1)
	go func() {
		stopped <- audit.Run(ctx, audit.Config{Bus: sealer, Log: testkit.Logger(b), KeyFile: filepath.Join(state, "seal.key")})
	}()
	defer func() { stop(); testkit.Must(b, <-stopped) }()

	result := events.CallCompleted{Reply: events.Reply{Tool: "act", Status: events.StatusOK, Result: []byte(`{"status":"ok","changes":"` + strings.Repeat("word ", 50) + `"}`)}}
	var writers errgroup.Group
	writers.SetLimit(32)
	for session := range n / 1000 {
		writers.Go(func() (err error) {
			for i := 0; i < 1000 && err == nil; i++ {
				_, err = browser.Publish(b.Context(), events.Scope{Session: fmt.Sprint("s", session), Call: fmt.Sprint("c", i)}, result)
			}
			return err
		})
	}
	testkit.Must(b, writers.Wait())
	for tick, sealed := time.Tick(time.Second), uint64(0); sealed < uint64(n); <-tick {
		note, err := audit.LatestCheckpoint(b.Context(), sealer)
		testkit.Must(b, err)
		if all, err := seal.ParseAll(note); err == nil {
			sealed = all[0].Size
		}
	}
}

func BenchmarkLargeLog(b *testing.B) {
	home := rig.NewHome(b)
	fillLog(b, filepath.Join(home.Dir, "state"), *logEvents)
	// When it opens a store, NATS reads the last two minutes again, to go on refusing duplicates. Just now, that is most of the log.
	aged := time.After(2 * time.Minute)
	export, err := os.Create(filepath.Join(home.Dir, "export.ndjson"))
	testkit.Must(b, err)
	exporting := home.Command("audit", "export")
	exporting.Stdout = export
	testkit.Must(b, exporting.Run())
	testkit.Must(b, export.Close())

	verify := func(args ...string) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				// The peak that wait4 reports starts from the parent's, so the child's own is read while it runs.
				cmd, began, peak := home.Command(append([]string{"audit", "verify"}, args...)...), time.Now(), 0
				testkit.Must(b, cmd.Start())
				done := make(chan error, 1)
				go func() { done <- cmd.Wait() }()
				for tick := time.Tick(20 * time.Millisecond); len(done) == 0; <-tick {
					status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
					_, kB, _ := strings.Cut(string(status), "VmHWM:")
					_, _ = fmt.Sscan(kB, &peak)
				}
				testkit.Must(b, <-done)
				b.ReportMetric(float64(*logEvents)/time.Since(began).Seconds(), "events/s")
				b.ReportMetric(float64(peak)/1024, "peak-MB")
			}
		}
	}
	start := func(b *testing.B) {
		for b.Loop() {
			before, began := strings.Count(home.Log(), "msg=ready"), time.Now()
			agent := home.Agent()
			testkit.Eventually(b, "the services are ready", func() bool { return strings.Count(home.Log(), "msg=ready") == before+4 })
			b.ReportMetric(float64(time.Since(began).Milliseconds()), "ms-to-ready")
			testkit.Must(b, agent.Session.Close())
		}
	}
	b.Run("start-at-once", start)
	b.Run("verify-store-at-once", verify())
	b.Run("verify-export", verify(export.Name()))
	<-aged
	b.Run("verify-store", verify())
	b.Run("start", start)
}
