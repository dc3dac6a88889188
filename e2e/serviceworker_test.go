package e2e

import (
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// withWorker shows "Controlled" once /sw.js has the page's requests.
const withWorker = `<p id=state></p><script>navigator.serviceWorker.register('/sw.js');
	const show = () => navigator.serviceWorker.controller && (state.textContent = 'Controlled'); show(); navigator.serviceWorker.oncontrollerchange = show</script>`

// visitServed opens a page whose service worker answers each request e with the given script, and passes on the rest.
func visitServed(home *rig.Home, page, answers string, routes rig.Routes) browsing {
	routes["/sw.js"] = script(`onactivate = e => e.waitUntil(clients.claim());
		const html = body => new Response(body, {headers: {'content-type': 'text/html'}});
		const answer = async e => { const path = new URL(e.request.url).pathname; ` + answers + `; return fetch(e.request) };
		onfetch = e => e.respondWith(answer(e).catch(() => html('Offline')))`)
	v := visitFrom(home, page+withWorker, routes)
	v.OK(v.Act(obj{"action": "wait", "value": "Controlled", "timeout_ms": 30000}))
	return v
}

func TestASiteThatNeedsItsServiceWorkerWorks(t *testing.T) {
	t.Parallel()
	v := visitServed(rig.NewHome(t), `<button onclick="fetch('/orders').then(r => r.json()).then(o => this.after(o.length + ' orders'))">Load</button><a href=/cached>Cached</a>`,
		`if (path == '/orders') return Response.json([1, 2, 3]); if (path == '/cached') return html('<h1>From the cache</h1><a href=/fresh>Fresh</a>')`,
		rig.Routes{"/fresh": rig.HTML(`<script>fetch('/hello', {method: 'POST', body: 'a=1'}).then(() => document.write('Greeted'))</script>`)})
	v.Expect(v.Click("Load"), "changes", "3 orders")
	hasAll(t, v.Click("Cached").Text, "From the cache")
	v.Click("Fresh")
	v.OK(v.Act(obj{"action": "wait", "value": "Greeted", "timeout_ms": 30000}))
	v.arrived("GET /fresh", 1)
	v.arrived("POST /hello", 1)
	hasAll(t, v.OK(v.Call("navigate", obj{"url": v.site.URL + "/cached"})).Text, "From the cache")
	hasAll(t, v.Run("audit", "export"), `"path":"/cached"`, `"path":"/fresh"`)
	if n := prompts(v.Home); n != 0 {
		t.Errorf("%d prompts", n)
	}
}

func TestAWriteThroughAServiceWorkerIsHeld(t *testing.T) {
	const pay = `fetch('/step', {method: 'POST', body: 'amount=900'})`
	for name, send := range map[string]string{
		"a fetch":                    pay,
		"a form":                     `f.submit()`,
		"a form that it rewrites":    `f.action = '/rewrite'; f.submit()`,
		"a read that it makes write": `fetch('/rewrite')`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := visitServed(rig.NewHome(t), `<form id=f method=post action=/step><input type=hidden name=amount value=900></form><button onclick="`+send+`">Weiter</button>`,
				`if (path == '/rewrite') return html(await (await `+pay+`).text())`, rig.Routes{})
			held := v.Expect(v.On("click", "Weiter", nil), "class", "^grave$")
			v.arrived(payment, 0)
			v.lists(v.approve(held), "sent", "/step (200)")
			v.arrived(payment, 1)
			if n := prompts(v.Home); n != 1 {
				t.Errorf("%d prompts", n)
			}
		})
	}
}

func TestARejectedFormKeepsItsPageUnderAServiceWorker(t *testing.T) {
	t.Parallel()
	v := visitServed(rig.NewHome(t), `<form method=post action=/step><input type=hidden name=amount value=900><button>Weiter</button></form>`, ``, rig.Routes{})
	v.Run("approvals", "reject", v.Held(v.On("click", "Weiter", nil)))
	v.Expect(v.Ask().In("result"), "status", "^rejected$")
	hasAll(t, v.Read(obj{}).Text, "Weiter")
	lacks(t, "the results", v.Transcript(), "Offline")
	v.arrived(payment, 0)
}

func TestWhatAServiceWorkerHasQueuedIsNotTakenForTheNextPagesOwnTraffic(t *testing.T) {
	t.Parallel()
	v := visitServed(rig.NewHome(t), `<button onclick="fetch('/note', {method: 'POST', body: 'title=Plan'}).then(() => this.after('Queued'))">Weiter</button>`,
		`if (path == '/note') { self.queued = await e.request.text(); return html('') }
		if (path == '/flush') e.waitUntil(fetch('/note', {method: 'POST', body: self.queued}))`,
		rig.Routes{"/next": rig.HTML(`<h1>Next</h1><img src=/flush>`)})
	v.Expect(v.Click("Weiter"), "changes", "Queued")
	v.Call("navigate", obj{"url": v.site.URL + "/next"})
	testkit.Eventually(t, "the note waits", func() bool { return strings.Contains(v.Read(obj{}).Text+v.Transcript(), "/note (waits") })
	v.arrived("POST /note", 0)
}

func TestAServiceWorkerTakesNoNavigationRoundTheRules(t *testing.T) {
	t.Parallel()
	v := visitServed(rig.NewHome(t).Policy(`[{"id":"no","path_prefix":"/admin","action":"block"}]`),
		`<a href=/admin/passed>Passed</a> <a href=/admin/cached>Cached</a> <a href=/moved>Moved</a>
		<button onclick="this.after(Object.assign(document.createElement('iframe'), {src: '/admin/cached'}))">Framed</button>`,
		`if (path == '/admin/cached') return html('Salaries'); if (path == '/moved') { await fetch(e.request); return Response.redirect('/admin/cached') }`, rig.Routes{})
	for _, link := range []string{"Passed", "Cached", "Moved"} {
		v.Expect(v.On("click", link, nil), "rule_id", "^no$")
		v.Read(obj{})
		v.OK(v.Call("navigate", obj{"url": v.site.URL}))
	}
	v.lists(v.On("click", "Framed", nil), "blocked_traffic", "/admin/cached")
	v.Read(obj{})
	lacks(t, "the results", v.Transcript(), "Salaries")
	v.arrived("GET /admin/passed", 0)
}
