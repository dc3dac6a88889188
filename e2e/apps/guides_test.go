//go:build apps

package apps

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

var (
	transcript = regexp.MustCompile("(?ms)^```console\n(.*?)^```$")
	// A step is a command or a call, with the lines that its output must have.
	guideStep = regexp.MustCompile(`(?m)^([$→]) (.*)\n((?:[^$→].*\n)*)`)
	// A reader leaves these running in a terminal of their own.
	serverCommand = regexp.MustCompile(`dragon-head (console|serve)$`)
)

// newcomer follows the guides. They write the site, the latest approval and the latest session with fixed names, and "…" for any text.
type newcomer struct {
	*rig.Agent
	t                       *testing.T
	site, approval, session string
}

// The guides are one story, and the README's example is a step of it.
func TestTheGuidesWorkAsWritten(t *testing.T) {
	t.Parallel()
	site := NewDjango(t)
	home := rig.NewHome(t, "NAVIGATION_ALLOW_PRIVATE_NETWORK=false", "CONSOLE_ADDR=127.0.0.1:0")
	home.Env("PATH=" + filepath.Dir(home.Program) + string(os.PathListSeparator) + os.Getenv("PATH"))
	n := &newcomer{Agent: home.Agent(), t: t, site: site.URL}
	for _, guide := range []string{"connect", "admin", "../../README", "sign-in", "review", "audit", "team"} {
		n.follow("../../docs/guides/" + guide + ".md")
	}
	for sql, want := range map[string]string{
		"select first_name, last_name from auth_user where id in (8, 9, 11) order by id": "First7|Lindqvist\nFirst8|Okafor\nInes|Last10",
		"select count(*), sum(is_superuser) from auth_user":                              "301|1",
	} {
		if got := site.Query(sql); got != want {
			t.Errorf("%s gives %q, want %q", sql, got, want)
		}
	}
}

func (n *newcomer) follow(path string) {
	text, err := os.ReadFile(path)
	testkit.Must(n.t, err)
	blocks := transcript.FindAllStringSubmatch(string(text), -1)
	if blocks == nil {
		n.t.Fatalf("%s has no commands", path)
	}
	for _, block := range blocks {
		for _, step := range guideStep.FindAllStringSubmatch(block[1], -1) {
			line := strings.NewReplacer("http://localhost:8000", n.site, "3f1c", n.approval, "h2prdbzs", n.session).Replace(step[2])
			want := n.pattern(step[3])
			do := n.call
			if step[1] == "$" {
				do = n.command
			}
			got := do(line, want)
			if !want.MatchString(got) {
				n.t.Errorf("%s: %s\ngave\n%s\nand not\n%s", path, line, got, step[3])
			}
		}
	}
}

// pattern matches an output that has the lines, in order.
func (n *newcomer) pattern(lines string) *regexp.Regexp {
	lines = strings.NewReplacer("← ", "", "http://localhost:8000", n.site, "3f1c9a70b2de", "…").Replace(lines)
	return regexp.MustCompile(strings.NewReplacer("…", ".*", "\n", "(?s:.*)").Replace(regexp.QuoteMeta(lines)))
}

func (n *newcomer) call(line string, _ *regexp.Regexp) string {
	tool, arguments, _ := strings.Cut(line, " ")
	var args obj
	testkit.Must(n.t, json.Unmarshal([]byte(arguments), &args))
	r := n.Call(tool, args)
	if r.Str("status") == "failed" {
		n.t.Fatalf("%s gave %s", line, r.Text)
	}
	n.approval, n.session = cmp.Or(r.Str("approval_id"), n.approval), cmp.Or(r.Str("session"), n.session)
	return r.Text
}

// command must succeed. A server runs until the test ends.
func (n *newcomer) command(line string, want *regexp.Regexp) string {
	background := serverCommand.MatchString(line)
	if background {
		line = "exec env " + line
	}
	var output testkit.Buffer
	cmd := exec.Command("sh", "-c", line)
	cmd.Env, cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = n.Command().Env, n.Dir, strings.NewReader(AdminPassword), &output, &output
	testkit.Must(n.t, cmd.Start())
	if background {
		n.t.Cleanup(func() {
			_ = cmd.Process.Signal(syscall.SIGTERM)
			_ = cmd.Wait()
		})
		testkit.Eventually(n.t, line+" is ready", func() bool { return want.MatchString(output.String()) })
	} else if err := cmd.Wait(); err != nil {
		n.t.Fatalf("%s: %v\n%s", line, err, output.String())
	}
	return output.String()
}
