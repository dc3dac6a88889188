package traffic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/leaving"
)

// errNameRefused ends a connection whose refusal has been recorded.
var errNameRefused = errors.New("its host's name holds a masked value")

// Values is the masked values that the session follows.
func (m *Monitor) Values() *leaving.Values { return m.values }

// leaving lists the entered values that a request takes to a site where they do not belong.
func (m *Monitor) leaving(r *driver.Request, host string) []events.Leaving {
	if host == "" || !m.values.Any() {
		return nil
	}
	parts := []string{r.URL, r.Method, string(r.Body)}
	if r.Document {
		parts = append(parts, r.Fragment) // the page that is loaded can read it
	}
	for name, value := range r.Headers {
		parts = append(parts, name, value)
	}
	var page string
	if r.Tab != nil {
		page = site.Of(r.Tab.Owner().State().URL)
	}
	return m.values.To(m.siteOf(host), page, parts...)
}

// siteOf is a host's site as the log may have it.
func (m *Monitor) siteOf(host string) string {
	if m.refusesName(host) != "" {
		return m.hideName(site.OfHost(host))
	}
	return site.OfHost(host)
}

// refusesName says why a host's name may not be looked up, or returns "". Whoever answers for its domain would learn what it holds.
func (m *Monitor) refusesName(host string) string {
	if !m.values.Any() {
		return ""
	}
	found := m.values.To(site.OfHost(host), "", "/"+host+"/")
	if found == nil {
		return ""
	}
	return fmt.Sprintf("the host's name holds %s, which belongs to %s", found[0].Value, strings.Join(found[0].From, " and "))
}

func (m *Monitor) hideName(host string) string {
	return strings.TrimPrefix(m.values.HideInURL("http://"+host), "http://")
}

// waitsQuietly reports whether a request that takes a value to another site can be stopped without asking. Nothing waits for an image or a beacon.
func waitsQuietly(e events.Effect) bool {
	r := e.Request
	return !r.TopLevel && !e.Withheld && (r.Cause != events.CauseClick || slices.Contains([]string{"ping", "image", "prefetch", "other"}, r.Type))
}

// delaysLoad reports whether a document may not finish loading while a request waits.
func delaysLoad(e events.Effect) bool {
	r := e.Request
	return r.Cause == events.CauseLoad && !slices.Contains([]string{"ping", "fetch", "xhr", "websocket", "eventsource"}, r.Type)
}

// describeUnsent puts a request that was not sent into a few words.
func describeUnsent(e events.Effect) string {
	if e.Leaving == nil {
		return gate.Describe(e)
	}
	return gate.Describe(e) + ", which takes " + plain.Leaving(e.Leaving)
}

// admitHandshake takes a WebSocket's opening request through the gate, if that takes a value to another site. to describes its destination.
func (m *Monitor) admitHandshake(open context.Context, to events.Request, address string, header http.Header) (err error) {
	r := &driver.Request{Type: "websocket", Method: http.MethodGet, URL: address, Headers: map[string]string{}}
	for name, values := range header {
		r.Headers[name] = strings.Join(values, "\n")
	}
	found := m.leaving(r, to.Host)
	if found == nil {
		return nil
	}
	to.Method = r.Method
	effect, cause := m.effect(r, &to, events.EffectFetch)
	effect.Leaving = found
	m.describe(&effect, cause, r)
	m.deciding.Add(1)
	m.pass(outbound{effect: effect, request: r, open: open, send: func(permit gate.Permit) error {
		if permit.Approval != "" {
			m.resumeEarly(cause)
		}
		return open.Err()
	}}, func(passErr error, wasHeld bool) {
		if err = passErr; err != nil && !wasHeld {
			m.refused(effect, cause, err)
		}
	})
	return err
}
