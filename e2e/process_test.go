package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// chromiums lists the command lines, by process id, that name the home's own temporary directory.
func chromiums(h *rig.Home) map[int]string {
	out, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,user=,args=").Output()
	testkit.Must(h.T, err)
	found := map[int]string{}
	for line := range strings.Lines(string(out)) {
		if pid, err := strconv.Atoi(strings.Fields(line)[0]); err == nil && strings.Contains(line, "--user-data-dir="+h.Tmp+"/") {
			found[pid] = line
		}
	}
	return found
}

func TestNoChromiumOrProfileOutlivesTheServer(t *testing.T) {
	for name, end := range map[string]func(*rig.Agent) error{
		"end of input": func(a *rig.Agent) error { return a.Session.Close() },
		"SIGKILL":      func(a *rig.Agent) error { return a.Cmd.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, "<p>Hello</p>")
			running := chromiums(v.Home)
			for _, line := range running {
				if strings.Contains(line, "--no-sandbox") || strings.Contains(line, "--remote-debugging-port") || strings.Fields(line)[1] == "root" {
					t.Errorf("Chromium runs as %s", line)
				}
			}
			if len(running) == 0 {
				t.Fatal("no Chromium was found to watch")
			}
			testkit.Must(t, end(v.Agent))
			testkit.Eventually(t, "Chromium and its profile are gone", func() bool {
				left, _ := filepath.Glob(filepath.Join(v.Tmp, "*"))
				return len(chromiums(v.Home)) == 0 && len(left) == 0
			})
		})
	}
}

func TestACrashIsReportedAndRelaunchesAreLimited(t *testing.T) {
	v := visit(t, expensePage)
	v.Held(v.submit())
	for restart := 1; restart <= 4; restart++ {
		for pid, line := range chromiums(v.Home) {
			if !strings.Contains(line, "--type=") {
				_ = syscall.Kill(pid, syscall.SIGKILL) // a wrapper script goes with the browser
			}
		}
		v.Fails(v.Read(obj{}), "session_lost", fmt.Sprintf("restart #%d.*cookies and pending approvals are lost", restart))
		if restart <= 3 {
			v.Open(v.site.URL)
		}
	}
	v.Fails(v.Call("navigate", obj{"url": v.site.URL}), "browser_unavailable", "more than 3 times")
	if list := v.Run("approvals", "list", "--json"); strings.Contains(list, `"pending"`) {
		t.Errorf("an approval outlived its session: %s", list)
	}
	v.arrived(expense, 0)
}

func TestAChromiumThatCannotStartIsExplainedAfterTheHandshake(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	fake := filepath.Join(home.Tmp, "chrome")
	script := "#!/bin/sh\ncase \"$*\" in *--no-sandbox*) echo dropped >&2; exit 9;; esac\n" +
		"echo 'Running as root without --no-sandbox is not supported.' >&2\nexit 1\n"
	testkit.Must(t, os.WriteFile(fake, []byte(script), 0o755))
	a := home.Env("CHROME_PATH=" + fake).Agent()
	r := a.Call("navigate", obj{"url": "http://localhost:9/"})
	if a.Fails(r, "browser_unavailable", "(?i)sandbox"); strings.Contains(r.Text, "dropped") {
		t.Errorf("the sandbox was dropped: %s", r.Text)
	}
}

func TestAServerIsNotReadyUntilItsChromiumStarts(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, "SERVE_HEALTH_ADDR=127.0.0.1:0")
	chromium := regexp.MustCompile(`Chrome: .* at (.+)`).FindStringSubmatch(home.Run("doctor"))[1]
	wrapper := filepath.Join(home.Tmp, "chrome")
	testkit.Must(t, os.WriteFile(wrapper, []byte("#!/bin/sh\n[ -e \"$0.mended\" ] && exec '"+chromium+"' \"$@\"\n"), 0o755))
	server := home.Env("CHROME_PATH=" + wrapper).Serve()
	testkit.Eventually(t, "the launch fails", func() bool { return strings.Contains(server.Log(), "Chromium did not start") })
	home.Env("SERVE_HEALTH_ADDR=" + regexp.MustCompile(`probes" addr=(\S+)`).FindStringSubmatch(server.Log())[1])
	if home.Command("health").Run() == nil || !strings.Contains(home.Log(), "Chromium has not started") {
		t.Error("a server with no Chromium says that it is ready")
	}
	testkit.Must(t, os.WriteFile(wrapper+".mended", nil, 0o644))
	testkit.Eventually(t, "it is ready", func() bool { return home.Command("health").Run() == nil })
}

