package traffic

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxBackground bounds the shapes of background writes that are remembered.
const maxBackground = 256

// telemetryPath matches the paths that analytics and keep-alive requests commonly use.
var telemetryPath = regexp.MustCompile(`(?i)[/_.-](analytics|beacon|heartbeat|metrics|pageview|ping|rum|telemetry|track)(/|\.\w+$|$)`)

// Action is an effect of a call, from its start until the call leaves the page.
// What the page sends until the action has settled counts as caused by it.
type Action struct {
	trace   context.Context
	scope   events.Scope
	trigger *events.Trigger
	page    events.Page // as the action found it

	// Guarded by Monitor.mu.
	settled bool
	refused []refusal // that may have been what the action was for
	sent    []string  // the endpoints of its writes that went out
}

type refusal struct {
	effect events.Effect
	why    *result.Failure
}

// Begin starts an action that the gate has let through, and ends the one before.
func (m *Monitor) Begin(trace context.Context, scope events.Scope, effect events.Effect, permit gate.Permit) *Action {
	a := &Action{trace: trace, scope: scope, page: effect.Page, trigger: &events.Trigger{Effect: permit.Effect, Verb: effect.Verb, Approval: permit.Approval}}
	if effect.Target != nil {
		target := *effect.Target
		target.Context, a.trigger.Target = "", &target
	}
	if effect.Driver != "" && effect.Verb != "type" {
		m.cfg.Takeover.NoteInput(a.trigger)
	}
	m.update(func() {
		m.settle(m.action)
		m.action, m.failure, m.news.navigationURL = a, "", ""
	})
	return a
}

// Leave says that an action's call no longer has the page. Like Resume, Refusal and Settled, it accepts nil.
func (m *Monitor) Leave(a *Action) {
	m.update(func() {
		if m.action == a {
			m.action = nil
		}
	})
}

// Resume says that an action's call has the page again, after a request of the action was held and sent.
func (m *Monitor) Resume(a *Action) { m.update(func() { m.action = a }) }

// Settled says that the page has finished reacting to an action.
func (m *Monitor) Settled(a *Action) { m.update(func() { m.settle(a) }) }

// settle lists the refusals that have not become the action's result. m.mu is held.
func (m *Monitor) settle(a *Action) {
	if a == nil {
		return
	}
	for _, r := range a.refused {
		m.block(gate.Describe(r.effect), r.why)
	}
	const note = "the action happened, but part of what the page then sent was blocked: check that it had its whole effect"
	if len(a.refused) > 0 && !slices.Contains(m.news.notes, note) {
		m.news.notes = append(m.news.notes, note)
	}
	a.settled, a.refused = true, nil
}

// Origin is the trace and scope for something that the page does now.
func (m *Monitor) Origin() (context.Context, events.Scope) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a := m.action; a != nil {
		return a.trace, a.scope
	}
	return m.life, m.cfg.Scope
}

// Refusal returns the refusal that kept an action from having its effect, or nil. tab is the action's, as it is now.
func (m *Monitor) Refusal(a *Action, tab driver.State) *result.Failure {
	if a == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(a.refused, func(r refusal) bool { return m.defeats(a, r.effect, tab) })
	if i < 0 {
		return nil
	}
	r := a.refused[i]
	for _, other := range slices.Delete(a.refused, i, i+1) {
		m.block(gate.Describe(other.effect), other.why)
	}
	a.refused = nil
	return r.why.After("The page tried to send " + gate.Describe(r.effect) + ".")
}

// defeats reports whether an action came to nothing because e was refused. Chromium does not say which
// request an input was for, so the answer is yes unless something shows that the action had its effect anyway.
func (m *Monitor) defeats(a *Action, e events.Effect, tab driver.State) bool {
	target := cmp.Or(a.trigger.Target, &events.Target{})
	switch {
	case slices.Contains([]string{"fill", "type", "select", "check", "uncheck", "hover", "scroll"}, a.trigger.Verb):
		return false // its effect is on the page, whatever is sent
	case isFor(e.Request, target):
		return true
	case telemetry(e.Request):
		return false
	case len(a.sent) > 0 && !slices.Contains(a.sent, endpoint(e)):
		return false // a write of its own went out
	case e.Request.TopLevel:
		return true
	case m.background[shape(e)]:
		return false // the page has had the same refused with no action
	case e.Page.Visit != a.page.Visit, target.Role == "link" && tab.Visit != a.page.Visit:
		return false // the action has led to another address
	}
	return target.Role != "tab" && target.Tag != "summary" // these only show more of the page
}

