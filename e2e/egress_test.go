package e2e

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// trust has the home accept one test certificate.
func trust(home *rig.Home, site *rig.Site) {
	home.Env("NAVIGATION_TRUSTED_CERTIFICATES=" + home.Write("authority.pem", asPEM(site.Certificate().Raw)))
}

// leaks are the ways for a page to reach the origin B. Each is tried from a fresh load.
var leaks = map[string]string{
	"redirect":         `location = '/redirect'`,
	"script":           `location = B`,
	"meta refresh":     `add('<meta http-equiv=refresh content="0;url=' + B + '">')`,
	"form":             `add('<form id=f method=post action=' + B + '></form>'); f.submit()`,
	"popup":            `window.open(B)`,
	"iframe":           `add('<iframe src=' + B + '></iframe>')`,
	"image":            `new Image().src = B + '/i'`,
	"redirected image": `new Image().src = '/redirect'`,
	"script tag":       `document.head.append(Object.assign(document.createElement('script'), {src: B + '/s'}))`,
	"fetch":            `fetch(B, {mode: 'no-cors'})`,
	"fetch POST":       `fetch(B, {mode: 'no-cors', method: 'POST'})`,
	"beacon":           `navigator.sendBeacon(B)`,
	"worker":           `window.w = new Worker('/leak.js')`,
	"service worker":   `navigator.serviceWorker.register('/leak.js')`,
	"WebSocket":        `new WebSocket(B.replace('http', 'ws'))`,
	"prefetch":         `add('<link rel=prefetch href=' + B + '/p>')`,
}

func TestWithOneOriginAllowedAnotherReceivesNothing(t *testing.T) {
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			var connections atomic.Int32
			routes := rig.Routes{}
			a, b := rig.UnstartedSite(t, routes), rig.UnstartedSite(t, nil)
			b.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
			other := scheme + "://" + b.Listener.Addr().String()
			routes["/redirect"] = http.RedirectHandler(other, http.StatusFound).ServeHTTP
			routes["/leak.js"] = script(`fetch('` + other + `', {mode: 'no-cors'})`)
			routes["/"] = func(w http.ResponseWriter, r *http.Request) {
				rig.HTML(`<button id=go>Go</button><script>const B = '`+other+`', add = h => document.body.insertAdjacentHTML('beforeend', h);
					go.onclick = () => { go.after('Tried'); `+leaks[r.FormValue("by")]+` }</script>`)(w, r)
			}
			home := rig.NewHome(t, "NAVIGATION_ALLOW_PRIVATE_NETWORK=false")
			if scheme == "https" {
				a.EnableHTTP2 = true
				a.StartTLS()
				b.StartTLS()
				trust(home, a)
			} else {
				a.Start()
				b.Start()
			}
			agent := home.Env("NAVIGATION_ALLOWED_ORIGINS=" + a.URL).Agent()
			refusals := func() int { return strings.Count(agent.Run("audit", "export"), `"rule":"navigation-network-policy"`) }
			for name := range leaks {
				agent.Open(a.URL + "/?by=" + strings.ReplaceAll(name, " ", "+"))
				before := refusals()
				if r := agent.On("click", "Go", nil); r.Str("status") != "ok" && r.Str("status") != "blocked" {
					t.Fatalf("%s: %s", name, r.Text)
				}
				testkit.Eventually(t, "the refusal of the "+name+" is in the log", func() bool { return refusals() > before })
				agent.Read(obj{})
			}
			if !strings.Contains(agent.Transcript(), `"blocked_traffic":["127.0.0.1:`) || connections.Load() != 0 || b.Total() != 0 {
				t.Errorf("the other origin had %d connection events and %d requests; the agent was told\n%s", connections.Load(), b.Total(), agent.Transcript())
			}
		})
	}
}

func TestWebRTCSendsNoPacket(t *testing.T) {
	stun, err := net.ListenPacket("udp", "127.0.0.1:0")
	testkit.Must(t, err)
	v := visit(t, `<p id=out></p><script>const c = new RTCPeerConnection({iceServers: [{urls: 'stun:`+stun.LocalAddr().String()+`'}]});
		let n = 0; c.onicecandidate = e => e.candidate ? n++ : out.textContent = 'Gathered ' + n;
		c.createDataChannel('x'); c.setLocalDescription()</script>`)
	v.OK(v.Act(obj{"action": "wait", "value": "Gathered 0", "timeout_ms": 30000}))
	wantNoPacket(t, stun)
	testkit.Must(t, stun.Close())
}

