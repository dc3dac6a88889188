package e2e

import (
	"context"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// debugger is connected to the one tab of a running dragon-head cdp.
type debugger struct {
	rig.CDP
	t      *testing.T
	ctx    context.Context
	socket *websocket.Conn
	target string
}

func debug(t *testing.T, home *rig.Home, flags ...string) debugger {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*testkit.Patience)
	t.Cleanup(cancel)
	d := debugger{CDP: home.CDP(flags...), t: t, ctx: ctx}
	resp, err := http.Get(d.URL + "/json")
	testkit.Must(t, err)
	defer resp.Body.Close()
	var tabs []struct{ ID, WebSocketDebuggerURL string }
	if err := json.NewDecoder(resp.Body).Decode(&tabs); err != nil || len(tabs) != 1 {
		t.Fatalf("the tabs are %v: %v", tabs, err)
	}
	d.target = tabs[0].ID
	d.socket, _, err = websocket.Dial(ctx, tabs[0].WebSocketDebuggerURL, nil)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = d.socket.CloseNow() })
	return d
}

// call returns the command's errorText.
func (d debugger) call(method string, params obj) string {
	d.t.Helper()
	testkit.Must(d.t, wsjson.Write(d.ctx, d.socket, obj{"id": 1, "method": method, "params": params}))
	var reply struct{ Result *struct{ ErrorText string } }
	if err := wsjson.Read(d.ctx, d.socket, &reply); err != nil || reply.Result == nil {
		d.t.Fatalf("%s has no result: %v", method, err)
	}
	return reply.Result.ErrorText
}

// ends checks the socket's close code, whether the command fails, and that Chromium has gone with it.
func (d debugger) ends(home *rig.Home, code websocket.StatusCode, fails bool) {
	d.t.Helper()
	var err error
	for err == nil {
		_, _, err = d.socket.Read(d.ctx)
	}
	if websocket.CloseStatus(err) != code {
		d.t.Errorf("the socket ended with %v, want %v", err, code)
	}
	if err := d.Wait(); (err != nil) != fails {
		d.t.Errorf("the command ended with %v", err)
	}
	if left := chromiums(home); len(left) > 0 {
		d.t.Errorf("still running: %v", left)
	}
}

func mentions(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func TestADebuggersSessionIsAuditedAndItsURLIsStoredNowhere(t *testing.T) {
	t.Parallel()
	home, site := rig.NewHome(t, "DRAGON_HEAD_LOG=debug", "AUDIT_LOG_STDOUT=true"), rig.NewSite(t, nil)
	d := debug(t, home)
	mentions(t, "audit tail", home.Run("audit", "tail"), "sandboxed", "cdp.opened", "to a debugger on this machine")
	for _, line := range chromiums(home) {
		if strings.Contains(line, "--remote-debugging-port") {
			t.Errorf("Chromium runs as %s", line)
		}
	}
	if failure := d.call("Page.navigate", obj{"url": site.URL + "/visited-page"}); failure != "" || site.Hits("GET /visited-page") != 1 {
		t.Errorf("the site gave %q", failure)
	}
	for _, own := range []string{d.URL, strings.Replace(d.URL, "127.0.0.1", "localhost", 1)} {
		if d.call("Page.navigate", obj{"url": own + "/json"}) == "" {
			t.Error("a page reached the bridge")
		}
	}
	d.call("Browser.close", nil)
	d.ends(home, websocket.StatusGoingAway, false)
	mentions(t, "stderr", home.Log(), "one of Dragon Head's own ports")

	var session struct {
		ID, Status, Reason string
		CDP                bool
	}
	if err := json.Unmarshal([]byte(home.Run("audit", "sessions", "--json")), &session); err != nil || !session.CDP || session.Status != "closed" || session.Reason != "requested" {
		t.Errorf("the session is %+v: %v", session, err)
	}
	mentions(t, "audit sessions", home.Run("audit", "sessions"), "(debugger)")
	home.Run("audit", "verify")
	home.Run("audit", "replay", session.ID)
	mentions(t, "audit replay", home.Log(), "no calls to replay")
	report, err := os.ReadFile(filepath.Join(home.Dir, strings.TrimSpace(home.Run("audit", "report", session.ID))))
	testkit.Must(t, err)
	if mentions(t, "the report", string(report), "Verified.", "A debugger drove this session"); strings.Contains(string(report), "writes sent") {
		t.Error("the report counts what nobody counted")
	}

	written := home.Log()
	testkit.Must(t, filepath.WalkDir(home.Dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(name)
		written += string(data)
		return err
	}))
	for _, secret := range []string{path.Base(d.URL), d.target, "visited-page", "dh-chrome-"} {
		if strings.Contains(written, secret) {
			t.Errorf("%s is on stderr or in a file", secret)
		}
	}
}

