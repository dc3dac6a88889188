//go:build unix

package launch

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/target"
	"go.uber.org/goleak"
)

// stubborn is a fake browser that answers the greeting, has a child, and
// ignores the end of its pipe.
const stubborn = `head -c 1 <&3 >/dev/null
printf '{"id":1,"result":{"product":"Fake/156.0.0.0"}}\0' >&4
sh -c 'sleep 600; :' "$HOME" &
wait`

// TestMain doubles as the process that TestNothingSurvivesSIGKILL kills.
func TestMain(m *testing.M) {
	path := os.Getenv("CHROME_TEST_VICTIM")
	if path == "" {
		goleak.VerifyTestMain(m) // it exits
	}
	p, err := Launch(context.Background(), Options{Path: path})
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
	p.Close()
}

// installed returns the default browser, and the full one if that is another.
func installed(t testing.TB) []string {
	t.Helper()
	path, err := Find(os.Getenv("CHROME_PATH"), false)
	must(t, err)
	if full, err := Find("", true); err == nil && full != path {
		return []string{path, full}
	}
	return []string{path}
}

// ownTemp gives the test a TMPDIR of its own, by which its processes are known.
func ownTemp(t *testing.T) string {
	t.Helper()
	dir := openDir(t)
	t.Setenv("TMPDIR", dir)
	return dir
}

func launch(t *testing.T, opts Options) *Process {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // the browser must outlast it
	p, err := Launch(ctx, opts)
	must(t, err)
	t.Cleanup(p.Close)
	return p
}

// remains lists the files in tmp and the processes that name it, with their users.
func remains(t *testing.T, tmp string) []string {
	t.Helper()
	left, err := filepath.Glob(tmp + "/*")
	must(t, err)
	out, err := exec.Command("ps", "-Aww", "-o", "uid=,args=").Output()
	must(t, err)
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, tmp+"/") {
			left = append(left, strings.TrimSpace(line))
		}
	}
	return left
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

type result struct {
	TargetID, SessionID, ErrorText string
	TargetInfos                    []struct{ Type string }
	Result                         struct{ Value string }
}

func call(t *testing.T, p *Process, session, method, params string) (r result) {
	t.Helper()
	msg := &cdproto.Message{ID: 2, SessionID: target.SessionID(session), Method: cdproto.MethodType(method), Params: []byte(params)}
	must(t, p.Transport().Write(t.Context(), msg))
	var reply cdproto.Message
	for reply.ID != msg.ID {
		must(t, p.Transport().Read(t.Context(), &reply))
	}
	if reply.Error != nil {
		t.Fatalf("%s: %v", method, reply.Error)
	}
	must(t, json.Unmarshal(reply.Result, &r))
	return r
}

func TestRealBrowser(t *testing.T) {
	for _, path := range installed(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var hits atomic.Int32
			site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) }))
			defer site.Close()
			tmp := ownTemp(t)
			p := launch(t, Options{Path: path})

			if targets := call(t, p, "", "Target.getTargets", `{}`).TargetInfos; len(targets) > 0 {
				t.Errorf("started with targets %v", targets)
			}
			id := call(t, p, "", "Target.createTarget", `{"url":"about:blank"}`).TargetID
			session := call(t, p, "", "Target.attachToTarget", `{"flatten":true,"targetId":"`+id+`"}`).SessionID
			got := call(t, p, session, "Runtime.evaluate", `{"expression":"[innerWidth, matchMedia('(hover:hover) and (pointer:fine)').matches].join()"}`)
			if got.Result.Value != "1280,true" {
				t.Errorf("width and mouse are %q", got.Result.Value)
			}
			failure := call(t, p, session, "Page.navigate", `{"url":"`+site.URL+`"}`).ErrorText
			if failure != "net::ERR_PROXY_CONNECTION_FAILED" || hits.Load() > 0 {
				t.Errorf("the default context made %d requests and failed with %q", hits.Load(), failure)
			}
			for _, line := range remains(t, tmp) {
				if strings.Contains(line, "--no-sandbox") || strings.HasPrefix(line, "0 ") && strings.Contains(line, "--user-data-dir") {
					t.Errorf("runs as root or without the sandbox: %s", line)
				}
			}

			p.Close()
			<-p.Exited()
			if left := remains(t, tmp); len(left) > 0 {
				t.Errorf("left after Close: %q", left)
			}
		})
	}
}

