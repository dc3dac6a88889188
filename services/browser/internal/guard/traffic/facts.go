package traffic

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/fields"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

const (
	maxFieldValue = 300 // bytes in a proposal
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
		if m.action != nil && !m.action.settled {
			cause, effect.Trigger = m.action, m.action.trigger
		}
	}
	m.cfg.Takeover.Attribute(&effect)
	return effect, cause
}

// addBody replaces the fields of a request's query with those of its query and its body.
func (m *Monitor) addBody(request *events.Request, r *driver.Request) {
	if driver.Writes(r.Method) {
		m.setFields(request, fields.Request{URL: r.URL, ContentType: r.ContentType, Body: r.Body, BodyMissing: r.BodyMissing})
	}
}

func (m *Monitor) setFields(request *events.Request, r fields.Request) {
	request.Fields, request.Unread = fields.Parse(r)
	for i, f := range request.Fields {
		name := m.tabs.Masker.Text(f.Name, "")
		// A page could put "amount" in a password field, to have it masked out of what the rules see.
		if strings.Contains(name, "[SECRET") && !strings.Contains(request.Unread, maskedName) {
			request.Unread = strings.TrimPrefix(request.Unread+"; "+maskedName, "; ")
		}
		value := m.tabs.Masker.Field(f.Name, f.Value, "")
		// A security code is too short to be searched for, so it is known by its field.
		if m.tabs.IsSecretField(f.Name) && len(f.Value) < 4 && value != "" {
			value = events.SecretPlaceholder
		}
		request.Fields[i] = events.Field{Name: view.Clip(name, maxFieldValue), Value: view.Clip(value, maxFieldValue)}
	}
}

// RequestFacts describes a request to rawURL, which is u unless invalid says why it has no canonical form.
func (m *Monitor) RequestFacts(ctx context.Context, method, rawURL string, u *url.URL, invalid error) *events.Request {
	if invalid != nil {
		return &events.Request{Method: method, URL: view.Clip(m.tabs.Masker.URL(rawURL, ""), tabs.MaxFactText), Refused: m.tabs.Masker.Text(invalid.Error(), "")}
	}
	request := &events.Request{Method: method, URL: m.tabs.Masker.URL(u.String(), ""), Host: u.Hostname(), Port: portOf(u), Path: m.tabs.Masker.URL(u.EscapedPath(), "")}
	m.setFields(request, fields.Request{URL: rawURL})
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	// A name that does not resolve is no refusal; the proxy resolves it again, and decides.
	if refusal, ok := errors.AsType[*egress.Refusal](m.cfg.Guard.Check(ctx, u)); ok && refusal.Code != egress.CodeUnresolved {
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
