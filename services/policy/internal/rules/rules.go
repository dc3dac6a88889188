// Package rules parses rule files and decides effects with them. It does no
// I/O and reads no clock: a decision depends on the rules and the effect alone.
package rules

import (
	"cmp"
	"slices"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/classify"
	"github.com/dragonhead/dragon-head/services/policy/internal/condition"
	"github.com/dragonhead/dragon-head/services/policy/internal/money"
	"github.com/dragonhead/dragon-head/services/policy/internal/pattern"
)

// errorRule is the rule id of a block by an error that is no one rule's.
const errorRule = "policy-error"

// A Set is an ordered list of rules, and perhaps the default rules behind them. It never changes, so it is safe for concurrent use.
type Set struct {
	rules, defaults []*rule
	mocks           bool // some rule is one
	digest          string
}

type rule struct {
	id, reason string
	action     events.Action
	terms      events.ApprovalTerms // if it holds an effect, by its action or its projector

	shadow, skipDefaults bool
	position             string // in its file

	// Conditions; a zero one is always met.
	domain        string // a host, or "*." and a host
	pathPrefix    string
	role          string
	text, context *pattern.Pattern
	on            []events.EffectKind
	when          *condition.Condition

	textSource, contextSource, whenSource string

	projector *projector
	response  *events.Response // of a mock
}

// Len is the number of rules, the default ones included.
func (s *Set) Len() int { return len(s.rules) + len(s.defaults) }

// Digest is "sha256:" and the hash of the rules' JSON in a canonical form.
func (s *Set) Digest() string { return s.digest }

// Decide judges each aspect of an effect, such as a form post's being both a
// navigation and a request, and returns the strictest decision. An effect
// that cannot be judged is blocked.
func (s *Set) Decide(e events.Effect) events.Decision { return s.decide(e, nil) }

// An observer is told what each rule makes of an aspect.
type observer func(a aspect, r *rule, verdict string, facts *condition.Facts)

// An evaluation is the judging of one effect.
type evaluation struct {
	*Set
	facts   *condition.Facts
	observe observer
	shadow  []events.ShadowDecision
}

func (s *Set) decide(e events.Effect, observe observer) events.Decision {
	if e.Request != nil && e.Request.Refused != "" {
		return events.Decision{Action: events.Block, Rule: events.NetworkRule, Reason: e.Request.Refused, RuleSet: s.digest}
	}
	t := evaluation{Set: s, facts: condition.NewFacts(e), observe: observe}
	write := t.facts.Write
	aspects, err := aspectsOf(e, write.Class, s.mocks)
	if err != nil {
		return s.Failure("", err)
	}
	strictest := events.Decision{Action: events.Allow}
	for _, a := range aspects {
		if d := t.judge(a); strictness(d) > strictness(strictest) {
			strictest = d
		}
	}
	strictest.RuleSet, strictest.Shadow, strictest.Class, strictest.Signs = s.digest, t.shadow, write.Class, write.Signs
	if s.mocks && e.Is(events.EffectConnection) {
		strictest.MocksReads = slices.ContainsFunc(s.rules, func(r *rule) bool { return r.mayMockReads(aspects[0].host) })
	}
	if strictest.Action == events.RequireApproval && e.Is(events.EffectAction) {
		strictest.Signs = classify.OfAction(e)
	}
	// A reviewer must see the amount, and a session's spending is the sum of its requests'.
	if strictest.Action == events.RequireApproval || write.Class != "" {
		if found := t.facts.Amount().Event(); strictest.Amount == nil || e.Request != nil && found != nil {
			strictest.Amount = found
		} else if found != nil {
			strictest.Amount.Currency = cmp.Or(strictest.Amount.Currency, found.Currency)
			strictest.Amount.Guessed = found.Guessed || found.Value != strictest.Amount.Value
		}
		strictest.AmountShown = strictest.Amount != nil && e.Request != nil && money.InFields(e.Request.Fields, true) == nil
	}
	return strictest
}

// Failure is the decision when there is an error, in a rule or else in the effect.
func (s *Set) Failure(ruleID string, err error) events.Decision {
	ruleID = cmp.Or(ruleID, errorRule)
	return events.Decision{Action: events.Block, Rule: ruleID, Reason: "policy could not be evaluated: " + err.Error(), RuleSet: s.digest}
}

