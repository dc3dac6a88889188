package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

const markupPage = `<title>Expense</title><p>ada@example.com wrote &lt;script&gt;alert(1)&lt;/script&gt;</p>
	<form method=post action=/expenses><p>Total: $900.00</p><label>Note <input name=note></label><button>Confirm expense</button></form>`

// approvedExpense plays a session with a held and approved action, and stops its server.
func approvedExpense(home *rig.Home) browsing {
	v := visitFrom(home, markupPage)
	v.OK(v.On("type", "Note", "typed-by-the-agent"))
	v.Run("approvals", "approve", v.Held(v.submit()))
	v.Ask()
	v.Read(obj{})
	v.arrived(expense, 1)
	testkit.Eventually(v.T, "a picture is in the log", func() bool { return strings.Contains(v.Run("audit", "export"), `"moment"`) })
	testkit.Must(v.T, v.Session.Close())
	return v
}

func jsonLines[T any](t testing.TB, text string) (all []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var one T
		testkit.Must(t, json.Unmarshal([]byte(line), &one))
		all = append(all, one)
	}
	return all
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(data)
}

// refused ends the test unless a command fails and says something.
func refused(home *rig.Home, says string, args ...string) {
	home.T.Helper()
	before := len(home.Log())
	if out, err := home.Command(args...).Output(); err == nil || !strings.Contains(home.Log()[before:], says) {
		home.T.Fatalf("%v should fail with %q: %v\n%s", args, says, err, out)
	}
}

type verified struct{ Sealed, Unsealed, Outside, Faults int }

func TestASessionCanBeReplayedReportedAndProved(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	outside := filepath.Join(home.Dir, "checkpoints")
	v := approvedExpense(home.Env("AUDIT_CHECKPOINT_FILE=" + outside))
	id := jsonLines[struct{ ID string }](t, v.Run("audit", "sessions", "--json"))[0].ID

	type step struct {
		Seq       int
		Result    json.RawMessage
		Delivered bool
	}
	steps := slices.DeleteFunc(jsonLines[step](t, v.Run("audit", "replay", id, "--json")), func(s step) bool { return !s.Delivered })
	var replayed []string
	for _, s := range steps {
		replayed = append(replayed, string(s.Result))
	}
	if got := strings.Join(replayed, "\n"); got != v.Transcript() {
		t.Errorf("replay gives\n%s\nand the client got\n%s", got, v.Transcript())
	}
	if then := v.Run("audit", "replay", id, "--at", strconv.Itoa(steps[2].Seq)); !strings.Contains(then, "Confirm expense") || strings.Contains(then, "Received") {
		t.Errorf("at the hold, the agent knew\n%s", then)
	}
	if out := v.Run("policy", "backtest", home.Write("same.json", readFile(t, "../services/policy/internal/rules/defaults.json")), "--json"); out != "" {
		t.Errorf("unchanged rules changed something: %s", out)
	}
	for filter, want := range map[string]bool{"--decision=hold": true, "--rule=require-approval-financial-action": true, "--site=127.0.0.1": true, "--decision=block": false, "--until=2001-01-01": false} {
		if strings.Contains(v.Run("audit", "sessions", "--json", filter), id) != want {
			t.Errorf("sessions %s: want listed = %v", filter, want)
		}
	}

	page := readFile(t, filepath.Join(home.Dir, strings.TrimSpace(v.Run("audit", "report", id))))
	for text, want := range map[string]bool{"as they were sealed": true, "data:image/png;base64,": true, "&lt;script&gt;alert(1)": true, "<script": false, "ada@example.com": false} {
		if strings.Contains(page, text) != want {
			t.Errorf("the report should hold %q: %v", text, want)
		}
	}

	// A sceptic has the export, the first public key and the outside checkpoints, and no home.
	key := strings.TrimSpace(v.Run("audit", "key"))
	v.Run("audit", "key", "--rotate")
	later := visitFrom(home, "<h1>Later</h1>")
	testkit.Must(t, later.Session.Close())
	export, sceptic := v.Run("audit", "export"), rig.NewHome(t)
	verify := func(text string) []string {
		return []string{"audit", "verify", sceptic.Write("export.ndjson", text), "--key", key, "--checkpoint", outside, "--json"}
	}
	lines := slices.Collect(strings.Lines(export))
	for _, text := range []string{export, "\ufeff" + strings.ReplaceAll(export, "\n", "\r\n") + "\r\n"} {
		if r := jsonLines[verified](t, sceptic.Run(verify(text)...))[0]; r != (verified{Sealed: len(lines) - 1, Outside: len(lines) - 1}) {
			t.Errorf("of %d lines: %+v", len(lines), r)
		}
	}
	refused(sceptic, "cannot be trusted", verify(strings.Replace(export, "$900", "$100", 1))...)
	refused(sceptic, "the log ends before them", verify(strings.Join(lines[:len(lines)-3], ""))...)
}