// isFor reports whether a request is plainly what a target was activated for: a form's
// post, a deletion, a write with the fields of the target's form, or one to a path that its name has.
func isFor(r *events.Request, target *events.Target) bool {
	if !driver.Writes(r.Method) {
		return false
	}
	inForm := func(sent events.Field) bool {
		return target.Form != nil && slices.ContainsFunc(target.Form.Fields, func(f events.Field) bool { return f.Name == sent.Name })
	}
	named := slices.Contains(strings.Fields(strings.ToLower(target.Name)), strings.ToLower(path.Base(r.Path)))
	return r.TopLevel || r.Method == http.MethodDelete || named || slices.ContainsFunc(r.Fields, inForm)
}

func telemetry(r *events.Request) bool {
	return r.Method == http.MethodPost && telemetryPath.MatchString(r.Path)
}

// Unrelated reports whether a held request that was refused came from the page that an action has led to.
// The action has then had its effect, so the refusal is only listed for the agent.
func (m *Monitor) Unrelated(a *Action, h *Held) (unrelated bool) {
	e := h.Hold.Effect
	why, _ := errors.AsType[*result.Failure](h.err)
	m.update(func() {
		unrelated = why != nil && a != nil && !a.settled && !e.Request.TopLevel && e.Page.Document != a.page.Document
		if unrelated {
			m.block(gate.Describe(e), why)
		}
	})
	return unrelated
}

// caused reports whether a request could be what an action was for: a top-level navigation,
// or a write to the page's own site that is no beacon, from the document that the action was in.
func caused(e events.Effect, a *Action) bool {
	r := e.Request
	address, _, _ := strings.Cut(e.Page.URL, "#")
	prefetched := r.TopLevel && address == r.URL // judged only once its document is there
	if a == nil || a.settled || e.Page.Document != a.page.Document && !prefetched {
		return false
	}
	ownSite := site.OfHost(r.Host) == site.Of(cmp.Or(e.Page.FrameURL, e.Page.URL))
	return r.TopLevel || e.Is(events.EffectRequest) && a.trigger.Verb != "navigate" && ownSite && r.Type != "ping"
}

// refused keeps a request that was not sent, for its action or for the next result. m.mu is held.
func (m *Monitor) refused(e events.Effect, cause *Action, err error) {
	why, ok := errors.AsType[*result.Failure](err)
	switch n := &m.news; {
	case !ok || why.Status == events.StatusVoid:
	case caused(e, cause) && len(cause.refused) < maxBlocked:
		cause.refused = append(cause.refused, refusal{e, why})
	// A page that keeps trying the same address must not keep the agent from acting.
	case e.Request.TopLevel && (cause == nil || cause.settled) && n.navigation == nil && n.navigationURL != e.Request.URL:
		n.navigation, n.navigationURL = why.After("The page tried to send "+gate.Describe(e)+"."), e.Request.URL
	default:
		m.block(gate.Describe(e), why)
		if !caused(e, cause) {
			m.noteBackground(e, true)
		}
	}
}

// sent notes a request that went out. m.mu is held.
func (m *Monitor) sent(e events.Effect, cause *Action) {
	if !caused(e, cause) {
		m.noteBackground(e, false)
		return
	}
	_, background := m.background[shape(e)]
	if e.Is(events.EffectRequest) && !background && !telemetry(e.Request) && !slices.Contains(cause.sent, endpoint(e)) && len(cause.sent) < maxBackground {
		cause.sent = append(cause.sent, endpoint(e))
	}
}

func (m *Monitor) noteBackground(e events.Effect, refused bool) {
	if len(m.background) >= maxBackground {
		clear(m.background)
	}
	if e.Is(events.EffectRequest) {
		m.background[shape(e)] = refused
	}
}

func endpoint(e events.Effect) string {
	return e.Request.Method + " " + e.Request.Host + e.Request.Path
}

// shape is a digest of a request's endpoint and the names of its fields.
func shape(e events.Effect) string {
	digest := sha256.New()
	digest.Write([]byte(endpoint(e)))
	for _, f := range e.Request.Fields {
		digest.Write([]byte("\x00" + f.Name))
	}
	return string(digest.Sum(nil))
}
