package traffic

import (
	"cmp"
	"context"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/fields"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

const (
	maxFieldValue = 300 // bytes in a proposal
	maxDialogText = 500
	maxRemembered = 10_000 // shapes and origins
	lookupLimit   = 10 * time.Second
	maskedName    = "the name of a field, which is also a password"
)

// effect describes a page's own traffic, and returns the action that was settling when it was sent, if any. r is nil where only the proxy has seen it.
func (m *Monitor) effect(r *driver.Request, request *events.Request, kinds ...events.EffectKind) (effect events.Effect, cause *Action) {
	verb := map[events.EffectKind]string{events.EffectNavigation: "navigate", events.EffectRequest: "request", events.EffectConnection: "connect"}[kinds[0]]
	effect = events.Effect{Kinds: kinds, Verb: verb, Request: request}
	tab, frame := m.tabs.Current(), ""
	if r != nil && r.Tab != nil {
		tab, frame = r.Tab.Owner(), r.FrameID
	}
	if tab != nil {
		effect.Page = m.tabs.PageFacts(tab, frame)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if kinds[0] == events.EffectConnection {
		effect.Page.Title, effect.Page.Text = "", ""
	} else {
		request.Type, request.TopLevel, request.Redirect = r.Type, r.TopLevel, r.Redirect
		if cause = m.causing(); cause != nil {
			effect.Trigger, cause.loads = cause.trigger, cause.loads || r.TopLevel
		}
	}
	m.cfg.Takeover.Attribute(&effect)
	return effect, cause
}

// NavigationFacts describes the load of a URL that the agent has asked for. It is u, unless invalid says why it has no canonical form.
func (m *Monitor) NavigationFacts(ctx context.Context, tab *driver.Tab, rawURL string, u *url.URL, invalid error) events.Effect {
	request := m.destination(ctx, http.MethodGet, rawURL, u, invalid, true)
	request.Type, request.TopLevel = "document", true
	effect := events.Effect{Kinds: []events.EffectKind{events.EffectNavigation}, Verb: "navigate", Page: m.tabs.PageFacts(tab, ""), Request: request}
	if invalid == nil {
		effect.Leaving = m.leaving(&driver.Request{URL: u.String()}, u.Hostname())
		request.Cause, request.SignedIn = events.CauseNavigate, m.inputs.SignedIn("", false, site.OfHost(request.Host))
		request.SignedInThere = request.SignedIn != ""
		request.Fields, _ = fields.Parse(fields.Request{URL: rawURL})
		m.maskFields(request)
		m.mu.Lock()
		defer m.mu.Unlock()
		request.Tokens = m.tokens[site.Origin(request.URL)]
	}
	return effect
}

// destination describes where a request goes. With mayAsk, a private address is left to a person.
func (m *Monitor) destination(ctx context.Context, method, rawURL string, u *url.URL, invalid error, mayAsk bool) *events.Request {
	masker := m.tabs.Masker
	method = m.values.Hide(method)
	if invalid != nil {
		return &events.Request{Method: method, URL: view.Clip(m.maskURL(rawURL), tabs.MaxFactText), Refused: masker.Text(invalid.Error(), "")}
	}
	request := &events.Request{Method: method, URL: m.maskURL(u.String()), Host: u.Hostname(), Port: portOf(u), Path: m.maskURL(u.EscapedPath())}
	request.PathDigest = m.tabs.Digest(u.EscapedPath(), request.Path)
	request.Refused = m.refusesName(request.Host)
	if request.Refused != "" {
		request.Host = m.hideName(request.Host)
		return request
	}
	var err error
	request.Public, err = m.check(ctx, u)
	// A name that does not resolve is no refusal; the proxy resolves it again, and decides.
	if refusal, ok := errors.AsType[*egress.Refusal](err); ok && refusal.Code != egress.CodeUnresolved {
		request.Refused = refusal.Reason
	}
	if mayAsk {
		leaveToPerson(request, err)
	}
	return request
}

func (m *Monitor) check(ctx context.Context, u *url.URL) (public bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	return m.cfg.Guard.Check(ctx, u)
}

func (m *Monitor) maskURL(u string) string { return m.values.HideInURL(m.tabs.Masker.URL(u, "")) }

// payload is what a request carries, beyond what the log may hold.
type payload struct {
	real    gate.Real
	changes inputs.Changes
}

// describe adds what a request carries and what led to it. action was settling when it was sent, or is nil.
func (m *Monitor) describe(e *events.Effect, action *Action, r *driver.Request) (p payload) {
	request := e.Request
	if r.Method == events.MethodMessage {
		request.Fields, request.Unread = fields.ParseMessage(r.Body)
	} else {
		request.Fields, request.Unread = fields.Parse(fields.Request{URL: r.URL, ContentType: r.ContentType, Encoding: r.Header("Content-Encoding"), Body: r.Body, BodyMissing: r.BodyMissing})
	}
	for _, value := range slices.Sorted(slices.Values(r.Actions)) {
		request.Fields = append(request.Fields, events.Field{Name: shape.HeaderAction, Value: strings.ToValidUTF8(value, "")})
	}
	kind, _, _ := mime.ParseMediaType(r.ContentType) // "" if it has none
	request.ContentType = view.Clip(m.values.Hide(m.tabs.Masker.Text(kind, "")), maxFieldValue)
	gesture := m.gestureBehind(*e, action, r)
	request.Cause = gesture.Cause
	writes := driver.Writes(r.Method)
	// A message is always its own document's, so one with no input has no edits.
	if writes && (r.Method != events.MethodMessage || request.Cause != events.CauseLoad) || request.Cause == events.CauseClick {
		request.Edits = m.inputs.Edits(e.Page.Document, gesture.Form, request.Fields)
		out := inputs.Outgoing{Fields: request.Fields, Unread: request.Unread != "", Writes: writes, Gesture: gesture}
		if action == nil && r.Tab != nil && !e.Withheld && gesture.Cause == events.CauseTimer {
			out.Page = m.lastRead(r.Tab.Owner(), e.Page.Document)
		}
		p.changes = m.inputs.Carried(e.Page.Document, out)
	}
	if writes {
		request.Pressed, request.Fresh = m.inputs.Pressed(e.Page.Document), m.inputs.Fresh(e.Page.Document)
	}
	p.real.URL, p.real.Fields = gate.Text{Raw: r.URL, Masked: request.URL}, m.maskFields(request)
	p.real.SetChanges(p.changes, func(name, value string) string { return m.values.Hide(m.tabs.Masker.Field(name, value, "")) })
	e.Changed, e.MoreChanged = p.real.Logged()
	m.noteAuthority(r, *e)
	request.SignedIn = m.inputs.SignedIn(e.Page.Document, hasPassword(request), sitesOf(*e)...)
	request.SignedInThere = request.SignedIn != "" && m.inputs.SignedIn("", false, site.OfHost(request.Host)) != ""
	if request.Cause == events.CauseClick && e.Trigger != nil {
		text := func(s string) string { return view.Clip(m.tabs.Masker.Text(s, ""), maxDialogText) }
		trigger := *e.Trigger
		trigger.Key, trigger.Opener, trigger.Dialog = gesture.Key, text(gesture.Opener), text(gesture.Dialog)
		e.Trigger = &trigger
	}
	if tab := cmp.Or(r.Tab, m.tabs.Current()); writes && request.Cause == events.CauseClick && tab != nil {
		e.Page.Prices = m.tabs.Prices(tab.Owner())
	}
	// Nothing waits for a beacon, nor for what a page tells another site in a form that cannot be read.
	aside := r.Type == "ping" || request.Unread != "" && request.Edits == nil && site.OfHost(request.Host) != site.Of(e.Page.URL)
	e.Quiet = writes && !r.TopLevel && !e.Withheld && (request.Cause != events.CauseClick || aside)
	e.Quiet = e.Quiet || e.Leaving != nil && waitsQuietly(*e)
	m.compareWithEarlier(e, writes)
	return p
}

// lastRead is the latest capture of a tab, or nil if that is of another document.
func (m *Monitor) lastRead(tab *driver.Tab, document string) *page.Page {
	p := m.tabs.Reader(tab).Last()
	if !strings.HasPrefix(p.Document, document) {
		return nil
	}
	return p
}

// gestureBehind says what made the page send a request.
func (m *Monitor) gestureBehind(e events.Effect, action *Action, r *driver.Request) inputs.Gesture {
	// A shared or service worker outlives documents, and may send later what an earlier one has queued.
	touched := m.inputs.Touched(e.Page.Document) || r.Tab == nil && r.Paused() && m.inputs.Any()
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case action != nil && action.gesture.Cause == "" && e.Request.TopLevel && !driver.Writes(e.Request.Method):
		return inputs.Gesture{Cause: events.CauseNavigate}
	case !touched:
		return inputs.Gesture{Cause: events.CauseLoad}
	case action != nil && action.gesture.Cause != "":
		return action.gesture
	}
	return inputs.Gesture{Cause: events.CauseTimer}
}

// compareWithEarlier adds what the session's earlier writes show about a request, and remembers it for later ones.
func (m *Monitor) compareWithEarlier(e *events.Effect, writes bool) {
	request, origin := e.Request, site.Origin(e.Request.URL)
	var outline, exact string
	if writes {
		outline, exact = shape.Outline(request), shape.Exact(request)
	}
	pressed := writes && (shape.Of(*e).Button != "" || request.Edits != nil && request.Method != http.MethodPut)
	m.mu.Lock()
	defer m.mu.Unlock()
	// A page may do everything through one endpoint, so what follows a button or an edit must be like its own traffic in every detail.
	request.Routine, request.Tokens = m.routine[exact] || m.routine[outline] && !pressed, m.tokens[origin]
	// What a page saves by itself, such as its layout, sometimes falls into a click's time.
	entered := slices.ContainsFunc(request.Fields, func(f events.Field) bool { return f.Entered })
	if writes && !entered && !request.TopLevel && !e.Withheld {
		e.Quiet = e.Quiet || m.timed[outline] || m.routine[outline] && request.Method == http.MethodPut
		if request.Cause == events.CauseTimer && request.Edits == nil && len(m.timed) < maxRemembered {
			m.timed[outline] = true
		}
	}
	if writes && slices.ContainsFunc(request.Fields, func(f events.Field) bool { return shape.IsToken(f.Name) }) {
		m.noteTokens(origin)
	}
}

// noteRoutine remembers a write that was allowed as a document's own.
func (m *Monitor) noteRoutine(request *events.Request) {
	outline, exact := shape.Outline(request), shape.Exact(request)
	m.update(func() {
		if len(m.routine) >= maxRemembered {
			clear(m.routine)
		}
		m.routine[outline], m.routine[exact] = true, true
	})
}

// noteTokens remembers an origin that uses anti-forgery tokens. m.mu is held.
func (m *Monitor) noteTokens(origin string) {
	if len(m.tokens) < maxRemembered {
		m.tokens[origin] = true
	}
}

// maskFields masks and shortens a request's fields, and returns their whole values.
func (m *Monitor) maskFields(request *events.Request) (whole []gate.Text) {
	boxes := make([]mask.Piece, len(request.Fields))
	for i, f := range request.Fields {
		boxes[i] = mask.Piece{Text: f.Value, Label: f.Name, Field: true}
	}
	split := mask.Replace(boxes, m.tabs.Masker.Split(boxes, ""), func(c mask.Cut) string { return c.Placeholder })
	for i, f := range request.Fields {
		name := m.values.Hide(m.tabs.Masker.Text(f.Name, ""))
		// A page could put "amount" in a password field, to have it masked out of what the rules see.
		if strings.Contains(name, "[SECRET") && !strings.Contains(request.Unread, maskedName) {
			request.Unread = strings.TrimPrefix(request.Unread+"; "+maskedName, "; ")
		}
		value := m.values.Hide(m.tabs.Masker.Field(f.Name, cmp.Or(split[i], f.Value), ""))
		// A security code is too short to be searched for, so it is known by its field.
		if m.tabs.IsSecretField(f.Name) && len(f.Value) < 4 && value != "" {
			value = events.SecretPlaceholder
		}
		shown := events.Field{Name: view.Clip(name, maxFieldValue), Value: view.Clip(value, maxFieldValue), Entered: f.Entered}
		shown.Digest = m.tabs.Digest(f.Value, shown.Value)
		if shown.Value != value {
			shown.Statement = shape.Statement(value)
		}
		request.Fields[i], whole = shown, append(whole, gate.Text{Raw: f.Value, Masked: value})
	}
	return whole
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