func TestSinksGetEachEventInOrderAcrossRestartsAndOutages(t *testing.T) {
	t.Parallel()
	var posts atomic.Int32
	siem := rig.NewSite(t, rig.Routes{"/events": func(w http.ResponseWriter, r *http.Request) {
		if posts.Add(1)%11 == 2 || r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}})
	home := rig.NewHome(t, "AUDIT_SINK_URL="+siem.URL+"/events", "AUDIT_SINK_AUTHORIZATION=Bearer token", "AUDIT_CHECKPOINT_URL="+siem.URL+"/checkpoints", "AUDIT_LOG_MAX_BYTES=600")
	dir := filepath.Join(home.Dir, "audit")
	home.Env("AUDIT_LOG_DIR=" + dir)
	killed := visitFrom(home, "<button>One</button>")
	killed.Click("One")
	testkit.Must(t, killed.Cmd.Process.Kill())
	_ = killed.Session.Close() // it was killed
	v := visitFrom(home, "<button>Two</button>")
	v.Click("Two")
	before := v.Run("audit", "export")
	testkit.Eventually(t, "the receiver has caught up", func() bool {
		return slices.Contains(siem.Bodies("POST /events"), strings.TrimSpace(before[strings.LastIndex(before[:len(before)-1], "\n"):]))
	})
	testkit.Must(t, v.Session.Close())

	var firsts []string
	for _, body := range siem.Bodies("POST /events") {
		if !slices.Contains(firsts, body) {
			firsts = append(firsts, body)
		}
	}
	if got := strings.Join(firsts, "\n") + "\n"; !strings.HasPrefix(got, before) {
		t.Errorf("the receiver got\n%s\nof\n%s", got, before)
	}
	v.Run("audit", "verify", "--checkpoint", home.Write("posted", strings.Join(siem.Bodies("POST /checkpoints"), "")))

	files, err := filepath.Glob(filepath.Join(dir, "*.ndjson"))
	testkit.Must(t, err)
	all := ""
	for _, file := range files {
		all += readFile(t, file)
	}
	if calls := strings.Count(all, `"type":"TOOL_CALL"`); calls != 4 || len(files) < 2 {
		t.Errorf("%d calls in %d files:\n%s", calls, len(files), all)
	}
	v.Run("audit", "replay", home.Write("all.ndjson", all))
}

func TestALogVerifiesAndReplaysAcrossATrim(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	v := approvedExpense(home)
	id := jsonLines[struct{ ID string }](t, v.Run("audit", "sessions", "--json"))[0].ID
	export, replay, skill := v.Run("audit", "export"), v.Run("audit", "replay", id), v.Run("skill", "record", id)

	trimming := home.Env("AUDIT_RETAIN_BYTES=1").Agent()
	testkit.Eventually(t, "the log is trimmed", func() bool { return trimmed(home, "call.requested") })
	trimming.Open(v.site.URL + "/")
	testkit.Must(t, trimming.Session.Close())

	if r := jsonLines[verified](t, v.Run("audit", "verify", "--json"))[0]; r.Sealed <= strings.Count(export, "\n") || r.Unsealed != 0 {
		t.Errorf("across the cut: %+v", r)
	}
	if !strings.HasPrefix(v.Run("audit", "export"), export) || v.Run("audit", "replay", id) != replay || v.Run("skill", "record", id) != skill {
		t.Error("the archive does not give back what was trimmed")
	}
	if !strings.Contains(readFile(t, filepath.Join(home.Dir, strings.TrimSpace(v.Run("audit", "report", id)))), "data:image/png") {
		t.Error("the screenshots were lost")
	}
	testkit.Must(t, os.RemoveAll(filepath.Join(home.Dir, "state", "archive")))
	refused(home, "they are missing", "audit", "verify")
	v.Run("audit", "verify", "--trimmed")
}

func TestTheUsageReportIsFoldedFromTheLog(t *testing.T) {
	v := visit(t, "<button>One</button>")
	v.Click("One")
	v.Click("One")
	v.Read(obj{})
	if r := v.Call("get_usage_report", obj{}); fmt.Sprint(r.Fields["actions_executed"]) != "3" {
		t.Errorf("got %s", r.Text)
	}
}

// The fixtures were written by the first release, and must never be rewritten.
func TestStoredFormatsOfEveryVersionOpenAndVerify(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	fixture, err := filepath.Abs("testdata/log-v1")
	testkit.Must(t, err)
	testkit.Must(t, os.CopyFS(filepath.Join(home.Dir, "state"), os.DirFS(filepath.Join(fixture, "state"))))
	testkit.Must(t, filepath.WalkDir(filepath.Join(home.Dir, "state"), func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) }))
	export := filepath.Join(fixture, "export.ndjson")
	against := []string{"audit", "verify", "--key", filepath.Join(fixture, "key.txt"), "--checkpoint", filepath.Join(fixture, "checkpoint.txt")}
	home.Run(against...)
	home.Run(append(against, export)...)
	if home.Run("audit", "export") != readFile(t, export) {
		t.Error("the store no longer gives the export that it gave")
	}
	changed(home, "sent 0 approved person")
	testkit.Must(t, visitFrom(home, "<h1>Later</h1>").Session.Close())
	if r := jsonLines[verified](t, home.Run(append(against, "--json")...)); len(r) != 1 || r[0].Sealed <= r[0].Outside {
		t.Errorf("a server did not go on with the old log: %+v", r)
	}
}

func TestTwoSealersShareAnExternalLogThatSetupTrims(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, "AUDIT_RETAIN_BYTES=1")
	home.UseBus()
	for _, name := range []string{"audit", "audit", "policy", "hitl", "browser"} {
		home.Serve(name)
	}
	v := approvedExpense(home)
	testkit.Eventually(t, "the session has closed", func() bool { return strings.Contains(v.Run("audit", "export"), "session.closed") })
	testkit.Eventually(t, "all is sealed and trimmed", func() bool {
		v.Run("setup", "trim")
		return trimmed(home, "session.closed") && strings.Contains(v.Run("audit", "export"), "session.closed")
	})
	if r := jsonLines[verified](t, v.Run("audit", "verify", "--json"))[0]; r.Sealed < 30 || r.Faults != 0 {
		t.Errorf("across the cut: %+v", r)
	}
}
