package session

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/fields"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	// maxDeciding bounds the requests that wait at the gate at once.
	maxDeciding   = 500
	maxFieldValue = 300 // bytes in a proposal
	lookupLimit   = 10 * time.Second
)

// traffic is the state of the pages' own requests. It is guarded by Session.mu.
type traffic struct {
	actor    *Call           // whose action is settling
	trigger  *events.Trigger // that action
	acted    string          // the document that it was in
	expected *expectation
	holds    []*heldRequest
	stopped  *result.Failure // a blocked top-level navigation, or write of an action's, that the agent has not heard of
	stopURL  string          // of the last one that it has
	failure  string          // why the proxy last failed to reach a host
	notices
	downloads []Downloaded // that the agent has not heard of

	hosts        map[string]*admission
	refusals     int
	refusedHosts map[string]bool
}

// expectation is a load that the gate has let through already, as a navigate call.
type expectation struct {
	tab *driver.Tab
	url *url.URL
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
	if c.driver != "" && effect.Verb != "type" {
		c.takeover.trigger, c.takeover.lastInput = trigger, time.Now()
	}
	if c.traffic.acted = ""; effect.Is(events.EffectAction) {
		c.traffic.acted = effect.Page.Document
	}
}

// Settled ends the span in which the page's traffic counts as caused by the call's last action.
func (c *Call) Settled() {
	c.adjust(func(t *traffic) {
		if t.actor == c {
			t.trigger, t.acted = nil, ""
		}
	})
}

// origin is the trace and scope for something that the page does now.
func (s *Session) origin() (context.Context, events.Scope) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.traffic.actor; c != nil {
		return c.trace, c.scope
	}
	return s.life, s.scope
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

// judge admits a request's host, and if it loads a document or changes state, the request itself.
func (s *Session) judge(r *driver.Request) {
	var kinds []events.EffectKind
	if r.Document {
		kinds = append(kinds, events.EffectNavigation)
	}
	if driver.Writes(r.Method) {
		kinds = append(kinds, events.EffectRequest)
	}
	u, invalid := egress.Canonical(r.URL)
	if kinds == nil {
		s.judgeRead(r, u)
		return
	}
	ctx, _ := s.origin()
	expected, driven := s.wasExpected(r, u), s.Driven()
	request := s.RequestFacts(ctx, r.Method, r.URL, u, invalid)
	// Taken now, while it is still known what caused the request.
	effect := s.trafficEffect(r, request, kinds...)
	effect.Withheld = effect.Withheld || driven // its facts were taken before what was typed was masked
	var err error
	if request.Refused == "" {
		err = s.admit(ctx, request.Host, request.Port, r)
	}
	if err == nil && s.deciding.Load() >= maxDeciding {
		err = result.Fail("busy", "Too many of the page's requests were waiting for a decision.")
	}
	ended := func(t *traffic, err error, wasHeld bool) {
		if !wasHeld {
			t.refused(effect, err)
		}
	}
	switch {
	case err != nil:
		s.adjust(func(t *traffic) { ended(t, err, isStatus(err, events.StatusRejected) && t.actor == nil) })
		r.Fail()
	case expected && request.Refused == "":
		_ = r.Continue(ctx) // the navigate call hears of any failure
	default:
		s.addBody(request, r)
		s.deciding.Add(1)
		s.pass(s.outboundRequest(ctx, r, effect), func(t *traffic, passErr error, wasHeld bool) {
			err = passErr
			ended(t, err, wasHeld)
		})
	}
	if err != nil && r.TopLevel && r.Tab.State().Unused {
		_ = r.Tab.Close(ctx) // a popup that may not load has no use
	}
}

func (s *Session) outboundRequest(ctx context.Context, r *driver.Request, effect events.Effect) outbound {
	o := outbound{effect: effect, drop: r.Fail, send: func(permit gate.Permit) error {
		if effect.Is(events.EffectRequest) && (permit.Approval != "" || effect.Trigger != nil && effect.Trigger.Approval != "") {
			s.freshConnection(r, effect.Request.Host)
		}
		if r.Continue(ctx) != nil {
			return &result.Failure{Status: events.StatusVoid, Message: "The page had given the request up, so it was not sent."}
		}
		return nil
	}}
	if r.TopLevel {
		o.stalls = r.Tab
	} else if r.Tab != nil && (r.Type == "xhr" || r.Document) {
		o.mayStall = r
	}
	return o
}

// freshConnection has an approved write go out on a new connection. When a reused one dies before the
// answer, Chromium sends the request again without pausing it; on a new one it does not.
// It leaves the connections alone if closing them would cut off another write or a WebSocket.
func (s *Session) freshConnection(r *driver.Request, host string) {
	for _, tab := range s.tabs.Tabs() {
		if tab.Converses(host, r) {
			return
		}
	}
	s.proxy.DropHost(host)
}

