package e2e

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

type connKey struct{}

var protocols = []string{"HTTP", "HTTPS", "HTTP2"}

// visitOver opens a page over one of the protocols. A route finds its connection under connKey.
func visitOver(home *rig.Home, protocol, page string, routes rig.Routes, prepare ...func(*http.Server)) browsing {
	routes["/"] = rig.HTML(page)
	site := rig.UnstartedSite(home.T, routes)
	site.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	for _, p := range prepare {
		p(site.Config)
	}
	if site.EnableHTTP2 = protocol == "HTTP2"; protocol == "HTTP" {
		site.Start()
	} else {
		site.StartTLS()
		trust(home, site)
	}
	v := browsing{Agent: home.Agent(), site: site}
	v.Open(site.URL)
	return v
}

// endings are the ways in which a site can read a request and then give Chromium a reason to send it again.
var endings = rig.Routes{
	"/close": func(_ http.ResponseWriter, r *http.Request) { _ = r.Context().Value(connKey{}).(net.Conn).Close() },
	"/reset": func(_ http.ResponseWriter, r *http.Request) {
		conn := r.Context().Value(connKey{}).(net.Conn)
		if secure, ok := conn.(*tls.Conn); ok {
			conn = secure.NetConn()
		}
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	},
	"/abort": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	"/late":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestTimeout) },
}

// busyPage has idle connections, an event stream, a WebSocket and an unanswered write open to its site.
const busyPage = `<button id=b>Weiter</button><form id=f method=post><input type=hidden name=amount value=900></form><p id=warm></p><script>
	const query = new URLSearchParams(location.search), to = query.get('to'), body = 'amount=900';
	new EventSource('/stream'); const w = new Worker(URL.createObjectURL(new Blob(["fetch('" + origin + "/stream', {method: 'POST'})"])));
	Promise.all([1, 2, 3].map(n => fetch('/warm?' + n).then(r => r.text()))).then(() => warm.append('Warm'));
	b.onclick = () => ({
		form: () => { f.action = to; f.submit() },
		script: () => { fetch('/warm'); fetch(to, {method: 'POST', body}) },
		link: () => location = to + '?action=delete&csrf_token=5f0c1a9b7d3e4f60',
	})[query.get('by')]()</script>` + withSocket

func TestNoWriteArrivesTwiceWhenItsConnectionIsLost(t *testing.T) {
	for _, protocol := range protocols {
		for _, held := range []bool{true, false} {
			t.Run(protocol+map[bool]string{true: " approved", false: " unheld"}[held], func(t *testing.T) {
				t.Parallel()
				home := rig.NewHome(t)
				if !held {
					home.Env(noDefaults)
				}
				routes := rig.Routes{"/socket": (&socketServer{}).serve, "/stream": rig.Gated(nil, nil)}
				for path, ending := range endings {
					routes[path+"/"] = ending
				}
				v := visitOver(home, protocol, busyPage, routes)
				for _, c := range [][2]string{{"/close", "form"}, {"/close", "script"}, {"/reset", "script"}, {"/abort", "form"}, {"/late", "script"}, {"/close", "link"}} {
					ending, by := c[0], c[1]
					path, method := ending+"/"+by, map[bool]string{true: "GET ", false: "POST "}[by == "link"]
					v.OK(v.Call("navigate", obj{"url": v.site.URL + "/?by=" + by + "&to=" + path}))
					v.OK(v.Act(obj{"action": "wait", "value": "Warm", "timeout_ms": 30000}))
					r := v.On("click", "Weiter", nil)
					if held {
						v.Run("approvals", "approve", v.Held(r))
						r = v.Ask().In("result")
					}
					// Chromium takes a 408 for the answer over HTTP/2, and on a new connection.
					if ending != "/late" || r.Str("status") != "ok" {
						v.Expect(v.Expect(r, "status", "^outcome_unknown$"), "message", path+".*check before you repeat it")
					}
					v.arrived(method+path, 1)
				}
			})
		}
	}
}

func TestAWorkersWriteArrivesOnceToo(t *testing.T) {
	t.Parallel()
	v := visitOver(rig.NewHome(t, noDefaults), "HTTP2", `<button id=b>Weiter</button><script>const w = new Worker('/worker.js');
		b.onclick = () => w.postMessage(1); w.onmessage = e => b.after(e.data)</script>`, rig.Routes{
		"/close":     endings["/close"],
		"/worker.js": script(`onmessage = () => fetch('/close', {method: 'POST', body: 'amount=900'}).catch(() => postMessage('Lost'))`),
	})
	v.On("click", "Weiter", nil)
	v.OK(v.Act(obj{"action": "wait", "value": "Lost", "timeout_ms": 30000}))
	v.arrived("POST /close", 1)
}

func TestAWriteThatCouldNotConnectIsSaidNotToHaveArrived(t *testing.T) {
	v := visitWithoutDefaults(t, `<button onclick="fetch('/step', {method: 'POST', body: 'amount=900'})">Weiter</button>`)
	v.site.Close()
	v.lists(v.Expect(v.On("click", "Weiter", nil), "code", "^connection_failed$"), "sent", "did not arrive")
}

func TestASlowWriteDoesNotKeepOtherRequestsFromItsSite(t *testing.T) {
	for name, keepAlive := range map[string]bool{"kept connections": true, "single-use connections": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			release := make(chan struct{})
			v := visitOver(rig.NewHome(t, noDefaults), "HTTPS", `<button id=b>Weiter</button><script>b.onclick = async () => {
				const gone = new AbortController(); fetch('/slow?given=up', {method: 'POST', signal: gone.signal}).catch(() => {});
				await fetch('/poll'); gone.abort();
				fetch('/slow', {method: 'POST', body: 'x'.repeat(2e6)}).then(r => b.after('Saved ' + r.status));
				for (let n = 0; n < 20; n++) await fetch('/poll').then(r => r.text());
				fetch('/release') }</script>`, rig.Routes{
				"/slow":    rig.Gated(release, rig.HTML("Done")),
				"/poll":    rig.HTML("<p>" + string(make([]byte, 500))),
				"/release": func(http.ResponseWriter, *http.Request) { close(release) },
			}, func(s *http.Server) { s.SetKeepAlivesEnabled(keepAlive) })
			v.Click("Weiter")
			v.OK(v.Act(obj{"action": "wait", "value": "Saved 200", "timeout_ms": 30000}))
			v.arrived("GET /poll", 21)
		})
	}
}

func TestAnAnswerThatComesAfterItsCallIsReportedLater(t *testing.T) {
	release := make(chan struct{})
	v := visitWithoutDefaults(t, `<button onclick="navigator.sendBeacon('/slow', 'amount=900'); alert('Sent')">Weiter</button>`, rig.Routes{"/slow": rig.Gated(release, endings["/abort"])})
	v.On("click", "Weiter", nil)
	v.Act(obj{"action": "accept_dialog"})
	hasAll(t, v.Transcript(), "/slow (no answer yet)")
	close(release)
	testkit.Eventually(t, "the agent hears that the answer was lost", func() bool { return v.Read(obj{}).Fields["sent"] != nil })
	hasAll(t, v.Transcript(), "/slow (no answer: it may or may not have arrived)")
	v.arrived("POST /slow", 1)
}
