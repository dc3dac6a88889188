package policy

import (
	"fmt"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/classify"
	"github.com/dragonhead/dragon-head/services/policy/internal/rules"
)

// judgeLimits is the first layer: what the session's mode and sites decide before any rule is asked.
// It reports false if they leave the effect to the rules.
func judgeLimits(e events.Effect) (d events.Decision, decided bool) {
	own, ceiling := e.Session.Limits, e.Session.Ceiling
	if e.Is(events.EffectWidening) {
		return rules.Ruling(events.RequireApproval, events.WideningRule, fmt.Sprintf("the agent has read pages while it was limited to %s, and this session adds %s",
			limits.Describe(e.Widens), limits.Beyond(own, e.Widens))), true
	}
	r := e.Request
	if !limits.Any(own) || r == nil || r.Refused != "" {
		return d, false
	}
	write := classify.Of(e)
	writes := write.Class != "" || e.Is(events.EffectRequest)
	switch origin := limits.OriginOf(r); {
	case (writes || agentNavigates(e)) && !limits.Admits(own, origin):
		next := "To go there, open another session with it in sites, which needs a person once you have read a page."
		if !limits.Admits(ceiling, origin) {
			next = "It is beyond the operator's ceiling too. " + limits.RaiseCeiling
		}
		d = rules.Ruling(events.Block, events.SitesRule, fmt.Sprintf("This session stays on %s, and this goes to %s. %s", limits.DescribeSites(own.Sites), origin, next))
	case writes && own.Mode == events.ModeRead && write.Class != events.Harmless:
		d = rules.Ruling(events.Block, events.ReadOnlyRule, "This session is read-only, and this may change something, so it was not sent. "+howToWrite(ceiling))
	default:
		return d, false
	}
	d.Class, d.Signs = write.Class, write.Signs
	return d, true
}

// agentNavigates reports whether an effect loads a tab's document, or a frame's through a link or a form that the agent used.
// Any other frame is part of its page.
func agentNavigates(e events.Effect) bool {
	r := e.Request
	switch {
	case !e.Is(events.EffectNavigation):
		return false
	case r.TopLevel:
		return true
	case r.Cause != events.CauseClick || e.Trigger == nil || e.Trigger.Target == nil:
		return false
	}
	target := e.Trigger.Target
	address := target.Href
	if target.Form != nil && target.Form.Submits {
		address = target.Form.Action
	}
	origin := site.Origin(address)
	return origin != "" && (r.Redirect || origin == site.Origin(r.URL))
}

// askNobody turns a hold into a block, if its session is read-only.
func askNobody(d events.Decision, session events.SessionFacts) events.Decision {
	if d.Action == events.RequireApproval && session.Limits.Mode == events.ModeRead {
		d.Reason = fmt.Sprintf("This session is read-only and asks nobody, and rule %q needs a person for this. %s", d.Rule, howToWrite(session.Ceiling))
		d.Action, d.Rule, d.Terms = events.Block, events.ReadOnlyRule, nil
	}
	return d
}

func howToWrite(ceiling events.Limits) string {
	if ceiling.Mode == events.ModeRead {
		return "The operator's ceiling is read-only. " + limits.RaiseCeiling
	}
	return "If the task needs it, open another session with mode write, which a person must approve."
}

// explainLimits gives a line on what the session's limits make of an effect, or none if it has no limits.
func explainLimits(e events.Effect) (lines []string, decided bool) {
	d, decided := judgeLimits(e)
	verdict := "they leave it to the rules"
	if decided {
		verdict = fmt.Sprintf("rule %q: %s", d.Rule, d.Action)
	} else if !limits.Any(e.Session.Limits) {
		return nil, false
	}
	return []string{fmt.Sprintf("session limits: %s: %s", limits.Describe(e.Session.Limits), verdict)}, decided
}
