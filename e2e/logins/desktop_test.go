//go:build logins

package logins

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

type obj = rig.Obj

// onlyLoopback keeps a full Chromium from reaching its maker.
var onlyLoopback = []string{"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--disable-background-networking", "--disable-component-update"}

// desktop is a home with an X display.
type desktop struct {
	*rig.Home
	t       *testing.T
	display string
}

func newDesktop(t *testing.T) desktop {
	server := exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset")
	out, err := server.StdoutPipe()
	testkit.Must(t, err)
	start(t, server)
	number, err := bufio.NewReader(out).ReadString('\n')
	testkit.Must(t, err)
	display := "DISPLAY=:" + strings.TrimSpace(number)
	return desktop{rig.NewHome(t, display), t, display}
}

// start runs a program until the test ends.
func start(t *testing.T, cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
		_ = cmd.Wait()
	})
}

// xdotool works the display's real mouse and keys.
func (d desktop) xdotool(args ...string) string {
	cmd := exec.Command("xdotool", args...)
	cmd.Env = []string{d.display}
	out, _ := cmd.Output() // a search that finds nothing fails
	return strings.TrimSpace(string(out))
}

// window waits for a visible window with a title.
func (d desktop) window(title string) {
	d.t.Helper()
	testkit.Eventually(d.t, "a window shows "+title, func() bool { return d.xdotool("search", "--onlyvisible", "--name", title) != "" })
}

func freePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer l.Close()
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

// command is a dragon-head that is running.
type command struct {
	*exec.Cmd
	t      *testing.T
	stdin  io.WriteCloser
	output *testkit.Buffer
	exited chan struct{}
}

func (d desktop) begin(args ...string) command {
	c := command{Cmd: d.Command(args...), t: d.t, output: new(testkit.Buffer), exited: make(chan struct{})}
	c.Stdout, c.Stderr = c.output, c.output
	var err error
	c.stdin, err = c.StdinPipe()
	testkit.Must(d.t, err)
	testkit.Must(d.t, c.Start())
	go func() {
		_ = c.Wait() // ends checks the status
		close(c.exited)
	}()
	d.t.Cleanup(func() {
		_ = c.Process.Signal(os.Interrupt)
		<-c.exited
		if d.t.Failed() {
			d.t.Logf("%v printed:\n%s", args, c.output)
		}
	})
	return c
}

func (c command) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

func (c command) says(text string) {
	c.t.Helper()
	testkit.Eventually(c.t, "it says "+text, func() bool { return c.hasExited() || strings.Contains(c.output.String(), text) })
	if !strings.Contains(c.output.String(), text) {
		c.t.Fatalf("it has not said %q", text)
	}
}

func (c command) ends(status int, texts ...string) {
	c.t.Helper()
	testkit.Eventually(c.t, "the command ends", c.hasExited)
	if got := c.ProcessState.ExitCode(); got != status {
		c.t.Fatalf("exit status %d, want %d", got, status)
	}
	for _, text := range texts {
		c.says(text)
	}
}

// hands stand for the person in a window, by a DevTools connection of the test's own.
type hands struct {
	t    *testing.T
	conn *websocket.Conn
	id   int
}

// login runs profile login. The Chromium that it finds is the real one, with a debugging port for the test and no way out of loopback.
func (d desktop) login(args ...string) (command, *hands) {
	installed, err := exec.LookPath("chromium")
	testkit.Must(d.t, err)
	port := freePort(d.t)
	script := fmt.Sprintf("#!/bin/sh\nexec %s --remote-debugging-port=%s '%s' \"$@\"\n", installed, port, strings.Join(onlyLoopback, "' '"))
	testkit.Must(d.t, os.WriteFile(filepath.Join(d.Tmp, "chromium"), []byte(script), 0o755))
	d.Home = d.Clone().Env("PATH="+d.Tmp+":"+os.Getenv("PATH"), "CHROME_PATH=")
	c := d.begin(append([]string{"profile", "login"}, args...)...)
	c.says("press Enter")

	response, err := http.Get("http://127.0.0.1:" + port + "/json/version")
	testkit.Must(d.t, err)
	defer response.Body.Close()
	var version struct{ WebSocketDebuggerURL string }
	testkit.Must(d.t, json.NewDecoder(response.Body).Decode(&version))
	conn, _, err := websocket.Dial(d.t.Context(), version.WebSocketDebuggerURL, nil)
	testkit.Must(d.t, err)
	d.t.Cleanup(func() { _ = conn.CloseNow() })
	return c, &hands{t: d.t, conn: conn}
}

