package traffic

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxBackground bounds the shapes of background writes that are remembered.
const maxBackground = 256

// siblingReach is how long after an action began a request still counts as its own, although another of its requests is held by then.
const siblingReach = time.Second

// Action is an effect of a call, from its start until the call leaves the page.
// What the page sends until the action has settled counts as caused by it.
type Action struct {
	trace   context.Context
	scope   events.Scope
	trigger *events.Trigger
	page    events.Page // as the action found it
	began   time.Time
	permit  gate.Permit

	// Guarded by Monitor.mu.
	gesture inputs.Gesture
	settled bool
	loads   bool      // it has had its tab ask for another document
	refused []refusal // that may have been what the action was for
	sent    []string  // the endpoints of its writes that went out
}

type refusal struct {
	effect events.Effect
	why    *result.Failure
}

// Begin starts an action that the gate has let through, and ends the one before.
func (m *Monitor) Begin(trace context.Context, scope events.Scope, effect events.Effect, permit gate.Permit) *Action {
	a := &Action{trace: trace, scope: scope, page: effect.Page, began: time.Now(), permit: permit}
	a.trigger = &events.Trigger{Effect: permit.Effect, Verb: effect.Verb, Approval: permit.Approval}
	if permit.Approval != "" {
		m.values.Allow(effect.Leaving)
		m.open(effect, permit)
	}
	if effect.Target != nil {
		target := *effect.Target
		target.Context, a.trigger.Target = "", &target
	}
	switch {
	case effect.Driver != "":
		m.inputs.SignIn(inputs.ByTakeover, site.Of(effect.Page.URL), site.Of(effect.Page.FrameURL))
		fallthrough
	case effect.Target != nil && effect.Target.Tag == "dialog":
		a.gesture = inputs.Gesture{Cause: events.CauseClick, Opener: m.inputs.Touch(effect.Page.Document)}
	}
	if effect.Driver != "" && effect.Verb != "type" {
		m.cfg.Takeover.NoteInput(a.trigger)
	}
	m.update(func() {
		m.settle(m.action)
		m.action, m.waiting, m.failure, m.news.navigationURL = a, nil, "", ""
	})
	return a
}

// Inputs is the record of what the agent has done to the session's pages.
func (m *Monitor) Inputs() *inputs.Record { return m.inputs }

// NoteInput describes the input that an action is about to give to an element.
func (m *Monitor) NoteInput(a *Action, in inputs.Input) {
	gesture := m.inputs.Note(a.page.Document, in)
	m.update(func() {
		a.gesture = gesture
		if form := in.Facts.Form; form != nil && slices.ContainsFunc(form.Fields, func(f reader.Field) bool { return shape.IsToken(f.Name) }) {
			m.noteTokens(site.Origin(form.Action))
		}
	})
}

// NoteToolCall describes the call of a page's own tool that an action is about to make.
func (m *Monitor) NoteToolCall(a *Action, call inputs.ToolCall) {
	gesture := m.inputs.NoteToolCall(a.page.Document, call)
	m.update(func() { a.gesture = gesture })
}

// causing returns the action that what the page sends now counts as caused by, or nil. m.mu is held.
func (m *Monitor) causing() *Action {
	a := m.action
	if a == nil && m.waiting != nil && time.Since(m.waiting.began) < siblingReach {
		a = m.waiting
	}
	if a == nil || a.settled {
		return nil
	}
	return a
}

// clicking reports whether a click, a key or a choice is settling in the document that it was given to.
func (m *Monitor) clicking() bool {
	tab := m.tabs.Current()
	if tab == nil {
		return false
	}
	document := tab.State().Document
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.causing()
	return a != nil && a.gesture.Cause == events.CauseClick && a.page.Document == document
}

// resumeEarly gives an action the page as its approved request goes out. The answer, and what the page sends next, may come before its call has resumed.
func (m *Monitor) resumeEarly(a *Action) {
	m.update(func() {
		if m.action == nil && a != nil && a == m.waiting {
			m.action = a
		}
	})
}

