package traffic

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxDeciding bounds the requests that wait at the gate at once.
const maxDeciding = 500

// expectation is a load that the gate has let through already, as a navigate call.
type expectation struct {
	tab *driver.Tab
	url *url.URL
}

// Expect lets the next load of u in a tab through, once, because its navigate call has passed the gate. A nil tab takes that back.
// If a mock is to answer it, the load is judged again, as the request that it then is.
func (m *Monitor) Expect(tab *driver.Tab, u *url.URL) {
	m.update(func() {
		m.expected = nil
		if m.action != nil && m.action.permit.Decision.Response == nil {
			m.expected = &expectation{tab, u}
		}
	})
}

func (m *Monitor) wasExpected(r *driver.Request, u *url.URL) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.expected
	if e == nil || e.tab != r.Tab || !r.TopLevel || r.Redirect || r.Method != "GET" || u == nil {
		return false
	}
	sameQuery := u.RawQuery == e.url.RawQuery || u.Query().Encode() == e.url.Query().Encode()
	if u.Scheme != e.url.Scheme || u.Host != e.url.Host || u.Path != e.url.Path || !sameQuery {
		return false
	}
	m.expected = nil
	return true
}

// paused takes a request that Chromium has paused. Whatever goes wrong, the request is failed.
func (m *Monitor) paused(r *driver.Request) {
	if !m.cfg.Tasks.Go(func() { m.judge(r) }) {
		r.Fail()
	}
}

// strayed judges a load that had no request to pause, such as an application's scheme or a page from a service worker's cache.
func (m *Monitor) strayed(r *driver.Request) {
	m.deciding.Add(1)
	m.cfg.Tasks.Go(func() {
		defer m.decided()
		m.judge(r)
	})
}

// judge admits a request's host, and if it loads a document, changes state or takes a value to another site, the request itself.
func (m *Monitor) judge(r *driver.Request) {
	var kinds []events.EffectKind
	if r.Document {
		kinds = append(kinds, events.EffectNavigation)
	}
	if driver.Writes(r.Method) {
		kinds = append(kinds, events.EffectRequest)
	}
	if kinds == nil && (r.Type == "xhr" || r.Type == "fetch") && r.Method == http.MethodGet && m.clicking() {
		kinds = append(kinds, events.EffectFetch)
	}
	u, invalid := egress.Canonical(r.URL)
	host, _ := site.Split(r.URL)
	leaving := m.leaving(r, host)
	if kinds == nil && leaving != nil {
		kinds = append(kinds, events.EffectFetch)
	}
	refusal, mayAsk := m.judgePrivate(r, u)
	if kinds == nil || kinds[0] == events.EffectFetch && u == nil && leaving == nil {
		if m.judgeRead(r, u, refusal) {
			return
		}
		kinds = append(kinds, events.EffectFetch)
	}
	ctx, _ := m.Origin()
	expected, driven := m.wasExpected(r, u), m.cfg.Takeover.Active()
	request := m.destination(ctx, r.Method, r.URL, u, invalid, mayAsk)
	request.Refused = cmp.Or(request.Refused, refusal)
	if r.Document {
		m.noteLoad(r, request)
	}
	// Taken now, while it is still known what caused the request.
	effect, cause := m.effect(r, request, kinds...)
	effect.Withheld = effect.Withheld || driven // its facts were taken before what was typed was masked
	effect.Leaving = leaving
	var carried payload
	if u != nil {
		carried = m.describe(&effect, cause, r)
	}
	var err error
	if request.Refused == "" {
		err = m.admit(ctx, request.Host, request.Port, r)
	}
	if err == nil && m.deciding.Load() >= maxDeciding {
		err = result.Fail("busy", "Too many of the page's requests were waiting for a decision.")
	}
	switch {
	case err != nil:
		m.update(func() {
			// A rejected host was held, and the hold's own result reports it.
			if m.action != nil || !isStatus(err, events.StatusRejected) {
				m.refused(effect, cause, err)
			}
		})
		r.Fail()
	case expected && request.Refused == "" && request.Consent == "":
		if cause != nil {
			m.noteWrite(r, effect, carried, cause, cause.permit)
		}
		_ = r.Continue(ctx) // the navigate call hears of any failure
	default:
		m.deciding.Add(1)
		m.pass(m.outboundRequest(ctx, r, effect, carried, cause), func(passErr error, wasHeld bool) {
			err = passErr
			if err != nil && !wasHeld {
				m.refused(effect, cause, err)
			}
		})
	}
	if err != nil && r.TopLevel && r.Tab.State().Unused {
		_ = r.Tab.Close(ctx) // a popup whose first page is refused would stay blank
	}
}

func (m *Monitor) outboundRequest(ctx context.Context, r *driver.Request, effect events.Effect, carried payload, cause *Action) outbound {
	o := outbound{effect: effect, real: carried.real, request: r, drop: r.Fail, send: func(permit gate.Permit) error {
		if permit.Approval != "" {
			m.resumeEarly(cause)
		}
		forget := m.noteWrite(r, effect, carried, cause, permit)
		if r.Continue(ctx) != nil {
			forget()
			return &result.Failure{Status: events.StatusVoid, Message: "The page had given the request up, so it was not sent."}
		}
		if !r.Paused() {
			m.recordUnanswerable(effect, permit)
		}
		m.update(func() { m.sent(effect, cause, permit.Decision) })
		return nil
	}}
	o.mock = func(d events.Decision) error { return m.mock(ctx, r, effect, d) }
	current := m.tabs.Current()
	switch {
	case r.TopLevel || !r.Paused():
		o.stalls = r.Tab
	case r.Tab != nil && (r.Type == "xhr" || r.Document):
		o.mayStall = r
	case r.Tab == nil && current != nil && current.Navigating():
		o.stalls = current // a service worker may need the answer to make the page
	}
	return o
}

// judgeRead takes an image, a script or the like. The proxy would judge its host too, but does not see what reuses a tunnel.
// A request with no canonical URL is left to the proxy. One that a mock may answer is left as it is, and not done.
func (m *Monitor) judgeRead(r *driver.Request, u *url.URL, refusal string) (done bool) {
	var err error
	if u != nil {
		host, port := u.Hostname(), portOf(u)
		if err = m.cfg.Guard.CheckListed(u); refusal != "" {
			err = errors.New(refusal)
		}
		if err != nil {
			m.recordRefusal(r, &events.Request{
				Method: r.Method, URL: view.Clip(m.maskURL(r.URL), tabs.MaxFactText), Host: m.hideName(host), Port: port, Type: r.Type,
			}, err)
		} else {
			err = m.admitOrList(m.life, host, port, r)
		}
		if err == nil && m.mocksReads(host, port) {
			return false
		}
	}
	if err != nil {
		r.Fail()
	} else {
		_ = r.Continue(m.life) // the page has given it up
	}
	return true
}
