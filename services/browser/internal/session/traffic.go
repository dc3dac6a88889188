package session

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/view"
)

const (
	maxHeldRequests = 16
	lookupLimit     = 10 * time.Second
)

// traffic is the state of the pages' own requests. It is guarded by Session.mu.
type traffic struct {
	actor    *Call           // whose action is settling
	trigger  *events.Trigger // that action
	expected *expectation
	holds    []*heldRequest
	stopped  *result.Failure // a blocked top-level navigation that the agent has not heard of
	stopURL  string          // of the last one that it has
	failure  string          // why the proxy last failed to reach a host
	notices
}

// expectation is a load that the gate has let through already, as a navigate call.
type expectation struct {
	tab *driver.Tab
	url *url.URL
}

// heldRequest is a request that waits for a person.
type heldRequest struct {
	*gate.Hold
	since time.Time // a little before the page made it
	heard bool
	done  chan struct{} // closed when the request has been sent or failed
	err   error
}

func (c *Call) becomeActor(effect events.Effect, permit gate.Permit) {
	trigger := &events.Trigger{Effect: permit.Effect, Verb: effect.Verb, Approval: permit.Approval}
	if effect.Target != nil {
		target := *effect.Target
		target.Context, trigger.Target = "", &target
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.traffic.actor, c.traffic.trigger, c.traffic.failure, c.traffic.stopURL = c, trigger, "", ""
}

// origin is the trace and scope for something that the page does now.
func (s *Session) origin() (context.Context, events.Scope) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.traffic.actor; c != nil {
		return c.trace, c.scope
	}
	return telemetry.Ensure(s.life), s.scope
}

// Expect lets the next load of u in a tab through, once, because its navigate call has passed the gate. A nil tab takes that back.
func (s *Session) Expect(tab *driver.Tab, u *url.URL) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.traffic.expected = &expectation{tab, u}
}

func (s *Session) wasExpected(r *driver.Request, u *url.URL) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.traffic.expected
	if e == nil || e.tab != r.Tab || !r.TopLevel || r.Redirect || r.Method != "GET" || u == nil {
		return false
	}
	sameQuery := u.RawQuery == e.url.RawQuery || u.Query().Encode() == e.url.Query().Encode()
	if u.Scheme != e.url.Scheme || u.Host != e.url.Host || u.Path != e.url.Path || !sameQuery {
		return false
	}
	s.traffic.expected = nil
	return true
}

// paused takes a request that Chromium has paused. Whatever goes wrong, the request is failed.
func (s *Session) paused(r *driver.Request) {
	if !s.spawn(func() { s.judge(r) }) {
		r.Fail()
	}
}

// strayed records the refusal of a load that no request stands for, such as an application's scheme.
func (s *Session) strayed(tab *driver.Tab, url string) {
	s.deciding.Add(1)
	// The driver's lock is held here, and spawn takes ours.
	go s.spawn(func() {
		defer s.decided()
		s.judge(&driver.Request{Tab: tab, TopLevel: true, Document: true, Type: "document", Method: "GET", URL: url})
	})
}

func (s *Session) decided() {
	s.deciding.Add(-1)
	s.changed.Notify()
}

func (s *Session) judge(r *driver.Request) {
	ctx, scope := s.origin()
	u, err := egress.Canonical(r.URL)
	if s.wasExpected(r, u) {
		_ = r.Continue(ctx) // the navigate call hears of any failure
		return
	}
	s.deciding.Add(1)
	decided := sync.OnceFunc(s.decided)
	defer decided()
	since := time.Now().Add(-time.Second)
	var held *heldRequest
	thaw := func() {}
	err = s.gate.Pass(ctx, gate.Passage{
		Scope: scope, Effect: s.trafficEffect(ctx, r, u, err),
		Held: func(h *gate.Hold) {
			held = &heldRequest{Hold: h, since: since, done: make(chan struct{})}
			if r.TopLevel {
				thaw = r.Tab.Freeze()
			}
			s.holdRequest(held)
			decided()
		},
		Do: func(gate.Permit) error {
			if r.Continue(ctx) != nil {
				return &result.Failure{Status: events.StatusVoid, Message: "The page had given the request up, so it was not sent."}
			}
			return nil
		},
	})
	if err != nil {
		r.Fail()
	}
	thaw()
	s.adjust(func(t *traffic) {
		if held == nil {
			t.refused(r, s.masker.URL(r.URL, view.Site(r.URL)), err)
			return
		}
		held.err = err
		close(held.done)
		t.holds = slices.DeleteFunc(t.holds, func(h *heldRequest) bool { return h == held })
	})
	if err != nil && r.TopLevel && r.Tab.State().Unused {
		_ = r.Tab.Close(ctx) // a popup that may not load has no use
	}
}

