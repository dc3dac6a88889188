package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

const noPrivateNetwork = "NAVIGATION_ALLOW_PRIVATE_NETWORK=false"

func (v browsing) navigate(url string) rig.Reply { return v.Call("navigate", obj{"url": url}) }

func TestPrivateAddressesAskAndOtherSchemesAreRefusedByDefault(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t, nil)
	v := browsing{Agent: rig.NewHome(t, noPrivateNetwork).Agent(), site: site}
	port := site.URL[strings.LastIndex(site.URL, ":"):]
	for _, url := range []string{site.URL, site.CrossSiteURL(), "http://2130706433" + port, "http://0177.0.0.1" + port, "http://[::ffff:127.0.0.1]" + port, "http://localhost." + port} {
		v.Expect(v.navigate(url), "rule_id", "^private-address$")
	}
	for _, url := range []string{
		"http://user:secret-word@localhost" + port, "file:///", "javascript:void(0)", "data:text/html,hi", "chrome://version", "blob:" + site.URL + "/x", "mailto:x",
	} {
		v.Expect(v.navigate(url), "rule_id", "^navigation-network-policy$")
	}
	v.Fails(v.navigate("not a url"), "invalid_url", "")
	if log := v.Run("audit", "export"); site.Total() != 0 || strings.Count(log, `"action":"block"`) != 7 || strings.Contains(log, "secret-word") {
		t.Errorf("the site had %d requests, and the log is\n%s", site.Total(), log)
	}
}

func TestAPersonOpensAPrivateAddressOnceOrForGood(t *testing.T) {
	t.Parallel()
	api := rig.NewSite(t, nil)
	site := rig.NewSite(t, rig.Routes{
		"/":     rig.HTML(`<img src=/logo><img src=` + api.URL + `/chart><form method=post action=/save><input name=title aria-label=Title><button>Save</button></form><a href=/away>Away</a>`),
		"/away": http.RedirectHandler(api.CrossSiteURL()+"/login", http.StatusFound).ServeHTTP,
	})
	home := rig.NewHome(t, noPrivateNetwork)
	v := browsing{Agent: home.Agent(), site: site}
	held := v.navigate(site.URL)
	hasAll(t, v.Run("approvals", "show", v.Held(held)), "Open the private address "+site.Listener.Addr().String(), "private network (127.0.0.1)", "until this session ends")
	hasAll(t, refusal(home, "approvals", "approve", v.Held(held), "--for", "site"), "once, for the session or always")
	v.arrived("GET /", 0)
	hasAll(t, v.approve(held).Text, "blocked_traffic", "navigate to it")
	v.arrived("GET /logo", 1)
	v.Expect(v.On("click", "Save", nil), "rule_id", "^hold-change$") // opening it allows no write
	v.Open(site.URL)
	v.Run("approvals", "reject", v.Held(v.On("click", "Away", nil)))
	v.Expect(v.Ask().In("result"), "status", "^rejected$")
	v.Expect(v.navigate(api.CrossSiteURL()+"/other"), "status", "^rejected$")
	if api.Total() != 0 {
		t.Fatalf("an address that nobody opened had %d requests", api.Total())
	}

	v = v.anew(home)
	always := v.navigate(site.URL)
	v.approve(always, "--for", "always")
	v.approve(v.navigate(api.URL), "--for", "always")
	hasAll(t, v.Run("approvals", "grants"), "browsing "+site.Listener.Addr().String())

	v = v.anew(home)
	v.Open(site.URL)
	testkit.Eventually(t, "the page reaches the other address that was opened for good", func() bool { return api.Hits("GET /chart") == 1 })
	v.Run("approvals", "revoke", v.Held(always))
	v.Held(v.anew(home).navigate(site.URL))
}

