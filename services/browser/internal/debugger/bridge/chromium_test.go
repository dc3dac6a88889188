package bridge

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/launch"
	"github.com/dragonhead/dragon-head/services/browser/internal/debugger/pipemux"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
)

type reply struct {
	ID        int
	SessionID string
	Error     *pipemux.Refusal
	Result    struct {
		BrowserContextID, TargetID, SessionID, ErrorText string
		BrowserContextIDs                                []string
		Result                                           struct{ Value string }
	}
}

// try sends a command, whose params are JSON, and skips events until its reply.
func (d *debugger) try(session, method, params string, args ...any) reply {
	d.t.Helper()
	d.lastID++
	d.write(fmt.Sprintf(`{"id":%d,"method":"%s","sessionId":%q,"params":%s}`, d.lastID, method, session, fmt.Sprintf(params, args...)))
	for {
		data, err := d.read()
		testkit.Must(d.t, err)
		var r reply
		if testkit.Must(d.t, json.Unmarshal(data, &r)); r.ID == 0 {
			continue
		}
		if r.ID != d.lastID || r.SessionID != session {
			d.t.Fatalf("%s in session %q got %.200s", method, session, data)
		}
		return r
	}
}

func (d *debugger) call(session, method, params string, args ...any) reply {
	d.t.Helper()
	r := d.try(session, method, params, args...)
	if r.Error != nil {
		d.t.Fatalf("%s: %s", method, r.Error.Message)
	}
	return r
}

// tab opens a tab in a context, or in the default one for "", and returns its session.
func (d *debugger) tab(context string) string {
	d.t.Helper()
	if context != "" {
		context = fmt.Sprintf(`,"browserContextId":%q`, context)
	}
	id := d.call("", "Target.createTarget", `{"url":"about:blank"%s}`, context).Result.TargetID
	return d.call("", "Target.attachToTarget", `{"targetId":%q,"flatten":true}`, id).Result.SessionID
}

func countingSite(t *testing.T) (string, *atomic.Int32) {
	var hits atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		hits.Add(1)
		_, _ = io.WriteString(w, "<title>Site</title>")
	}))
	t.Cleanup(site.Close)
	return site.URL, &hits
}