func TestNothingSurvivesSIGKILL(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	for _, path := range append(installed(t), script(t, openDir(t), "fake", stubborn)) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			tmp := filepath.Join(openDir(t), "a b;$(c)")
			must(t, os.Mkdir(tmp, 0o755))
			victim := exec.Command(self)
			victim.Env = append(os.Environ(), "CHROME_TEST_VICTIM="+path, "TMPDIR="+tmp)
			victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			_, err := victim.StdinPipe()
			must(t, err)
			out, err := victim.StdoutPipe()
			must(t, err)
			must(t, victim.Start())
			line, _ := bufio.NewReader(out).ReadString('\n')
			before := remains(t, tmp)

			must(t, syscall.Kill(-victim.Process.Pid, syscall.SIGKILL))
			_ = victim.Wait()
			if line != "<nil>\n" || len(before) < 3 {
				t.Fatalf("launch said %q and left %q; want a profile, a watcher and a browser", line, before)
			}
			eventually(t, "nothing remains", func() bool { return len(remains(t, tmp)) == 0 })
		})
	}
}

func TestCrashEndsTheWholeGroup(t *testing.T) {
	tmp := ownTemp(t)
	p := launch(t, Options{Path: script(t, openDir(t), "fake", stubborn)})
	must(t, syscall.Kill(p.PID(), syscall.SIGKILL))
	<-p.Exited()
	p.Close()
	if left := remains(t, tmp); len(left) > 0 {
		t.Errorf("left: %q", left)
	}
}

func TestFailedStartGivesCauseAndRemedy(t *testing.T) {
	for name, c := range map[string]struct {
		body string
		want []string
	}{
		"root":    {`echo 'Running as root without --no-sandbox is not supported.' >&2; exit 1`, []string{"exit status 1", "Running as root", "ordinary user"}},
		"sandbox": {`case "$*" in *no-sandbox*) exit 9; esac; echo 'No usable sandbox!' >&2; echo trace >&2; exit 1`, []string{"No usable sandbox", "user namespaces"}},
		"noisy":   {`yes | head -c 1000000 >&2; printf 'last\033[0m' >&2; exit 3`, []string{"exit status 3", `"last\x1b[0m"`, "CHROME_PATH"}},
		"old":     {strings.Replace(stubborn, "156", "99", 1), []string{"too old"}},
	} {
		t.Run(name, func(t *testing.T) {
			tmp := ownTemp(t)
			_, err := Launch(t.Context(), Options{Path: script(t, openDir(t), "fake", c.body)})
			wantError(t, err, c.want...)
			if left := remains(t, tmp); len(left) > 0 {
				t.Errorf("left: %q", left)
			}
		})
	}
}

func TestContextEndsAHungStart(t *testing.T) {
	tmp := ownTemp(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := Launch(ctx, Options{Path: script(t, openDir(t), "fake", "sleep 600")})
	wantError(t, err, "no answer", "deadline")
	if left := remains(t, tmp); len(left) > 0 {
		t.Errorf("left: %q", left)
	}
}

func TestRootIsToldWhatNobodyCannotReach(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root switches user")
	}
	closed := openDir(t)
	must(t, os.Chmod(closed, 0o700))
	_, err := Launch(t.Context(), Options{Path: script(t, closed, "fake", stubborn)})
	wantError(t, err, "nobody, who cannot run")
	t.Setenv("TMPDIR", closed)
	_, err = Launch(t.Context(), Options{Path: script(t, openDir(t), "fake", stubborn)})
	wantError(t, err, "nobody, who cannot reach", "TMPDIR")
}

func TestSecretsAndOutputStayApart(t *testing.T) {
	t.Setenv("NATS_PASSWORD", "hunter2")
	var log bytes.Buffer
	p := launch(t, Options{
		Path:      script(t, openDir(t), "fake", `env > "$HOME/env"; echo page text >&2; `+stubborn),
		NoSandbox: true,
		Log:       slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	env, err := os.ReadFile(filepath.Join(p.profile.home(), "env"))
	must(t, err)
	if bytes.Contains(env, []byte("hunter2")) {
		t.Errorf("the browser's environment holds a secret:\n%s", env)
	}
	p.Close()
	if got := log.String(); !strings.Contains(got, "sandbox is off") || strings.Contains(got, "page text") {
		t.Errorf("log: %s", got)
	}
}

func TestLaunchSweepsOnlyStaleProfiles(t *testing.T) {
	tmp, fake := ownTemp(t), script(t, openDir(t), "fake", stubborn)
	live := launch(t, Options{Path: fake})
	stale, other := filepath.Join(tmp, profilePrefix+"1", "home"), filepath.Join(tmp, "other", "home")
	must(t, os.MkdirAll(stale, 0o700))
	must(t, os.MkdirAll(other, 0o700))
	launch(t, Options{Path: fake})
	for dir, want := range map[string]bool{live.profile.home(): true, other: true, filepath.Dir(stale): false} {
		if _, err := os.Stat(dir); (err == nil) != want {
			t.Errorf("%s: kept is %v, want %v", dir, err == nil, want)
		}
	}
}

func BenchmarkLaunchAndClose(b *testing.B) {
	for _, path := range installed(b) {
		b.Run(filepath.Base(path), func(b *testing.B) {
			for b.Loop() {
				p, err := Launch(b.Context(), Options{Path: path})
				must(b, err)
				p.Close()
			}
		})
	}
}
