//go:build unix

package egress

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto"
	cdptarget "github.com/chromedp/cdproto/target"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/launch"
)

// A tab is a page of a real Chromium in a context that uses a proxy.
type tab struct {
	t       *testing.T
	browser *launch.Process
	session string
}

type (
	params map[string]any
	result struct {
		BrowserContextID, TargetID, SessionID, ErrorText string
		Result                                           struct{ Value string }
	}
)

func openTab(t *testing.T, p *Proxy) *tab {
	t.Helper()
	path, err := launch.Find(os.Getenv("CHROME_PATH"), false)
	must(t, err)
	browser, err := launch.Launch(t.Context(), launch.Options{Path: path})
	must(t, err)
	t.Cleanup(browser.Close)
	b := &tab{t: t, browser: browser}
	id := b.call("Target.createBrowserContext", params{"proxyServer": p.Addr(), "proxyBypassList": "<-loopback>"}).BrowserContextID
	id = b.call("Target.createTarget", params{"url": "about:blank", "browserContextId": id}).TargetID
	b.session = b.call("Target.attachToTarget", params{"targetId": id, "flatten": true}).SessionID
	return b
}

func (b *tab) call(method string, p params) (r result) {
	b.t.Helper()
	data, err := json.Marshal(p)
	must(b.t, err)
	msg := &cdproto.Message{ID: 2, SessionID: cdptarget.SessionID(b.session), Method: cdproto.MethodType(method), Params: data}
	must(b.t, b.browser.Transport().Write(b.t.Context(), msg))
	var reply cdproto.Message
	for reply.ID != msg.ID {
		must(b.t, b.browser.Transport().Read(b.t.Context(), &reply))
	}
	if reply.Error != nil {
		b.t.Fatalf("%s: %v", method, reply.Error)
	}
	must(b.t, json.Unmarshal(reply.Result, &r))
	return r
}

func (b *tab) wantFetch(args, want string) {
	b.t.Helper()
	script := "fetch(" + args + ").then(r => r.text(), e => e.name)"
	if got := b.call("Runtime.evaluate", params{"expression": script, "awaitPromise": true}).Result.Value; got != want {
		b.t.Errorf("fetch(%s) gave %q, want %q", args, got, want)
	}
}

func TestChromiumSeesNetworkFailuresAndNeverResends(t *testing.T) {
	var posts atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.URL.Path {
		case "/crash":
			posts.Add(1)
			panic(http.ErrAbortHandler)
		default:
			_, _ = io.WriteString(w, r.Host)
		}
	}))
	defer site.Close()
	g, _ := newGuard(t, Config{AllowedOrigins: []string{"a.example", "www.a.example"}}, site.Listener.Addr().String())
	p, err := g.Listen(Hooks{})
	must(t, err)
	defer p.Close()
	b := openTab(t, p)

	if failure := b.call("Page.navigate", params{"url": "http://a.example/"}).ErrorText; failure != "" {
		t.Fatal(failure)
	}
	b.wantFetch(`"/", {method: "POST", body: "x".repeat(3e6)}`, "a.example") // leaves a used connection
	b.wantFetch(`"/crash", {method: "POST", body: "amount=900"}`, "TypeError")
	if n := posts.Load(); n != 1 {
		t.Errorf("the POST arrived %d times", n)
	}
	b.wantFetch(`"http://b.example/", {mode: "no-cors", method: "POST", body: "x".repeat(3e6)}`, "TypeError")

	// A link relies on Chromium keeping each destination on connections of its own.
	b.wantFetch(`"/"`, "a.example")
	before := clients(p)
	b.wantFetch(`"http://www.a.example/", {mode: "no-cors", credentials: "include"}`, "")
	if !slices.ContainsFunc(clients(p), func(c *client) bool { return !slices.Contains(before, c) }) {
		t.Error("a second destination took no connection of its own")
	}

	for _, url := range []string{"http://b.example/", "https://b.example/", site.URL} {
		if failure := b.call("Page.navigate", params{"url": url}).ErrorText; !strings.HasPrefix(failure, "net::ERR_") || strings.Contains(failure, "RESPONSE_CODE") {
			t.Errorf("%s gave %q, want a network error", url, failure)
		}
	}
}

func clients(p *Proxy) []*client {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.clients))
}
