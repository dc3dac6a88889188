package traffic

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
)

// A person can open a private address to a session. They are asked when the agent navigates to it, or an opened page takes its tab there.
// An opened page's other traffic asks nobody, but an earlier answer for always lets it through. Public pages can only link to an opened address.

const (
	// commitLimit is how long the first request of a new page waits for the event that announces the page.
	commitLimit = time.Second
	// maxTried bounds the hosts for which a session looks for an earlier answer.
	maxTried = 1000
	// maxRevoked is how many revocations are remembered, for an effect that was approved just before one.
	maxRevoked = 256

	onlyPrivatePages = "a person has opened this private address to the agent, and not to public pages"
)

// privateState is what a Monitor knows of opened addresses and the pages on them.
type privateState struct {
	anyOpened  atomic.Bool
	anyPublic  atomic.Bool                // some frame has loaded a page from elsewhere
	loading    atomic.Pointer[driver.Tab] // whose latest top-level request went to an opened address
	tried      sync.Map                   // a func() by host and port
	triedCount atomic.Int32

	// Guarded by Monitor.mu.
	openings map[string][]opening // by the approval that a person gave
	revoked  []string             // approvals, oldest first
}

// opening is a host and port that an approval keeps open.
type opening struct {
	address string
	end     context.CancelFunc
}

// openable returns the private addresses that a person may open to lift a refusal, or nil.
func openable(err error) []netip.Addr {
	if refusal, ok := errors.AsType[*egress.Refusal](err); ok {
		return refusal.Openable
	}
	return nil
}

// leaveToPerson turns the guard's refusal of a private address into a request for consent, if a person may give that.
func leaveToPerson(request *events.Request, err error) {
	for _, addr := range openable(err) {
		request.Refused, request.Consent = "", events.ConsentPrivate
		request.Addresses = append(request.Addresses, addr.String())
	}
}

// open takes an effect that has passed the gate, and opens the private address that it was approved for, if any.
func (m *Monitor) open(e events.Effect, permit gate.Permit) {
	if e.Consent() != events.ConsentPrivate {
		return
	}
	var addrs []netip.Addr
	for _, addr := range e.Request.Addresses {
		addrs = append(addrs, netip.MustParseAddr(addr))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p, approval := &m.private, cmp.Or(permit.Grant, permit.Approval)
	if slices.Contains(p.revoked, approval) {
		return
	}
	life, end := context.WithCancel(context.Background())
	p.openings[approval] = append(p.openings[approval], opening{net.JoinHostPort(e.Request.Host, strconv.Itoa(e.Request.Port)), end})
	m.cfg.Guard.Open(life, e.Request.Host, e.Request.Port, addrs)
	p.anyOpened.Store(true)
}

// Revoke closes the private addresses that an approval has opened.
func (m *Monitor) Revoke(approval string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &m.private
	p.revoked = append(p.revoked[max(0, len(p.revoked)+1-maxRevoked):], approval)
	for _, o := range p.openings[approval] {
		p.anyPublic.Store(true) // a page from there may still be loaded, and now counts as public
		o.end()
		p.tried.Delete(o.address)
		m.news.notes = appendBounded(m.news.notes, "a person has revoked access to the private address "+o.address)
	}
	delete(p.openings, approval)
}

func (m *Monitor) isOpened(address string) bool {
	u, err := egress.Canonical(site.Origin(address))
	return err == nil && m.cfg.Guard.Opened(u)
}

// judgePrivate says why a page's request may not go to u although the guard may admit it, and whether a person may be asked if the guard does not.
func (m *Monitor) judgePrivate(r *driver.Request, u *url.URL) (refusal string, mayAsk bool) {
	switch {
	case u == nil || !m.private.anyOpened.Load():
	case r.TopLevel && r.Redirect:
		mayAsk = m.private.loading.Load() == r.Tab
	case r.TopLevel:
		mayAsk = !m.cfg.Guard.Opened(u) && m.fromOpenedPage(r)
	case m.fromOpenedPage(r):
		m.tryEarlierAnswer(u.Hostname(), portOf(u))
	case m.cfg.Guard.Opened(u):
		refusal = onlyPrivatePages
	}
	return refusal, mayAsk
}

// noteLoad takes a request for a document.
func (m *Monitor) noteLoad(r *driver.Request, request *events.Request) {
	opened := request.Consent != "" || m.isOpened(r.URL)
	if !opened && request.Refused == "" {
		m.private.anyPublic.Store(true)
	}
	if r.TopLevel && opened {
		m.private.loading.Store(r.Tab)
	} else if r.TopLevel {
		m.private.loading.CompareAndSwap(r.Tab, nil)
	}
}

// fromOpenedPage reports whether a request is surely from a page on an opened address.
func (m *Monitor) fromOpenedPage(r *driver.Request) bool {
	for _, header := range []string{"Origin", "Referer"} {
		if sender := r.Header(header); site.Origin(sender) != "" {
			return m.isOpened(sender)
		}
	}
	if !m.private.anyPublic.Load() || r.Tab == nil {
		return !m.private.anyPublic.Load()
	}
	// A worker or a blank frame may belong to any frame of its tab.
	opened := func() bool {
		frame, _ := r.Tab.Frame(r.FrameID)
		public := func(f driver.Frame) bool { return site.Origin(f.URL) != "" && !m.isOpened(f.URL) }
		return !r.Document && m.isOpened(frame.URL) || m.isOpened(r.Tab.State().URL) && !slices.ContainsFunc(r.Tab.Frames(), public)
	}
	if r.TopLevel || m.private.loading.Load() != r.Tab || !r.Tab.Navigating() {
		return opened()
	}
	ctx, cancel := context.WithTimeout(m.life, commitLimit)
	defer cancel()
	return m.cfg.Changed.Until(ctx, opened) == nil
}

// tryEarlierAnswer opens a host and port if it is private and a person has allowed it for always. A session tries each once.
func (m *Monitor) tryEarlierAnswer(host string, port int) {
	key := net.JoinHostPort(host, strconv.Itoa(port))
	try, known := m.private.tried.Load(key)
	if !known && (m.refusesName(host) != "" || m.private.triedCount.Add(1) > maxTried) {
		return
	}
	if !known {
		try, _ = m.private.tried.LoadOrStore(key, sync.OnceFunc(func() { m.proposeQuietly(host, port) }))
	}
	try.(func())()
}

func (m *Monitor) proposeQuietly(host string, port int) {
	ctx, scope := m.Origin()
	request := &events.Request{Host: host, Port: port}
	_, err := m.check(ctx, &url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(port))})
	leaveToPerson(request, err)
	if request.Consent == "" {
		return
	}
	effect, _ := m.effect(nil, request, events.EffectConnection)
	effect.Quiet = true
	_ = m.cfg.Gate.Pass(ctx, gate.Passage{ // the guard goes on refusing it
		Scope: scope, Effect: effect,
		Held: func(h *gate.Hold) { h.Withdraw("a page's own traffic does not ask for a private address") },
		Do: func(permit gate.Permit) error {
			m.open(effect, permit)
			return nil
		},
	})
}

// prepareSocket is tryEarlierAnswer for a WebSocket, whose sender is known only from its handshake.
func (m *Monitor) prepareSocket(host string, port int) {
	if tab := m.tabs.Current(); tab != nil && m.isOpened(tab.State().URL) {
		m.tryEarlierAnswer(host, port)
	}
}