func wantNoPacket(t *testing.T, server net.PacketConn) {
	t.Helper()
	// Our own packet marks the end of whatever came before it.
	_, err := server.WriteTo([]byte("end"), server.LocalAddr())
	testkit.Must(t, err)
	first := make([]byte, 100)
	if n, _, err := server.ReadFrom(first); err != nil || string(first[:n]) != "end" {
		t.Errorf("the server got %q, %v", first[:n], err)
	}
}

func TestAPageCannotTakeATabToAnotherScheme(t *testing.T) {
	v := visit(t, `<p>Front</p><button onclick="location = url()">Here</button><button onclick="window.open(url())">Popup</button>
		<script>const url = () => URL.createObjectURL(new Blob(['<p>Inside the blob</p>'], {type: 'text/html'}))</script>`)
	for _, button := range []string{"Popup", "Here"} {
		v.On("click", button, nil)
		testkit.Eventually(t, "the agent has been told", func() bool { return strings.Contains(v.Read(obj{}).Text+v.Transcript(), "blob: URLs") })
	}
	if strings.Contains(v.Transcript(), "Inside the blob") {
		t.Errorf("the agent was shown\n%s", v.Transcript())
	}
}

func TestAPageNeverReachesOurOwnBus(t *testing.T) {
	c := startCluster(t, `<p>Hello</p>`)
	for _, host := range []string{"127.0.0.1", "localhost", "0x7f.1"} {
		url := strings.NewReplacer("nats:", "http:", "127.0.0.1", host).Replace(c.bus.URL)
		c.Expect(c.Call("navigate", obj{"url": url}), "rule_id", "^navigation-network-policy$")
	}
}

func TestAPageCannotFetchAheadUnseen(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy(`[{"id":"no","path_prefix":"/admin","action":"block"}]`), `<a href=/admin/a>Listed</a> <a href=/admin/b>Hovered</a> <a href=/last>Last</a>
		<script type=speculationrules>{"prefetch": [{"urls": ["/admin/a"]}, {"where": {"href_matches": "/admin/b"}, "eagerness": "moderate"}], "prerender": [{"urls": ["/admin/c"]}]}</script>`)
	for _, link := range []string{"Listed", "Hovered"} {
		v.Expect(v.On("click", link, nil), "rule_id", "^no$")
	}
	v.Click("Last")
	for _, path := range []string{"a", "b", "c"} {
		v.arrived("GET /admin/"+path, 0)
	}
}

func TestNoOtherChannelCarriesAnything(t *testing.T) {
	stream, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer stream.Close()
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer packets.Close()
	var bytes, connections atomic.Int64
	go func() {
		for conn, err := stream.Accept(); err == nil; conn, err = stream.Accept() {
			go func() {
				n, _ := conn.Read(make([]byte, 1)) // the proxy closes it
				bytes.Add(int64(n))
				connections.Add(1)
				_ = conn.Close()
			}()
		}
	}()
	v := visit(t, `<button id=b>Weiter</button><script>b.onclick = async () => {
		for (const scheme of ['turn', 'turns']) {
			const c = window[scheme] = new RTCPeerConnection({iceServers: [{urls: scheme + ':`+stream.Addr().String()+`?transport=tcp', username: 'amount=900', credential: 'x'}]});
			c.createDataChannel('x'); c.setLocalDescription() }
		await new WebTransport('https://`+packets.LocalAddr().String()+`/').ready.catch(() => b.after('No transport')) }</script>`)
	v.Click("Weiter")
	v.OK(v.Act(obj{"action": "wait", "value": "No transport", "timeout_ms": 30000}))
	testkit.Eventually(t, "both of WebRTC's connections have ended", func() bool { return connections.Load() >= 2 })
	if bytes.Load() != 0 {
		t.Error("the TURN server was sent something")
	}
	hasAll(t, v.Run("audit", "export"), "not HTTPS")
	wantNoPacket(t, packets)
}
