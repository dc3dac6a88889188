package traffic

import (
	"context"
	"errors"
	"net"
	"strconv"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/trust"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	maxHosts = 10_000 // decisions remembered; past it they are made afresh
	// maxLoggedRefusals bounds what a page can add to the log with refused connections. Past it, each host is logged once.
	maxLoggedRefusals = 1000
)

// admission is the decision on one host and port, under one rule set.
type admission struct {
	done       chan struct{}
	err        error
	mocksReads bool // guarded by Monitor.mu
}

// admit takes the first contact with a host through the gate, and gives later ones the same answer.
// r is the request that wants it, or nil if the proxy asks.
func (m *Monitor) admit(ctx context.Context, host string, port int, r *driver.Request) error {
	if why := m.refusesName(host); why != "" {
		m.recordRefusal(r, &events.Request{Host: m.hideName(host), Port: port}, errors.New(why))
		return errNameRefused
	}
	key := net.JoinHostPort(host, strconv.Itoa(port))
	m.mu.Lock()
	a, known := m.hosts[key]
	if !known {
		if m.hosts == nil || len(m.hosts) >= maxHosts {
			m.hosts = map[string]*admission{}
		}
		a = &admission{done: make(chan struct{})}
		m.hosts[key] = a
	}
	m.mu.Unlock()
	if !known {
		// Other requests wait for this decision too, so it goes on if this one gives up.
		m.deciding.Add(1)
		if !m.cfg.Tasks.Go(func() { m.decideHost(key, a, &events.Request{Host: host, Port: port}, r) }) {
			a.err = context.Canceled
			close(a.done)
		}
	}
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// admitOrList is admit for traffic that is not judged itself, so a refusal is listed for the agent by its host.
func (m *Monitor) admitOrList(ctx context.Context, host string, port int, r *driver.Request) error {
	err := m.admit(ctx, host, port, r)
	if f, ok := errors.AsType[*result.Failure](err); ok {
		m.update(func() { m.block(net.JoinHostPort(host, strconv.Itoa(port)), f) })
	}
	return err
}

func (m *Monitor) decideHost(key string, a *admission, request *events.Request, r *driver.Request) {
	defer close(a.done)
	effect, _ := m.effect(r, request, events.EffectConnection)
	passage := outbound{effect: effect, send: func(permit gate.Permit) error {
		m.update(func() { a.mocksReads = permit.Decision.MocksReads })
		return nil
	}}
	if r != nil && r.TopLevel {
		passage.stalls = r.Tab
	}
	m.pass(passage, func(err error, _ bool) {
		a.err = err
		// Remember a rule's or a person's refusal. After any other failure the next contact asks again.
		if err != nil && m.hosts[key] == a && !isStatus(err, events.StatusBlocked) && !isStatus(err, events.StatusRejected) {
			delete(m.hosts, key)
		}
	})
}

func isStatus(err error, status events.Status) bool {
	f, ok := errors.AsType[*result.Failure](err)
	return ok && f.Status == status
}

// ForgetHosts has the next contact with each host judged again, because the rules have changed.
func (m *Monitor) ForgetHosts() { m.update(func() { m.hosts = nil }) }

func (m *Monitor) proxyHooks() egress.Hooks {
	return egress.Hooks{
		Admit: func(ctx context.Context, host string, port int) error { return m.admitOrList(ctx, host, port, nil) },
		Refused: func(host string, port int, r *egress.Refusal) {
			if r.Code == egress.CodeDenied {
				return
			}
			m.update(func() { m.failure = r.Reason })
			if r.Code != egress.CodeUnresolved {
				m.recordRefusal(nil, &events.Request{Host: host, Port: port}, r)
			}
		},
		Failed: func(_ string, _ int, err error) {
			m.update(func() {
				m.failure = err.Error()
				if refusal, ok := errors.AsType[*trust.Refusal](err); ok {
					m.news.notes = appendBounded(m.news.notes, refusal.Error())
				}
			})
		},
	}
}

// recordRefusal tells the agent, and through the gate the log, of a connection that the network guard has refused.
func (m *Monitor) recordRefusal(r *driver.Request, request *events.Request, why error) {
	request.Refused = why.Error()
	key, logged := net.JoinHostPort(request.Host, strconv.Itoa(request.Port)), false
	m.update(func() {
		m.block(key, (&result.Failure{}).With("rule_id", events.NetworkRule))
		if openable(why) != nil && m.private.anyOpened.Load() {
			m.news.notes = appendBounded(m.news.notes, request.Refused)
		}
		m.refusals++
		logged = m.refusals <= maxLoggedRefusals || !m.refusedHosts[key] && len(m.refusedHosts) < maxHosts
		if logged {
			m.refusedHosts[key] = true
		}
	})
	if logged {
		m.deciding.Add(1)
		effect, _ := m.effect(r, request, events.EffectConnection)
		m.cfg.Tasks.Go(func() { m.pass(outbound{effect: effect}, func(error, bool) {}) })
	}
}

// NetworkFailure says why the proxy last failed to reach a host during this action, if it did. Chromium knows only that the proxy failed.
func (m *Monitor) NetworkFailure() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.failure
}