func TestAMacAppRunsOnlyWhileASessionIsOpen(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	chromium := regexp.MustCompile(`Chrome: .* at (.+)`).FindStringSubmatch(home.Run("doctor"))[1]
	app := filepath.Join(home.Tmp, "Chrome.app/Contents/MacOS/Chrome")
	testkit.Must(t, os.MkdirAll(filepath.Dir(app), 0o755))
	testkit.Must(t, os.WriteFile(app, []byte("#!/bin/sh\nexec '"+chromium+"' \"$@\"\n"), 0o755))
	hasAll(t, home.Env("CHROME_PATH="+app).Run("doctor"), "Dock clicks")
	stopped := func() bool {
		profiles, _ := filepath.Glob(filepath.Join(home.Tmp, "dh-chrome-*"))
		return profiles == nil
	}
	a := home.Agent()
	if a.Call("get_usage_report", nil); !stopped() {
		t.Error("the app started before any session")
	}
	for range 2 {
		first, second := a.OK(a.Call("session", obj{"op": "open"})), a.OK(a.Call("session", obj{"op": "open"}))
		a.OK(a.Call("session", obj{"op": "close", "session": first.Str("session")}))
		a.Expect(a.Read(obj{"session": second.Str("session")}), "url", "about:blank")
		a.OK(a.Call("session", obj{"op": "close", "session": second.Str("session")}))
		testkit.Eventually(t, "the app ends", stopped)
	}
	hasNone(t, home.Log(), "crashed")
}

func TestTwoServersShareAHomeAndLoseNoEvent(t *testing.T) {
	t.Parallel()
	home, site := rig.NewHome(t), rig.NewSite(t, rig.Routes{"/": rig.HTML(expensePage)})
	agents := make([]*rig.Agent, 2)
	var wg sync.WaitGroup
	for i := range agents {
		wg.Go(func() {
			agents[i] = home.Agent()
			for n := range 10 {
				agents[i].Open(fmt.Sprintf("%s/?agent=%d&n=%d", site.URL, i, n))
			}
		})
	}
	wg.Wait()
	for _, a := range agents {
		home.Run("approvals", "approve", a.Held(a.On("click", "Confirm expense", nil)))
		a.OK(a.Ask().In("result"))
		testkit.Must(t, a.Session.Close())
	}
	count := map[string]int{}
	for line := range strings.Lines(home.Run("audit", "export")) {
		var e struct {
			Type string
			Data struct{ Moment string }
		}
		testkit.Must(t, json.Unmarshal([]byte(line), &e))
		count[strings.TrimSuffix(strings.TrimPrefix(e.Type, "dragonhead."), ".v1")+e.Data.Moment]++ // screenshots count apart
	}
	if count["call.requested"] != 26 || count["call.completed"] != 26 || count["page.changed"] != 22 || count["session.closed"] != 2 || site.Hits(expense) != 2 {
		t.Errorf("the log holds %v, and the site had %d expenses", count, site.Hits(expense))
	}
	if sessions := home.Run("audit", "sessions", "--json"); strings.Count(sessions, "\n") != 2 {
		t.Errorf("the sessions are\n%s", sessions)
	}
}

func TestTheDemoAndTheSelfTest(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, "NAVIGATION_ALLOW_PRIVATE_NETWORK=false")
	slack, hooks := home.UseSlack(nil), useReceiver(t, home)
	out := home.Run("demo")
	for _, want := range []string{"reached the site: 0", "scripted reviewer", "reached the site: 1", "[CARD_1]", "approval.resolved"} {
		if !strings.Contains(out, want) {
			t.Errorf("the demo does not say %q:\n%s", want, out)
		}
	}
	if out := home.Run("--self-test"); !strings.HasSuffix(out, "Self-test: PASS\n") {
		t.Errorf("the self-test says\n%s", out)
	}
	if n := slack.Hits("POST /api/chat.postMessage") + hooks.Hits("POST /teams") + hooks.Hits("POST /hook"); n != 0 {
		t.Errorf("a trial has sent people %d messages", n)
	}
}