// strictness puts a rule's allow above the allow of no rule, so that the log names it.
func strictness(d events.Decision) int {
	if d.Rule == "" {
		return 0
	}
	level := 1 + slices.Index([]events.Action{events.Allow, events.RequireApproval, events.Mock, events.Block}, d.Action)
	// Of two holds, the stricter needs more people, or else cannot be answered for good.
	hold := 0
	if d.Terms.Restricted() {
		hold = 1 + max(d.Terms.Quorum, 1)
	} else if d.Terms != nil && d.Terms.Scope != events.ReviewerChooses {
		hold = 1
	}
	return level*(maxApprovers+2) + hold
}

const whenIsFalse = "its when is false"

// judge asks the rules and then, unless they have had the last word, the default rules.
func (t *evaluation) judge(a aspect) events.Decision {
	d, skipDefaults := t.first(t.rules, a)
	if d.Action != events.Allow || skipDefaults {
		return d
	}
	if byDefault, _ := t.first(t.defaults, a); byDefault.Rule != "" {
		return byDefault
	}
	return d
}

// first gives the decision of the first rule that matches, and whether that rule skips the defaults.
func (t *evaluation) first(rules []*rule, a aspect) (_ events.Decision, skipDefaults bool) {
	for i, r := range rules {
		d, miss, err := t.try(rules[:i], r, a)
		if t.observe != nil {
			t.observe(a, r, verdict(r, d, miss, err), t.facts)
		}
		if err != nil {
			d = t.Failure(r.id, err)
		}
		switch would := (events.ShadowDecision{Rule: r.id, Action: d.Action}); {
		case miss != "":
		case !r.shadow:
			return d, r.skipDefaults
		case !slices.Contains(t.shadow, would):
			t.shadow = append(t.shadow, would)
		}
	}
	return events.Decision{Action: events.Allow}, false
}

func verdict(r *rule, d events.Decision, miss string, err error) string {
	switch {
	case miss != "":
		return miss
	case err != nil:
		return "fails, which blocks: " + err.Error()
	case r.shadow:
		return "matches in shadow mode: " + string(d.Action)
	}
	return "matches: " + string(d.Action)
}

// try returns the decision of one rule, or why it does not match.
func (t *evaluation) try(earlier []*rule, r *rule, a aspect) (d events.Decision, miss string, err error) {
	if !r.judges(a.kind) {
		return d, "it does not judge this kind", nil
	}
	if !r.matchesPlace(a) {
		return d, "its domain or path_prefix does not match", nil
	}
	fit := r.matchTarget(a.target)
	if fit == noMatch {
		return d, "its role, text_regex or context_regex does not match", nil
	}
	if r.when != nil {
		if holds, err := r.when.Holds(t.facts); err != nil {
			return d, "", err
		} else if !holds {
			return d, whenIsFalse, nil
		}
	}
	if r.on == nil && a.kind != events.EffectAction && r.action != events.Mock {
		a.target = nil // such a rule knows nothing of what caused traffic
		if a.kind != events.EffectNavigation && r.action == events.Block {
			r = exception(earlier, r, a)
		}
	}
	// A page chooses its ARIA roles and names, so they never earn an allow.
	if d, err = r.decide(a); err == nil && fit == byARIA && d.Action == events.Allow {
		miss = "only the ARIA role or name matches, which allows nothing"
	}
	return d, miss, err
}

// exception returns the earlier rule that carves a host or path out of a block
// of its domain, or else the block. Without it, the page that such a rule
// allows could not be connected to.
func exception(earlier []*rule, block *rule, a aspect) *rule {
	for _, r := range earlier {
		if r.domain == "" || r.on != nil || r.shadow || r.action == events.Block || r.action == events.Mock || !r.judges(events.EffectNavigation) {
			continue
		}
		if a.kind == events.EffectConnection && matchesDomain(r.domain, a.host) {
			return &rule{id: r.id, action: events.Allow} // the navigation itself is still judged
		}
		if r.matchesPlace(a) {
			return r
		}
	}
	return block
}

func (r *rule) decide(a aspect) (events.Decision, error) {
	d := events.Decision{Action: r.action, Rule: r.id, Reason: r.reason, Response: r.response}
	if r.projector != nil {
		context := ""
		if a.target != nil {
			context = a.target.context
		}
		if err := r.projector.apply(&d, context); err != nil {
			return d, err
		}
	}
	if d.Action == events.RequireApproval {
		d.Terms = new(r.terms)
	}
	return d, nil
}
