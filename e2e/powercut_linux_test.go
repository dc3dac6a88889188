package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// tracedCall matches the start of a call in strace's output: the thread, the file, and for a write its length and offset.
var tracedCall = regexp.MustCompile(`^(\d+) +(?:pwrite64|fsync)\(\d+<([^>]*)>(?:, ""\.\.\., (\d+), (\d+))?`)

// onTheDisk returns how many of a file's bytes a power cut must leave: those written before a sync of it began that has ended.
// It is none unless the file's folder has been synced too.
func onTheDisk(trace, file string) int {
	var written, synced, named int
	unfinished := map[string]func(){} // by thread
	for line := range strings.Lines(trace) {
		thread, _, _ := strings.Cut(line, " ")
		if call := tracedCall.FindStringSubmatch(line); call != nil {
			length, _ := strconv.Atoi(call[3])
			offset, _ := strconv.Atoi(call[4])
			before := written
			switch {
			case call[2] != file:
				unfinished[thread] = func() { named = before }
			case length > 0:
				unfinished[thread] = func() { written = offset + length }
			default:
				unfinished[thread] = func() { synced = before }
			}
		}
		if finish := unfinished[thread]; finish != nil && strings.Contains(line, "= ") && !strings.Contains(line, "= -1") {
			finish()
			delete(unfinished, thread)
		}
	}
	if named == 0 {
		return 0
	}
	return synced
}

func TestAPowerCutLeavesTheRecordOfAWriteThatHasArrived(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, noDefaults)
	block, traceFile := logBlock(home), filepath.Join(home.Dir, "trace")
	traces := make(chan []byte, 1)
	v := browsing{site: rig.NewSite(t, rig.Routes{
		"/": rig.HTML(`<button onclick="n.textContent++">Count</button><p id=n>0</p><form method=post action=/notes><button>Keep</button></form>`),
		"/notes": func(http.ResponseWriter, *http.Request) {
			trace, _ := os.ReadFile(traceFile) // an empty one fails the test
			traces <- trace
		},
	})}
	v.Agent = home.AgentUnder("strace", "--follow-forks", "--detach-on=execve", "--decode-fds=path", "--string-limit=0", "--signal=none",
		"--trace=pwrite64,fsync", "--trace-path="+block, "--trace-path="+filepath.Dir(block), "--output="+traceFile)
	v.Open(v.site.URL + "/")
	v.Click("Count")
	if trace := readFile(t, traceFile); !strings.Contains(trace, "pwrite64") || strings.Contains(trace, "fsync") {
		t.Errorf("a page and a plain click made these calls:\n%s", trace)
	}
	v.Click("Keep")
	v.arrived("POST /notes", 1)
	testkit.Must(t, v.Session.Close())

	// Of the server's files, only that much of the log is left.
	left := readFile(t, block)[:onTheDisk(string(<-traces), block)]
	testkit.Must(t, os.RemoveAll(filepath.Join(home.Dir, "state/stores/1/jetstream")))
	testkit.Must(t, os.RemoveAll(filepath.Join(home.Dir, "state/stores/1/copies-v1")))
	testkit.Must(t, os.MkdirAll(filepath.Dir(block), 0o700))
	testkit.Must(t, os.WriteFile(block, []byte(left), 0o600))

	hasAll(t, home.Run("audit", "changes", "--json"), "/notes", `"unknown"`)
	submits(home)
	hasNone(t, home.Log(), "going on in the next")
	hasAll(t, home.Run("audit", "verify"), " 0 later ones are not yet sealed")
}