func TestADebuggersURLDiesWithItsBrowser(t *testing.T) {
	t.Parallel()
	home, site := rig.NewHome(t, "NAVIGATION_ALLOW_PRIVATE_NETWORK=false"), rig.NewSite(t, nil)
	first := debug(t, home)
	if first.call("Page.navigate", obj{"url": site.URL}) == "" || site.Total() != 0 {
		t.Error("a private address was reached")
	}
	for pid, line := range chromiums(home) {
		if !strings.Contains(line, "--type=") {
			_ = syscall.Kill(pid, syscall.SIGKILL) // a wrapper script goes with the browser
		}
	}
	first.ends(home, websocket.StatusInternalError, true)

	second := debug(t, home, "--listen", strings.Split(first.URL, "/")[2])
	resp, err := http.Get(first.URL + "/json/version")
	testkit.Must(t, err)
	if resp.Body.Close(); resp.StatusCode != http.StatusForbidden {
		t.Errorf("on the same port the old URL gives %s", resp.Status)
	}
	testkit.Must(t, second.Signal(os.Interrupt))
	second.ends(home, websocket.StatusGoingAway, false)
	mentions(t, "stderr", home.Log(), "not a public address", "its URL is dead", "capability=1")
	mentions(t, "audit sessions", home.Run("audit", "sessions", "--json"), `"browser_crashed"`, `"shutdown"`)
}

func TestOverAnExternalBusADebuggerGetsNoURLWithoutTheLog(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	external := home.UseBus()
	js, err := jetstream.New(external.As(bus.Setup).NATS())
	testkit.Must(t, err)
	room := func(messages int64) {
		stream, err := js.Stream(t.Context(), bus.LogStream)
		testkit.Must(t, err)
		config := stream.CachedInfo().Config
		config.MaxMsgs, config.Discard = messages, jetstream.DiscardNew
		_, err = js.UpdateStream(t.Context(), config)
		testkit.Must(t, err)
	}
	room(1) // for session.opened, and not for cdp.opened
	if out, err := home.Command("cdp").Output(); err == nil || len(out) > 0 || len(chromiums(home)) > 0 {
		t.Fatalf("without the log it printed %q, and ended with %v", out, err)
	}
	mentions(t, "stderr", home.Log(), "gets no URL", "cdp.opened")

	room(-1)
	auditor, beats := external.As(events.Audit), make(chan string, 1000)
	testkit.Must(t, rpc.OnHeartbeat(t.Context(), auditor, func(beat live.Heartbeat) { beats <- beat.Worker }))
	d := debug(t, home)
	opened, _ := testkit.Await[events.CDPOpened](t, auditor, nil)
	_, owner := testkit.Await(t, auditor, func(e events.Event, _ events.SessionOpened) bool { return e.Session == opened.Session })
	testkit.Eventually(t, "its worker is heard", func() bool { return len(beats) > 0 && strings.Contains(<-beats, owner.Worker) })
	_, err = auditor.Publish(t.Context(), opened.Next(), events.SessionLost{Worker: owner.Worker})
	testkit.Must(t, err)
	d.ends(home, websocket.StatusGoingAway, true)
	mentions(t, "stderr", home.Log(), "declared the session lost")
}