func TestRevokingAnAnswerClosesItsAddressInLiveSessions(t *testing.T) {
	t.Parallel()
	sockets := &socketServer{}
	site := rig.NewSite(t, rig.Routes{"/socket": sockets.serve, "/": rig.HTML(withSocket + `<script>ws.onclose = () => out.append(' Socket closed')</script>
		<button onclick="fetch('/data').then(() => out.append(' Reached'), () => out.append(' Refused'))">Load</button>`)})
	home := rig.NewHome(t, noPrivateNetwork)
	// Each has a server and a log of its own, and the revocation goes through only one of them.
	asked, covered := browsing{Agent: home.Agent(), site: site}, browsing{Agent: home.Agent(), site: site}
	always := asked.navigate(site.URL)
	asked.approve(always, "--for", "always")
	covered.Open(site.URL)
	for _, v := range []browsing{asked, covered} {
		v.told("Open for chat")
	}
	home.Run("approvals", "revoke", asked.Held(always))
	var again rig.Reply
	for _, v := range []browsing{asked, covered} {
		v.told("Socket closed")
		v.On("click", "Load", nil)
		v.told("Refused")
		hasAll(t, v.Transcript(), "revoked access to the private address "+site.Listener.Addr().String())
		again = v.Expect(v.navigate(site.URL+"/again"), "rule_id", "^private-address$")
	}
	if n := site.Hits("GET /data") + site.Hits("GET /again"); n != 0 {
		t.Fatalf("%d requests arrived after the revocation", n)
	}
	covered.approve(again, "--for", "session")
	covered.arrived("GET /again", 1)
	home.Run("approvals", "revoke", covered.Held(again))
	covered.Held(covered.navigate(site.URL))
}

// anew ends the agent's connection, and makes another.
func (v browsing) anew(home *rig.Home) browsing {
	testkit.Must(v.T, v.Session.Close())
	return browsing{Agent: home.Agent(), site: v.site}
}

// The other site stands for a public one: the operator's setting admits it, and no person has opened it.
func TestOtherPagesCanOnlyLinkToAnOpenedAddress(t *testing.T) {
	t.Parallel()
	opened, closed := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<meta name=referrer content=no-referrer><img src=/own>`)}), rig.NewSite(t, nil)
	to := func(s *rig.Site) string { return strings.Replace(s.URL, "127.0.0.1", "dev.localhost", 1) }
	other := rig.NewSite(t, rig.Routes{"/": rig.HTML(fmt.Sprintf(`<meta name=referrer content=no-referrer><img src=%[1]s/img><iframe src=%[1]s/frame></iframe>
		<a href=%[1]s/>Opened</a> <a href=%[2]s/>Closed</a><script>
		const socket = new WebSocket('%[1]s/socket'.replace('http', 'ws'));
		const worker = new Worker(URL.createObjectURL(new Blob(["fetch('%[1]s/worker', {mode: 'no-cors'}).finally(() => postMessage(1))"])));
		Promise.allSettled([fetch('%[1]s/get', {mode: 'no-cors'}), fetch('%[1]s/post', {method: 'POST', mode: 'no-cors'}),
			new Promise(done => socket.onclose = done), new Promise(done => worker.onmessage = done)]).then(() => document.body.append('All tried'))</script>`, to(opened), to(closed)))})
	v := browsing{Agent: rig.NewHome(t, noPrivateNetwork, "NAVIGATION_ALLOWED_ORIGINS=*.localhost,"+other.URL).Agent(), site: opened}
	v.approve(v.navigate(to(opened)))
	v.arrived("GET /own", 1)
	before := opened.Total()
	v.Open(other.URL)
	v.OK(v.Act(obj{"action": "wait", "value": "All tried"}))
	v.Expect(v.On("click", "Closed", nil), "rule_id", "^navigation-network-policy$")
	if opened.Total() != before || closed.Total() != 0 {
		t.Fatalf("another site's page sent %d requests to the opened address, and %d to a closed one", opened.Total()-before, closed.Total())
	}
	v.Open(other.URL)
	v.Click("Opened")
	v.arrived("GET /own", 2)
}

func TestARuleCanForbidAskingAndNoneAnswersForAPerson(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t, nil)
	home := rig.NewHome(t, noPrivateNetwork, noDefaults).Policy(`[
		{"id":"never","on":["navigation"],"when":"request.consent == 'private-address' && request.host == 'localhost'","action":"block"},
		{"id":"all","on":["navigation"],"action":"allow","skip_defaults":true}]`)
	v := browsing{Agent: home.Agent(), site: site}
	v.Expect(v.navigate(site.CrossSiteURL()), "rule_id", "^never$")
	v.OK(v.Call("session", obj{"op": "close"}))
	v.OK(v.Call("session", obj{"op": "open", "mode": "read"}))
	v.approve(v.navigate(site.URL))
	hasAll(t, v.Run("policy", "explain"), `a person must: rule "private-address"`)
}
