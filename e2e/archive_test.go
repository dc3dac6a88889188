package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// trimmed reports whether the stream, without the archive, no longer has some text.
func trimmed(home *rig.Home, text string) bool {
	cmd := home.Command("audit", "tail", "-n", "1000", "--json")
	cmd.Env = append(cmd.Env, "AUDIT_ARCHIVE_DIR="+filepath.Join(home.Dir, "no-archive"))
	out, err := cmd.Output()
	testkit.Must(home.T, err)
	return !strings.Contains(string(out), text)
}

// archivedState is a home whose one session the first release has archived.
func archivedState(t *testing.T) *rig.Home {
	home := rig.NewHome(t, noDefaults)
	testkit.Must(t, os.CopyFS(filepath.Join(home.Dir, "state"), os.DirFS("testdata/archive-v1/state")))
	testkit.Must(t, os.Chmod(filepath.Join(home.Dir, "state/seal.key"), 0o600))
	return home
}

func TestEveryReaderCoversAnArchiveOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	home, untrimmed := archivedState(t).Reviewers("editor"), releasedState(t)
	export := testdata(t, "archive-v1/export.ndjson")
	if !trimmed(home, "session.") || home.Run("audit", "export") != export {
		t.Fatal("the session is not archived, or the export is not what it was")
	}
	hasAll(t, home.Run("audit", "verify", "--checkpoint", home.Write("kept.txt", testdata(t, "archive-v1/checkpoint.txt"))), "confirms it")

	ids := regexp.MustCompile(`"dh\.approval\.requested\.([^.]+)\.([^"]+)"`).FindStringSubmatch(export)
	session, approval := ids[1], ids[2]
	rules := home.Write("rules.json", "[]")
	for _, args := range [][]string{
		{"audit", "sessions", "--json"},
		{"audit", "sessions", "--decision", "hold"},
		{"audit", "tail", "--session", session[:6], "--json"},
		{"audit", "tail", "--type", "approval", "--json"},
		{"audit", "export", "--session", session},
		{"audit", "changes", "--json"},
		{"audit", "changes", "--since", "2020-01-01", "--csv"},
		{"audit", "replay", session},
		{"approvals", "show", approval[:6]},
		{"policy", "explain", approval},
		{"policy", "backtest", rules},
	} {
		if got, want := home.Run(args...), untrimmed.Run(args...); got != want || got == "" {
			t.Errorf("%v prints\n%s\nand before the trim\n%s", args, got, want)
		}
	}
	hasAll(t, home.Run("audit", "tail", "-n", "30"), "session.closed")

	address, _ := home.Console()
	editor := rig.SignIn(t, address, "editor")
	for _, path := range []string{"/history", "/changes?since=2020-01-01", "/approvals/" + approval} {
		_, page := editor.Get(path)
		hasAll(t, page, approval, "900")
	}
}

func TestAnOldLogKeepsItsLinesAndPadsItsNewSequences(t *testing.T) {
	t.Parallel()
	home := archivedState(t)
	submits(home) // padding begins once its audit service has started, and the others may be quicker
	upgraded := home.Run("audit", "export")
	submits(home)
	now := home.Run("audit", "export")
	added, kept := strings.CutPrefix(now, upgraded)
	if !kept || !strings.HasPrefix(now, testdata(t, "archive-v1/export.ndjson")) || added == "" || strings.Count(added, `{"specversion":"1.0","sequence":"000000`) != strings.Count(added, "\n") {
		t.Errorf("the export is\n%s", now)
	}
	for line := range strings.Lines(home.Run("audit", "tail", "-n", "1000", "--json")) {
		hasAll(t, now, line)
	}
	home.Run("audit", "verify", home.Write("export.ndjson", now))
}

func TestALogVerifiesAndGoesOnAfterEveryKeyIsReplaced(t *testing.T) {
	t.Parallel()
	home := archivedState(t)
	keys, listed := filepath.Join(home.Dir, "state/stores/1/keys"), home.Run("audit", "changes", "--json")
	running := home.Agent()
	refused(home, "stop it first", "setup", "replace-key", keys, "audit")
	testkit.Must(t, running.Session.Close())
	refused(home, "is not a role", "setup", "replace-key", keys, "../seal")
	for _, role := range bus.Roles {
		home.Run("setup", "replace-key", keys, string(role))
	}
	submits(home)
	reports := jsonLines[verified](t, home.Run("audit", "verify", "--json", "--checkpoint", home.Write("kept.txt", testdata(t, "archive-v1/checkpoint.txt"))))
	if len(reports) != 1 || reports[0].Faults != 0 || reports[0].Outside == 0 || reports[0].Sealed < reports[0].Outside+10 {
		t.Errorf("got %+v", reports)
	}
	hasAll(t, home.Run("audit", "changes", "--json"), listed, "/notes")
	hasNone(t, home.Run("audit", "tail", "-n", "1000"), "FAULT")
}

func TestADamagedArchiveIsReportedAndRepaired(t *testing.T) {
	t.Parallel()
	home := archivedState(t)
	files, _ := filepath.Glob(filepath.Join(home.Dir, "state/archive/*/*.gz"))
	alter(t, files[0], func(b []byte) []byte { return b[:len(b)/2] })
	refused(home, "are lost", "audit", "verify")
	hasAll(t, home.Run("audit", "sessions"), "lost")
	hasAll(t, home.Log(), "an archive has lost events")
	was, now := testdata(t, "archive-v1/export.ndjson"), home.Run("audit", "export")
	if strings.Count(now, "\n") != strings.Count(was, "\n") || now[:2000] != was[:2000] || now[len(now)-1000:] != was[len(was)-1000:] {
		t.Errorf("the export is\n%s", now)
	}
	hasAll(t, home.Run("audit", "repair"), "are lost")
	hasAll(t, home.Run("audit", "verify"), "from a repair by")
}
