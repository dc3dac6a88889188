package traffic

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/leaving"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/takeover"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tasks"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

// maxBlocked bounds the refused requests that one result lists.
const maxBlocked = 8

// Config is what a Monitor needs of its session.
type Config struct {
	Scope     events.Scope
	Gate      *gate.Gate
	Guard     *egress.Guard
	Tabs      *tabs.Set
	Takeover  *takeover.State
	Inputs    *inputs.Record
	Artifacts artifact.Store
	Downloads Downloads
	Tasks     *tasks.Group
	Changed   *wake.Signal
	// OnHeld is told of traffic that waits for a person, and OnEnded when that has been sent or, with an error, dropped.
	OnHeld  func(*Held)
	OnEnded func(*Held, error)
}

// Monitor watches the traffic of one session. It is safe for concurrent use.
type Monitor struct {
	cfg       Config
	life      context.Context
	tabs      *tabs.Set
	inputs    *inputs.Record
	values    *leaving.Values
	proxy     *egress.Proxy
	sockets   *egress.Proxy // for WebSockets alone
	deciding  atomic.Int32  // requests at the gate that are not held
	transfers atomic.Int32  // downloads that have begun and not ended
	private   privateState

	mu           sync.Mutex
	action       *Action         // of the call that has the page
	waiting      *Action         // whose call has left the page because a request of it is held
	routine      map[string]bool // the shapes of the writes that documents have sent before they had input
	timed        map[string]bool // and of those that they have sent later, with no action and no edits
	tokens       map[string]bool // the origins that use anti-forgery tokens
	unsent       []*unsent
	background   map[string]bool // the shapes of writes that the page sends by itself, and whether they were refused
	expected     *expectation
	held         []*Held
	awaited      []*gate.Hold // that other writes wait behind
	hosts        map[string]*admission
	refusals     int // by the network guard
	refusedHosts map[string]bool
	failure      string // why the proxy last failed to reach a host
	downloads    []Downloaded
	news         news
	journal      journal
}

// news is the traffic that nobody has been told of.
type news struct {
	navigation    *result.Failure // a top-level one that no action caused
	navigationURL string          // of the last such, told or not
	blocked       []string
	more          int // blocked beyond those listed
	notes         []string
	sent          []*sentWrite
	unanswered    []*sentWrite // told of before their answer came
	moreSent      int
	dropped       []string // after being held quietly
	mocked        []string
	moreMocked    int
	discarded     bool // a driver's download
}

// Listen starts a session's proxies. Its traffic is refused once life has ended.
func Listen(life context.Context, cfg Config) (m *Monitor, err error) {
	cfg.Guard = cfg.Guard.ForSession()
	m = &Monitor{cfg: cfg, life: life, tabs: cfg.Tabs, inputs: cfg.Inputs, values: leaving.New(cfg.Tabs.Masker), timed: map[string]bool{}}
	m.routine, m.tokens, m.background, m.refusedHosts = map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	m.private.openings = map[string][]opening{}
	hooks := m.proxyHooks()
	hooks.OnlyHTTPS = true
	if m.proxy, err = cfg.Guard.Listen(hooks); err != nil {
		return nil, fmt.Errorf("start the session's proxy: %w", err)
	}
	hooks.Tunnel, hooks.Prepare = m.converse, m.prepareSocket
	if m.sockets, err = cfg.Guard.Listen(hooks); err != nil {
		m.proxy.Close()
		return nil, fmt.Errorf("start the session's proxy for WebSockets: %w", err)
	}
	return m, nil
}

// Proxies are the addresses that the session's browser context must send everything to.
func (m *Monitor) Proxies() driver.Proxies {
	return driver.Proxies{Pages: m.proxy.Addr(), WebSockets: m.sockets.Addr()}
}

// Close closes the proxies, so that nothing more is sent.
func (m *Monitor) Close() {
	m.proxy.Close()
	m.sockets.Close()
}

// Hooks returns the hooks by which a browser context hands over its traffic.
func (m *Monitor) Hooks() driver.Hooks {
	return driver.Hooks{Paused: m.paused, Strayed: m.strayed, Changed: m.cfg.Changed, Download: m.download, MaxDownload: m.cfg.Downloads.MaxBytes}
}

func (m *Monitor) update(change func()) {
	defer m.cfg.Changed.Notify()
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// block lists refused traffic for the next result. m.mu is held.
func (m *Monitor) block(what string, why *result.Failure) {
	rule := why.Details.Text("rule_id")
	if (rule == events.ReadOnlyRule || rule == events.SitesRule) && !why.Incidental {
		m.news.notes = appendBounded(m.news.notes, "something under blocked_traffic was not sent or saved: "+why.Message)
	}
	line := fmt.Sprintf("%s (%s)", what, cmp.Or(rule, why.Code))
	switch n := &m.news; {
	case slices.Contains(n.blocked, line):
	case len(n.blocked) < maxBlocked:
		n.blocked = append(n.blocked, line)
	default:
		n.more++
	}
}

// TakeBlocked returns the traffic that was refused since the agent was last told, and what it should know about that.
func (m *Monitor) TakeBlocked() (blocked, notes []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.news
	m.news.blocked, m.news.more, m.news.notes = nil, 0, nil
	if n.more > 0 {
		n.blocked = append(n.blocked, fmt.Sprintf("and %d more", n.more))
	}
	return n.blocked, n.notes
}

// TakeBlockedNavigation returns the refusal of a top-level navigation that no action caused, if the agent has not heard of it.
func (m *Monitor) TakeBlockedNavigation() *result.Failure {
	m.mu.Lock()
	defer m.mu.Unlock()
	refusal := m.news.navigation
	m.news.navigation = nil
	return refusal
}

// TakeForDriver returns a sentence for each refusal, and the effects that are held, since the driver was last told.
func (m *Monitor) TakeForDriver() (refusals []string, held []events.Effect) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.news.navigation != nil {
		refusals = append(refusals, m.news.navigation.Message)
	}
	if m.news.discarded {
		refusals = append(refusals, "The download was dropped: no file is kept during a takeover.")
	}
	for _, what := range m.news.blocked {
		refusals = append(refusals, "Blocked: "+what)
	}
	refusals = append(refusals, m.news.mocked...)
	for _, h := range m.held {
		if h.Hold.Pending() && !h.shown {
			h.shown, held = true, append(held, h.Hold.Effect)
		}
	}
	m.news = news{}
	return refusals, held
}
