package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func logFile(home *rig.Home, name string) string {
	return filepath.Join(home.Dir, "state/stores/1/jetstream/$G/streams/DH", name)
}

func logBlock(home *rig.Home) string { return logFile(home, "msgs/1.blk") }

// releasedState is a home with the state directory that the first release wrote.
func releasedState(t *testing.T) *rig.Home {
	home := rig.NewHome(t, noDefaults)
	testkit.Must(t, os.CopyFS(filepath.Join(home.Dir, "state"), os.DirFS("testdata/log-v1/state")))
	testkit.Must(t, os.Chmod(filepath.Join(home.Dir, "state/seal.key"), 0o600))
	return home
}

func releasedCheckpoint(home *rig.Home) string {
	return home.Write("checkpoint.txt", readFile(home.T, "testdata/log-v1/checkpoint.txt"))
}

func alter(t *testing.T, path string, change func([]byte) []byte) []byte {
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	data = change(data)
	testkit.Must(t, os.WriteFile(path, data, 0o600))
	return data
}

// submits has a new server make one write.
func submits(home *rig.Home) {
	v := visitFrom(home, `<form method=post action=/notes><button>Keep</button></form>`)
	v.Click("Keep")
	v.arrived("POST /notes", 1)
	testkit.Must(home.T, v.Session.Close())
}

func TestADamagedLogIsReportedExportedLeftAloneAndRepaired(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"zeros":      func(b []byte) []byte { clear(b[len(b)/4:][:4096]); return b },
		"one byte":   func(b []byte) []byte { b[len(b)/2]++; return b },
		"a torn end": func(b []byte) []byte { return b[:len(b)-7] },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := releasedState(t)
			damaged := alter(t, logBlock(home), damage)
			fails := func(args ...string) string {
				t.Helper()
				cmd := home.Command(args...)
				cmd.Stderr = nil
				out, err := cmd.CombinedOutput()
				if err == nil {
					t.Fatalf("%v passed:\n%s", args, out)
				}
				return string(out)
			}
			gap := regexp.MustCompile(`events (\d+( to \d+)?) are lost`).FindStringSubmatch(fails("audit", "verify"))
			if gap == nil {
				t.Fatalf("verify names no range:\n%s", fails("audit", "verify"))
			}
			hasAll(t, fails("doctor"), "has lost events "+gap[1])

			was, now := strings.Split(testdata(t, "log-v1/export.ndjson"), "\n"), strings.Split(home.Run("audit", "export"), "\n")
			lost := 0
			for i := range was {
				if strings.Contains(now[i], "dragonhead.log.lost.v1") {
					lost++
				} else if now[i] != was[i] {
					t.Errorf("line %d is\n%s", i+1, now[i])
				}
			}
			if lost == 0 || lost > 8 {
				t.Errorf("%d lines are lost", lost)
			}

			submits(home)
			submits(home)
			hasAll(t, home.Log(), "going on in the next")
			if records := home.Run("audit", "tail", "--type", "log.damaged"); strings.Count(records, "has lost events ["+gap[1]+"]") != 1 {
				t.Errorf("the new log has\n%s", records)
			}
			if data, _ := os.ReadFile(logBlock(home)); !bytes.Equal(data, damaged) {
				t.Error("the damaged file was changed")
			}

			hasAll(t, home.Run("audit", "repair"), "Store 1 is usable again", gap[0], "Store 2 needs no repair")
			submits(home)
			if block, _ := os.ReadFile(logBlock(home)); len(block) < len(damaged)+4096 {
				t.Error("the next server did not take the repaired store")
			}
			export := home.Write("export.ndjson", home.Run("audit", "export"))
			hasAll(t, home.Run("audit", "verify", export, "--checkpoint", releasedCheckpoint(home)), "from a repair by", gap[0], "0 later ones are not yet sealed")
			kept, _ := filepath.Glob(filepath.Join(home.Dir, "state/stores/1/damaged/*/DH/1.blk"))
			if len(kept) != 1 {
				t.Errorf("the originals are %v", kept)
			}
		})
	}
}

func TestARunningServerRestoresAFileThatIsCut(t *testing.T) {
	t.Parallel()
	home := releasedState(t)
	v := visitFrom(home, `<form method=post action=/notes><button>Keep</button></form>`)
	testkit.Must(t, os.Truncate(logBlock(home), 26_015))
	testkit.Eventually(t, "the log is restored", func() bool { return strings.Contains(home.Log(), "the log can be written again") })
	v.Click("Keep")
	v.arrived("POST /notes", 1)
	testkit.Must(t, v.Session.Close())
	hasAll(t, home.Run("audit", "verify", "--checkpoint", releasedCheckpoint(home)), "confirms it", "0 later ones are not yet sealed")
	hasNone(t, home.Run("audit", "export"), "dragonhead.log.lost.v1")
}

func TestWhatCanBeRebuiltIs(t *testing.T) {
	t.Parallel()
	home := releasedState(t)
	for _, name := range []string{"obs/sessions/o.dat", "obs/proposals/meta.inf", "meta.inf", "msgs/index.db", "../DH_STATE/msgs/1.blk", "../../../../keys/public.json"} {
		alter(t, logFile(home, name), func(b []byte) []byte { return b[:3] })
	}
	if home.Run("audit", "export") != testdata(t, "log-v1/export.ndjson") {
		t.Error("the export differs")
	}
	submits(home)
	hasNone(t, home.Log(), "going on in the next")
	hasAll(t, home.Run("audit", "verify", "--checkpoint", releasedCheckpoint(home)), "confirms it")
}

func TestAnExternalServersLogIsSealedPastAGap(t *testing.T) {
	for name, mended := range map[string]bool{"mended first": true, "cut by the server": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := rig.NewHome(t, noDefaults)
			nats := home.UseBus()
			work := func() {
				defer home.Serve("policy", "hitl", "audit", "browser").Stop()
				submits(home)
			}
			work()
			before := strings.Count(home.Run("audit", "export"), "\n")
			nats.Restart(func(dir string) {
				alter(t, filepath.Join(dir, "jetstream/$G/streams/DH/msgs/1.blk"), func(b []byte) []byte {
					if mended {
						b[len(b)/2]++
						return b
					}
					return b[:len(b)-7]
				})
				if mended {
					hasAll(t, home.Run("audit", "repair", "--nats-data", dir), "Mended 1 files")
				}
			})
			home.Env("NATS_URL="+nats.URL).Run("setup", "stream")
			work()
			if home.Command("audit", "verify").Run() == nil {
				t.Error("verify passed before the repair")
			}
			hasAll(t, home.Run("audit", "repair"), "The log is usable again")
			hasAll(t, home.Run("audit", "verify"), "from a repair by", "0 later ones are not yet sealed")
			if export := home.Run("audit", "export"); strings.Count(export, "dragonhead.log.lost.v1") != 1 || strings.Count(export, "\n") <= before {
				t.Errorf("the export is\n%s", export)
			}
		})
	}
}
