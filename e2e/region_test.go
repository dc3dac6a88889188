package e2e

import (
	"net/http"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

const (
	regionFacts = `const facts = async who => [who, 'says', navigator.language, Intl.DateTimeFormat().resolvedOptions().timeZone, new Date(0).getHours(),
		(1234.5).toLocaleString(), await (await fetch('/language')).text()].join(' ') + ';'
		const locate = (who, say) => navigator.geolocation.getCurrentPosition(p => say(who + ' at ' + p.coords.latitude + ' ' + p.coords.longitude), e => say(who + ' error ' + e.code));`
	regionPage = `<body><script>` + regionFacts + `
		const say = text => document.body.append(Object.assign(document.createElement('p'), {textContent: text})), hear = e => say(e.data)
		facts('page').then(say); locate('page', say); onmessage = hear
		navigator.permissions.query({name: 'geolocation'}).then(p => say('permission ' + p.state))
		new Worker('/worker.js').onmessage = hear
		new SharedWorker('/shared.js').port.onmessage = hear
		navigator.serviceWorker.onmessage = hear
		navigator.serviceWorker.register('/service.js'); navigator.serviceWorker.ready.then(r => r.active.postMessage(0))
		document.body.append(Object.assign(document.createElement('iframe'), {allow: 'geolocation', src: location.origin.replace('127.0.0.1', 'localhost') + '/frame'}))</script>`
)

var regionRoutes = rig.Routes{
	"/language":   func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.Header.Get("Accept-Language"))) },
	"/worker.js":  script(regionFacts + `facts('worker').then(postMessage)`),
	"/shared.js":  script(regionFacts + `onconnect = async e => e.ports[0].postMessage(await facts('shared'))`),
	"/service.js": script(regionFacts + `onmessage = async e => e.source.postMessage(await facts('service'))`),
	"/frame":      rig.HTML(`<script>` + regionFacts + `const say = text => parent.postMessage(text, '*'); facts('frame').then(say); locate('frame', say)</script>`),
}

func TestPagesFramesAndWorkersAreToldTheRegion(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t, "BROWSER_LOCALE=de_ch", "BROWSER_TIMEZONE=Asia/Tokyo", "BROWSER_LOCATION=-33.86, 151.2", "TZ=UTC", "LC_ALL=C"), regionPage, regionRoutes)
	for _, who := range []string{"page", "frame", "worker", "shared", "service"} {
		v.told(who + " says")
		hasAll(t, v.Read(obj{}).Text, who+" says de-CH Asia/Tokyo 9 1'234.5 de-CH,de")
	}
	for _, want := range []string{"page at -33.86 151.2", "frame at -33.86 151.2", "permission granted"} {
		v.told(want)
	}
}

func TestWithNoLocationSetAPageIsDeniedAtOnce(t *testing.T) {
	v := visit(t, regionPage, regionRoutes)
	for _, want := range []string{"page error 1", "frame error 1", "permission denied"} {
		v.told(want)
	}
}