func (s *Session) holdRequest(held *heldRequest) {
	s.adjust(func(t *traffic) {
		if t.holds = append(t.holds, held); len(t.holds) > maxHeldRequests {
			held.Withdraw("the page has too many requests waiting for a person")
			t.note("not sent, because too many requests wait for a person: " + describe(held.Effect))
		}
	})
}

func (s *Session) adjust(change func(*traffic)) {
	s.mu.Lock()
	change(&s.traffic)
	s.mu.Unlock()
	s.changed.Notify()
}

// refused keeps word of a request that was not sent.
func (t *traffic) refused(r *driver.Request, maskedURL string, err error) {
	f, ok := errors.AsType[*result.Failure](err)
	switch {
	case !ok || f.Status == events.StatusVoid:
	// A page that keeps trying the same address must not keep the agent from acting.
	case r.TopLevel && t.stopped == nil && t.stopURL != maskedURL:
		t.stopped, t.stopURL = f.After("The page tried to load "+clipURL(maskedURL)+"."), maskedURL
	default:
		t.block(r.Method+" "+clipURL(maskedURL), f)
	}
}

func (s *Session) trafficEffect(ctx context.Context, r *driver.Request, u *url.URL, invalid error) events.Effect {
	request := s.RequestFacts(ctx, r.Method, r.URL, u, invalid)
	request.Type, request.TopLevel, request.Redirect = r.Type, r.TopLevel, r.Redirect
	effect := events.Effect{Kinds: []events.EffectKind{events.EffectNavigation}, Verb: "navigate", Request: request}
	if r.Tab != nil {
		effect.Page = s.PageFacts(r.Tab, r.FrameID)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	effect.Trigger = s.traffic.trigger
	return effect
}

// RequestFacts describes a request to rawURL, which is u unless invalid says why it has no canonical form.
func (s *Session) RequestFacts(ctx context.Context, method, rawURL string, u *url.URL, invalid error) *events.Request {
	if invalid != nil {
		return &events.Request{Method: method, URL: view.Clip(s.masker.URL(rawURL, ""), maxFactText), Refused: s.masker.Text(invalid.Error(), "")}
	}
	site := view.Site(u.String())
	request := &events.Request{Method: method, URL: s.masker.URL(u.String(), site), Host: u.Hostname(), Port: portOf(u), Path: s.masker.URL(u.EscapedPath(), site)}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	// A name that does not resolve is no refusal; the proxy looks again, and its word is the one that counts.
	if refusal, ok := errors.AsType[*egress.Refusal](s.cfg.Guard.Check(ctx, u)); ok && refusal.Code != egress.CodeUnresolved {
		request.Refused = refusal.Reason
	}
	return request
}

func portOf(u *url.URL) int {
	if port, err := strconv.Atoi(u.Port()); err == nil {
		return port
	}
	if u.Scheme == "https" {
		return 443
	}
	return 80
}

func (s *Session) proxyHooks() egress.Hooks {
	return egress.Hooks{
		Refused: func(host string, port int, r *egress.Refusal) {
			s.adjust(func(t *traffic) {
				if t.failure = r.Reason; r.Code != egress.CodeUnresolved {
					t.block(host+":"+strconv.Itoa(port), (&result.Failure{}).With("rule_id", events.NetworkRule))
				}
			})
		},
		Failed: func(_ string, _ int, err error) { s.adjust(func(t *traffic) { t.failure = err.Error() }) },
	}
}

// NetworkFailure says why the proxy last failed to reach a host during this action, if it did. Chromium knows only that the proxy failed.
func (s *Session) NetworkFailure() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.traffic.failure
}
