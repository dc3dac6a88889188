package session

import (
	"context"
	"errors"
	"net"
	"strconv"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	maxHosts = 10_000 // decisions remembered; past it they are made afresh
	// maxLoggedRefusals bounds what a page can add to the log by knocking. Past it, each host is logged once.
	maxLoggedRefusals = 1000
)

// admission is the decision on one host and port, under one rule set.
type admission struct {
	done chan struct{}
	err  error
}

// admit takes the first contact with a host through the gate, and gives later ones the same answer.
// r is the request that wants it, or nil if the proxy asks.
func (s *Session) admit(ctx context.Context, host string, port int, r *driver.Request) error {
	key := net.JoinHostPort(host, strconv.Itoa(port))
	s.mu.Lock()
	a, known := s.traffic.hosts[key]
	if !known {
		if s.traffic.hosts == nil || len(s.traffic.hosts) >= maxHosts {
			s.traffic.hosts = map[string]*admission{}
		}
		a = &admission{done: make(chan struct{})}
		s.traffic.hosts[key] = a
	}
	s.mu.Unlock()
	if !known {
		// The decision is everyone's, so it goes on if the first to ask gives up.
		s.deciding.Add(1)
		if !s.spawn(func() { s.decideHost(key, a, &events.Request{Host: host, Port: port}, r) }) {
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

func (s *Session) decideHost(key string, a *admission, request *events.Request, r *driver.Request) {
	defer close(a.done)
	passage := outbound{effect: s.trafficEffect(r, request, events.EffectConnection), send: func(gate.Permit) error { return nil }}
	if r != nil && r.TopLevel {
		passage.stalls = r.Tab
	}
	s.pass(passage, func(_ *traffic, err error, _ bool) {
		// Only a rule's or a person's word stands; after anything else the next contact asks again.
		if a.err = err; err != nil && s.traffic.hosts[key] == a && !isStatus(err, events.StatusBlocked) && !isStatus(err, events.StatusRejected) {
			delete(s.traffic.hosts, key)
		}
	})
}

func isStatus(err error, status events.Status) bool {
	f, ok := errors.AsType[*result.Failure](err)
	return ok && f.Status == status
}

// forgetHosts has the next contact with each host judged again, because the rules have changed.
func (s *Session) forgetHosts() { s.adjust(func(t *traffic) { t.hosts = nil }) }

func (s *Session) proxyHooks() egress.Hooks {
	return egress.Hooks{
		Admit: func(ctx context.Context, host string, port int) error {
			err := s.admit(ctx, host, port, nil)
			if f, ok := errors.AsType[*result.Failure](err); ok {
				s.adjust(func(t *traffic) { t.block(net.JoinHostPort(host, strconv.Itoa(port)), f) })
			}
			return err
		},
		Refused: func(host string, port int, r *egress.Refusal) {
			if r.Code == egress.CodeDenied {
				return
			}
			if s.adjust(func(t *traffic) { t.failure = r.Reason }); r.Code != egress.CodeUnresolved {
				s.recordRefusal(nil, &events.Request{Host: host, Port: port, Refused: r.Reason})
			}
		},
		Failed: func(_ string, _ int, err error) { s.adjust(func(t *traffic) { t.failure = err.Error() }) },
	}
}

// recordRefusal tells the agent, and through the gate the log, of a connection that the network guard has refused.
func (s *Session) recordRefusal(r *driver.Request, request *events.Request) {
	key, logged := net.JoinHostPort(request.Host, strconv.Itoa(request.Port)), false
	s.adjust(func(t *traffic) {
		t.block(key, (&result.Failure{}).With("rule_id", events.NetworkRule))
		if t.refusedHosts == nil {
			t.refusedHosts = map[string]bool{}
		}
		t.refusals++
		if logged = t.refusals <= maxLoggedRefusals || !t.refusedHosts[key] && len(t.refusedHosts) < maxHosts; logged {
			t.refusedHosts[key] = true
		}
	})
	if logged {
		s.deciding.Add(1)
		effect := s.trafficEffect(r, request, events.EffectConnection)
		s.spawn(func() { s.pass(outbound{effect: effect}, func(*traffic, error, bool) {}) })
	}
}

// NetworkFailure says why the proxy last failed to reach a host during this action, if it did. Chromium knows only that the proxy failed.
func (s *Session) NetworkFailure() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.traffic.failure
}