// Leave says that an action's call no longer has the page. Like Resume, Refusal and Settled, it accepts nil.
func (m *Monitor) Leave(a *Action) {
	m.update(func() {
		if m.action == a {
			m.action, m.waiting = nil, a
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

// Refusal returns the refusal or the lost write that kept an action from having its effect, or nil. tab is the action's, as it is now.
func (m *Monitor) Refusal(a *Action, tab driver.State) *result.Failure {
	if lost := m.lostWrite(a); lost != nil || a == nil {
		return lost
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(a.refused, func(r refusal) bool { return m.defeats(a, r, tab) })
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

// defeats reports whether an action came to nothing because of a refusal. Chromium does not say which
// request an input was for, so the answer is yes unless something shows that the action had its effect anyway.
func (m *Monitor) defeats(a *Action, r refusal, tab driver.State) bool {
	e, target := r.effect, cmp.Or(a.trigger.Target, &events.Target{})
	switch {
	case slices.Contains([]string{"fill", "type", "select", "check", "uncheck", "hover", "scroll", "select_text", "resize"}, a.trigger.Verb):
		return false // its effect is on the page, whatever is sent
	case isFor(e.Request, target):
		return true
	case r.why.Incidental:
		return false
	case len(a.sent) > 0 && !slices.Contains(a.sent, endpoint(e)):
		return false // a write of its own went out
	case e.Request.TopLevel:
		return true
	case m.background[shape.Outline(e.Request)]:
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

// Unrelated reports whether a held request that was not sent came from the page that an action has led to, or was given up for that load.
// The load then decides the action's result, so the request is only listed for the agent.
func (m *Monitor) Unrelated(a *Action, h *Held) (unrelated bool) {
	e := h.Hold.Effect
	why, _ := errors.AsType[*result.Failure](h.err)
	m.update(func() {
		switch {
		case why == nil || a == nil || a.settled || e.Request.TopLevel:
		case e.Page.Document != a.page.Document:
			unrelated = true
			m.block(gate.Describe(e), why)
		case why.Status == events.StatusVoid && a.loads:
			unrelated, m.news.dropped = true, appendBounded(m.news.dropped, gate.Describe(e))
		}
	})
	return unrelated
}

// caused reports whether a request could be what an action was for: a top-level navigation,
// or a write to the page's own site that is no beacon, from the document that the action was in.
func caused(e events.Effect, a *Action) bool {
	r := e.Request
	address, _, _ := strings.Cut(e.Page.URL, "#")
	served := r.TopLevel && address == r.URL // by a service worker, and so judged only once its document is there
	if a == nil || a.settled || e.Page.Document != a.page.Document && !served {
		return false
	}
	ownSite := site.OfHost(r.Host) == site.Of(cmp.Or(e.Page.FrameURL, e.Page.URL))
	return r.TopLevel || (e.Is(events.EffectRequest) || e.Is(events.EffectFetch)) && a.trigger.Verb != "navigate" && ownSite && r.Type != "ping"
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
func (m *Monitor) sent(e events.Effect, cause *Action, d events.Decision) {
	if !caused(e, cause) {
		m.noteBackground(e, false)
		return
	}
	_, background := m.background[shape.Outline(e.Request)]
	if e.Is(events.EffectRequest) && !background && !d.Has(events.SignTelemetry) && !slices.Contains(cause.sent, endpoint(e)) && len(cause.sent) < maxBackground {
		cause.sent = append(cause.sent, endpoint(e))
	}
}

func (m *Monitor) noteBackground(e events.Effect, refused bool) {
	if len(m.background) >= maxBackground {
		clear(m.background)
	}
	if e.Is(events.EffectRequest) {
		m.background[shape.Outline(e.Request)] = refused
	}
}

func endpoint(e events.Effect) string {
	return e.Request.Method + " " + e.Request.Host + e.Request.Path
}