// judgeRead takes an image, a script or the like. The proxy would judge its host too, but does not see what reuses a tunnel.
// With no canonical URL it is the proxy's alone.
func (s *Session) judgeRead(r *driver.Request, u *url.URL) {
	var err error
	if u != nil {
		host, port := u.Hostname(), portOf(u)
		if err = s.cfg.Guard.CheckListed(u); err != nil {
			s.recordRefusal(r, &events.Request{
				Method: r.Method, URL: view.Clip(s.masker.URL(r.URL, ""), maxFactText), Host: host, Port: port, Type: r.Type, Refused: err.Error(),
			})
		} else if err = s.admit(s.life, host, port, r); err != nil {
			if f, ok := errors.AsType[*result.Failure](err); ok {
				s.adjust(func(t *traffic) { t.block(net.JoinHostPort(host, strconv.Itoa(port)), f) })
			}
		}
	}
	if err != nil {
		r.Fail()
	} else {
		_ = r.Continue(s.life) // the page has given it up
	}
}

// refused keeps word of a request that was not sent.
func (t *traffic) refused(e events.Effect, err error) {
	f, ok := errors.AsType[*result.Failure](err)
	if !ok || f.Status == events.StatusVoid {
		return
	}
	r := e.Request
	// An action whose own write was stopped has not done what it was for. A beacon or a third party's request is beside the point.
	ownWrite := e.Is(events.EffectRequest) && e.Trigger != nil && e.Trigger == t.trigger && t.acted == e.Page.Document &&
		r.Type != "ping" && site.OfHost(r.Host) == site.Of(cmp.Or(e.Page.FrameURL, e.Page.URL))
	// A page that keeps trying the same address must not keep the agent from acting.
	if (r.TopLevel || ownWrite) && t.stopped == nil && t.stopURL != r.URL {
		t.stopped, t.stopURL = f.After("The page tried to send "+describe(e)+"."), r.URL
	} else {
		t.block(describe(e), f)
	}
}

// trafficEffect describes a page's own traffic. r is nil where only the proxy has seen it.
func (s *Session) trafficEffect(r *driver.Request, request *events.Request, kinds ...events.EffectKind) events.Effect {
	verb := map[events.EffectKind]string{events.EffectNavigation: "navigate", events.EffectRequest: "request", events.EffectConnection: "connect"}[kinds[0]]
	effect := events.Effect{Kinds: kinds, Verb: verb, Request: request}
	tab, frame := s.tabs.Current(), ""
	if r != nil && r.Tab != nil {
		tab, frame = r.Tab.Owner(), r.FrameID
	}
	if tab != nil {
		effect.Page = s.PageFacts(tab, frame)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if kinds[0] == events.EffectConnection {
		effect.Page.Title, effect.Page.Text = "", ""
	} else {
		request.Type, request.TopLevel, request.Redirect, effect.Trigger = r.Type, r.TopLevel, r.Redirect, s.traffic.trigger
	}
	s.takeover.attribute(&effect)
	return effect
}

// addBody replaces the fields of a request's query with those of its query and its body.
func (s *Session) addBody(request *events.Request, r *driver.Request) {
	if driver.Writes(r.Method) {
		s.setFields(request, fields.Request{URL: r.URL, ContentType: r.ContentType, Body: r.Body, BodyMissing: r.BodyMissing})
	}
}

func (s *Session) setFields(request *events.Request, r fields.Request) {
	request.Fields, request.Unread = fields.Parse(r)
	for i, f := range request.Fields {
		name := s.masker.Text(f.Name, "")
		// A page could put "amount" in a password field, to have it masked out of what the rules see.
		if strings.Contains(name, "[SECRET") && !strings.Contains(request.Unread, maskedName) {
			request.Unread = strings.TrimPrefix(request.Unread+"; "+maskedName, "; ")
		}
		value := s.masker.Field(f.Name, f.Value, "")
		// A security code is too short to be searched for, so it is known by its field.
		if _, secret := s.secretFields.Load(f.Name); secret && len(f.Value) < 4 && value != "" {
			value = "[SECRET]"
		}
		request.Fields[i] = events.Field{Name: view.Clip(name, maxFieldValue), Value: view.Clip(value, maxFieldValue)}
	}
}

// SecretField notes the name of a field that holds a password or a code.
func (s *Session) SecretField(name string) { s.secretFields.Store(name, true) }

const maskedName = "the name of a field, which is also a password"

// RequestFacts describes a request to rawURL, which is u unless invalid says why it has no canonical form.
func (s *Session) RequestFacts(ctx context.Context, method, rawURL string, u *url.URL, invalid error) *events.Request {
	if invalid != nil {
		return &events.Request{Method: method, URL: view.Clip(s.masker.URL(rawURL, ""), maxFactText), Refused: s.masker.Text(invalid.Error(), "")}
	}
	request := &events.Request{Method: method, URL: s.masker.URL(u.String(), ""), Host: u.Hostname(), Port: portOf(u), Path: s.masker.URL(u.EscapedPath(), "")}
	s.setFields(request, fields.Request{URL: rawURL})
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
