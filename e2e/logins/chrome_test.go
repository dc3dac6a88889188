//go:build logins

package logins

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// ownChrome starts a person's Chromium at a URL, with its data in the home's usual place, and returns its DevTools address.
// It has no debugging flag. The box at chrome://inspect/#remote-debugging is ticked, so it asks about each connection.
func (d desktop) ownChrome(url string) (address string) {
	d.Write("config/chromium/Local State", `{"devtools": {"remote_debugging": {"user-enabled": true}}}`)
	portFile := d.Write("config/chromium/DevToolsActivePort", freePort(d.t)+"\n") // it takes the port that it last had
	browser := exec.Command("chromium", append(onlyLoopback, "--user-data-dir="+filepath.Dir(portFile), "--no-first-run", "--password-store=basic", url)...)
	if os.Geteuid() == 0 {
		browser.Args = append(browser.Args, "--no-sandbox")
	}
	browser.Env = []string{d.display, "PATH=" + os.Getenv("PATH"), "HOME=" + d.Dir, "TMPDIR=" + d.Tmp}
	start(d.t, browser)
	d.t.Cleanup(func() { _ = syscall.Kill(-browser.Process.Pid, syscall.SIGKILL) }) // or it would write while its folder is removed
	testkit.Eventually(d.t, "it listens", func() bool {
		text, _ := os.ReadFile(portFile)
		port, path, _ := strings.Cut(string(text), "\n")
		address = "127.0.0.1:" + port + path
		return path != ""
	})
	return address
}

// How far from the screen's left edge the buttons of the browser's question are. It is no window, so it cannot be searched for.
const allow, cancel = "697", "608"

// answer clicks a button until the command ends. The dialog ignores a click that comes soon after it has opened, or after another.
func (d desktop) answer(c command, button string) {
	d.t.Helper()
	c.says("Choose Allow")
	testkit.Eventually(d.t, "the question is answered", func() bool {
		d.xdotool("mousemove", button, "315", "sleep", "1", "click", "1")
		return c.hasExited()
	})
}

// record passes connections on to a browser, and keeps each message. It returns a user data directory that leads to it.
func record(t *testing.T, browser string) (dir string, sent, received *testkit.Buffer) {
	sent, received = new(testkit.Buffer), new(testkit.Buffer)
	pass := func(from, to *websocket.Conn, log *testkit.Buffer) {
		defer func() { _ = to.CloseNow() }()
		from.SetReadLimit(-1)
		for {
			kind, text, err := from.Read(context.Background())
			if err != nil {
				return
			}
			fmt.Fprintf(log, "%s\n", text)
			_ = to.Write(context.Background(), kind, text) // the other direction's read fails too
		}
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		far, _, err := websocket.Dial(t.Context(), "ws://"+browser, nil)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		} else if near, err := websocket.Accept(w, r, nil); err == nil {
			go pass(far, near, received)
			pass(near, far, sent)
		}
	}))
	t.Cleanup(proxy.Close)
	dir = t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "DevToolsActivePort"), fmt.Appendf(nil, "%d\n/devtools/browser", proxy.Listener.Addr().(*net.TCPAddr).Port), 0o600))
	return dir, sent, received
}

func TestImportTakesTheNamedSiteAndNothingElse(t *testing.T) {
	routes := loginRoutes()
	routes["/worker.js"] = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		fmt.Fprint(w, `onfetch = e => e.respondWith(fetch(e.request))`)
	}
	routes["/shop"] = rig.HTML(`<iframe src="/in?as=ann" onload="contentWindow.stored.then(async () => {
		await navigator.serviceWorker.register('/worker.js'); await navigator.serviceWorker.ready; location = location.hash.slice(1) })"></iframe>`)
	d, shopSite, bankSite := newDesktop(t), rig.NewSite(t, routes), rig.NewSite(t, loginRoutes())
	shop, bank := shopSite.URL, bankSite.CrossSiteURL()
	browser := d.ownChrome(shop + "/shop#" + bank + "/in?as=private")
	d.window("^In - ")

	refused := d.begin("profile", "import", "work", "--from-chrome", "--site", shop)
	d.answer(refused, cancel)
	refused.ends(1, "refused the connection")

	dir, sent, received := record(t, browser)
	before := []int{shopSite.Total(), bankSite.Total()}
	c := d.begin("profile", "import", "work", "--from-chrome", "--user-data-dir", dir, "--site", shop)
	d.answer(c, allow)
	c.ends(0, "Sites: 127.0.0.1.", "Cookies: 1. Origins with local storage: 1. With IndexedDB: 1.")
	onlyItsOwnTab(t, sent.String(), received.String(), shop)
	if text := received.String(); strings.Contains(text, "private") || strings.Contains(text, "localhost") {
		t.Errorf("the browser told of the other site:\n%s", text)
	}

	// With no folder named, it passes over a file that a browser has left behind.
	d.Write("config/google-chrome/DevToolsActivePort", freePort(t)+"\n/devtools/browser/gone")
	c = d.begin("profile", "import", "other", "--from-chrome", "--site", bank, "http://127.0.0.1:"+freePort(t))
	d.answer(c, allow)
	c.ends(0, "Sites: 127.0.0.1, localhost.")
	if after := []int{shopSite.Total(), bankSite.Total()}; !slices.Equal(before, after) {
		t.Errorf("the requests to each site went from %v to %v", before, after)
	}
	d.window("^In - ")
	d.knownAs(map[string]string{shop: "ann", bank: "none"})
}

// onlyItsOwnTab checks each command that was sent against what the browser answered.
func onlyItsOwnTab(t *testing.T, sent, received, origin string) {
	type ids struct{ TargetID, SessionID string }
	results := map[int]ids{}
	for line := range strings.Lines(received) {
		var reply struct {
			ID     int
			Result ids
		}
		testkit.Must(t, json.Unmarshal([]byte(line), &reply))
		results[reply.ID] = reply.Result
	}
	var own ids
	var methods []string
	for line := range strings.Lines(sent) {
		var command struct {
			ID                int
			Method, SessionID string
			Params            struct {
				TargetID, URL string
				URLs          []string
				Hidden        bool
			}
		}
		testkit.Must(t, json.Unmarshal([]byte(line), &command))
		p, ok := command.Params, own.SessionID != "" && command.SessionID == own.SessionID
		switch command.Method {
		case "Target.createTarget":
			own.TargetID, ok = results[command.ID].TargetID, p.Hidden && p.URL == "about:blank"
		case "Target.attachToTarget":
			own.SessionID, ok = results[command.ID].SessionID, p.TargetID == own.TargetID
		case "Target.closeTarget":
			ok = p.TargetID == own.TargetID
		case "Page.navigate":
			ok = ok && p.URL == origin+"/"
		case "Network.getCookies":
			ok = ok && slices.Equal(p.URLs, []string{origin})
		}
		if !ok {
			t.Errorf("sent %.300s", line)
		}
		methods = append(methods, command.Method)
	}
	want := "Target.createTarget Target.attachToTarget Network.enable Network.setBypassServiceWorker Fetch.enable Page.navigate Fetch.fulfillRequest " +
		"Page.createIsolatedWorld Runtime.callFunctionOn Runtime.callFunctionOn Network.getCookies Target.closeTarget"
	if got := strings.Join(methods, " "); got != want {
		t.Errorf("sent %s\nwant %s", got, want)
	}
}