func TestWithChromium(t *testing.T) {
	t.Parallel()
	admitted, _ := countingSite(t)
	refused, leaks := countingSite(t)
	shared := listen(t, "", patient)
	guard, err := egress.NewGuard(egress.Config{AllowedOrigins: []string{admitted}})
	testkit.Must(t, err)
	proxy, err := guard.Listen(egress.Hooks{})
	testkit.Must(t, err)
	t.Cleanup(proxy.Close)
	path, err := launch.Find(os.Getenv("CHROME_PATH"), false)
	testkit.Must(t, err)
	chromium, err := launch.Launch(t.Context(), launch.Options{Path: path, Proxy: proxy.Addr()})
	testkit.Must(t, err)
	t.Cleanup(chromium.Close)
	shared.run(chromium.Pipe(), proxy.Addr())
	run := func(name string, test func(*testing.T, *rig)) {
		t.Run(name, func(t *testing.T) { test(t, &rig{Bridge: shared.Bridge, t: t}) })
	}

	run("discovery opens, lists and closes tabs", func(t *testing.T, r *rig) {
		var version map[string]string
		if r.ask("GET", "/json/version").ok(&version); version["Browser"] != chromium.Product() || version["webSocketDebuggerUrl"] != r.socketURL(browserPath) {
			t.Errorf("the version is %v", version)
		}
		type target struct{ ID, Title, WebSocketDebuggerURL string }
		var opened target
		r.ask("PUT", "/json/new?"+admitted+"/a%20b?c=d").ok(&opened)
		testkit.Eventually(t, "the tab is listed", func() bool {
			var list []target
			r.ask("GET", "/json/list").ok(&list)
			return slices.Contains(list, target{opened.ID, "Site", r.socketURL(pagePath + opened.ID)})
		})
		page := r.connect(pagePath + opened.ID)
		if got := page.call("", "Runtime.evaluate", `{"expression":"location.href + 'é'"}`).Result.Result.Value; got != admitted+"/a%20b?c=dé" {
			t.Errorf("the tab shows %s", got)
		}
		r.ask("GET", "/json/activate/"+opened.ID).ok(&struct{}{})
		r.ask("GET", "/json/close/"+opened.ID).ok(&struct{}{})
		page.closed(1001, "going_away")
		r.ask("GET", "/json/close/"+canary).fails(404, "upstream_error")
		r.ask("GET", "/json/activate/"+canary).fails(404, "upstream_error")
		r.ask("GET", "/devtools/page/"+canary, upgradeHeaders).fails(404, "upstream_error")
	})

	run("every context is behind the proxy", func(t *testing.T, r *rig) {
		d := r.connect(browserPath)
		nested := d.call("", "Target.attachToBrowserTarget", `null`).Result.SessionID
		create := func(session, method, params string) string {
			return d.call(session, method, "%s", params).Result.BrowserContextID
		}
		for name, context := range map[string]string{
			"default":        "",
			"plain":          create("", "Target.createBrowserContext", `null`),
			"bypass list":    create("", "Target.createBrowserContext", `{"proxyServer":"","proxyBypassList":"*"}`),
			"named twice":    create("", "Target.createBrowserContext", `{"proxyServer":"direct://","proxy\u0053erver":""}`),
			"escaped method": create("", `Target.create\u0042rowserContext`, `{"proxyBypassList":"127.0.0.1"}`),
			"nested session": create(nested, "Target.createBrowserContext", `{"proxyBypassList":"127.0.0.1"}`),
		} {
			tab := d.tab(context)
			if failure := d.call(tab, "Page.navigate", `{"url":%q}`, admitted).Result.ErrorText; failure != "" {
				t.Errorf("%s: the admitted site gave %s", name, failure)
			}
			if failure := d.call(tab, "Page.navigate", `{"url":%q}`, refused).Result.ErrorText; failure == "" {
				t.Errorf("%s: the other site was loaded", name)
			}
		}
		for _, command := range [][2]string{
			{"Target.createBrowserContext", `{"proxyServer":"direct://"}`},
			{"Target.createBrowserContext", `{"proxyServer":"` + refused + `"}`},
			{"Target.sendMessageToTarget", `{}`},
			{"Target.exposeDevToolsProtocol", `{}`},
			{"Target.setRemoteLocations", `{}`},
			{"Extensions.loadUnpacked", `{}`},
		} {
			if refusal := d.try(nested, command[0], "%s", command[1]).Error; refusal == nil || !strings.HasPrefix(refusal.Message, "Dragon Head") {
				t.Errorf("%v gave %#v", command, refusal)
			}
		}
		if n := leaks.Load(); n != 0 {
			t.Errorf("%d requests passed the guard", n)
		}
	})

	run("debuggers have sessions of their own, which end with them", func(t *testing.T, r *rig) {
		first, second := r.connect(browserPath), r.connect(browserPath)
		context := first.call("", "Target.createBrowserContext", `{"disposeOnDetach":true}`).Result.BrowserContextID
		tab := first.tab(context)
		if refusal := second.try(tab, "Runtime.evaluate", `{"expression":"1"}`).Error; refusal == nil || refusal.Code != pipemux.CodeNoSession {
			t.Errorf("another's session gave %#v", refusal)
		}
		first.call("", "Target.detachFromTarget", `{"sessionId":%q}`, tab)
		if refusal := first.try(tab, "Runtime.evaluate", `{"expression":"1"}`).Error; refusal == nil || refusal.Code != pipemux.CodeNoSession {
			t.Errorf("a detached session gave %#v", refusal)
		}
		exists := func() bool {
			return slices.Contains(second.call("", "Target.getBrowserContexts", `{}`).Result.BrowserContextIDs, context)
		}
		if !exists() {
			t.Fatal("the context is not listed")
		}
		testkit.Must(t, first.Close(websocket.StatusNormalClosure, ""))
		testkit.Eventually(t, "the context is disposed of", func() bool { return !exists() })
	})

	run("an answer over 16 MiB ends only its own socket", func(t *testing.T, r *rig) {
		greedy, other := r.connect(browserPath), r.connect(browserPath)
		greedy.write(fmt.Sprintf(`{"id":9,"sessionId":%q,"method":"Runtime.evaluate","params":{"expression":"'x'.repeat(16 << 20)"}}`, greedy.tab("")))
		greedy.closed(1009, "message_too_big")
		if got := other.call(other.tab(""), "Runtime.evaluate", `{"expression":"'x'.repeat(1 << 20)"}`).Result.Result.Value; len(got) != 1<<20 {
			t.Errorf("another debugger got %d bytes", len(got))
		}
	})

	if shared.logs() != "" {
		t.Errorf("the log has %q", shared.logs())
	}
}