type answer struct {
	SessionID   string
	TargetInfos []struct{ TargetID, Type, URL string }
	Result      struct{ Value any }
}

func (h *hands) call(session, method string, params obj) answer {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), testkit.Patience)
	defer cancel()
	h.id++
	testkit.Must(h.t, wsjson.Write(ctx, h.conn, struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  obj    `json:"params,omitempty"`
	}{h.id, session, method, params}))
	for {
		var reply struct {
			ID     int
			Result answer
			Error  obj
		}
		testkit.Must(h.t, wsjson.Read(ctx, h.conn, &reply))
		if reply.Error != nil {
			h.t.Fatalf("%s: %v", method, reply.Error)
		} else if reply.ID == h.id {
			return reply.Result
		}
	}
}

// tab waits for the one at a URL to have loaded, and returns its session.
func (h *hands) tab(url string) (session string) {
	h.t.Helper()
	testkit.Eventually(h.t, "a tab has loaded "+url, func() bool {
		for _, target := range h.call("", "Target.getTargets", nil).TargetInfos {
			if session == "" && target.Type == "page" && target.URL == url {
				session = h.call("", "Target.attachToTarget", obj{"targetId": target.TargetID, "flatten": true}).SessionID
			}
		}
		return session != "" && h.run(session, "document.readyState + location") == "complete"+url
	})
	return session
}

func (h *hands) run(session, script string) any {
	h.t.Helper()
	return h.call(session, "Runtime.evaluate", obj{"expression": script, "awaitPromise": true, "userGesture": true}).Result.Value
}

// loginRoutes sign in at /in?as=NAME, with a session cookie, local storage and IndexedDB. /who says whom each names.
func loginRoutes() rig.Routes {
	const library = `<body><script src="/lib.js"></script>`
	return rig.Routes{
		"/lib.js": func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "../testdata/indexeddb.js") },
		"/start":  rig.HTML(`<title>Start</title>` + library),
		"/in": func(w http.ResponseWriter, r *http.Request) {
			name := r.FormValue("as")
			http.SetCookie(w, &http.Cookie{Name: "visit", Value: name, HttpOnly: true})
			rig.HTML(library+fmt.Sprintf(`<script>localStorage.user = %[1]q; window.stored = signIn(%[1]q).then(() => document.title = "In")</script>`, name))(w, r)
		},
		"/who": func(w http.ResponseWriter, r *http.Request) {
			visit := "none"
			if c, err := r.Cookie("visit"); err == nil {
				visit = c.Value
			}
			rig.HTML(library+fmt.Sprintf(`<script>whoIsIn().then(user => say("Cookie %s. Storage " + (localStorage.user ?? "none") + ". " + user))</script>`, visit))(w, r)
		},
	}
}

// knownAs checks whom each site takes an agent with the profile "work" for.
func (d desktop) knownAs(names map[string]string) {
	d.t.Helper()
	agent := d.Agent()
	agent = agent.In(agent.OK(agent.Call("session", obj{"op": "open", "profile": "work"})).Str("session"))
	for origin, name := range names {
		agent.Open(origin + "/who")
		var page string
		testkit.Eventually(d.t, "the page says who", func() bool {
			page = agent.Read(obj{}).Str("page")
			return strings.Contains(page, "Cookie")
		})
		if !strings.Contains(page, fmt.Sprintf("Cookie %[1]s. Storage %[1]s. User %[1]s", name)) || strings.Contains(page, "canary") {
			d.t.Errorf("%s should know %s, and show no token: %s", origin, name, page)
		}
	}
	testkit.Must(d.t, agent.Session.Close())
}
