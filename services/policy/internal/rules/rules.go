// Package rules parses rule files and decides effects with them. It does no
// I/O and reads no clock: a decision depends on the rules and the effect alone.
package rules

import (
	_ "embed" // for the default rules
	"slices"
	"sync"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/pattern"
)

// errorRule is the rule id of a block by an error that is no one rule's.
const errorRule = "policy-error"

// A Set is an ordered list of rules. It never changes, so it is safe for concurrent use.
type Set struct {
	rules  []*rule
	digest string
}

type rule struct {
	id, reason string
	action     events.Action
	terms      events.ApprovalTerms // if it holds an effect, by its action or its projector

	// Conditions; a zero one is always met.
	domain        string // a host, or "*." and a host
	pathPrefix    string
	role          string
	text, context *pattern.Pattern

	projector *projector
}

//go:embed defaults.json
var defaultRules []byte

// Defaults returns the rules that apply when there is no rule file.
var Defaults = sync.OnceValue(func() *Set {
	set, err := Parse("defaults", defaultRules)
	if err != nil {
		panic(err)
	}
	return set
})

// Len is the number of rules.
func (s *Set) Len() int { return len(s.rules) }

// Digest is "sha256:" and the hash of the rules' JSON in a canonical form.
func (s *Set) Digest() string { return s.digest }

// Decide judges each aspect of an effect, such as a form post's being both a
// navigation and a request, and returns the strictest decision. An effect
// that cannot be judged is blocked.
func (s *Set) Decide(e events.Effect) events.Decision {
	if e.Request != nil && e.Request.Refused != "" {
		return events.Decision{Action: events.Block, Rule: events.NetworkRule, Reason: e.Request.Refused, RuleSet: s.digest}
	}
	aspects, err := aspectsOf(e)
	if err != nil {
		return s.Failure("", err)
	}
	strictest := events.Decision{Action: events.Allow}
	for _, a := range aspects {
		if d := s.judge(a); strictness(d) > strictness(strictest) {
			strictest = d
		}
	}
	strictest.RuleSet = s.digest
	return strictest
}

// Failure is the decision when there is an error, in a rule or else in the effect.
func (s *Set) Failure(ruleID string, err error) events.Decision {
	if ruleID == "" {
		ruleID = errorRule
	}
	return events.Decision{Action: events.Block, Rule: ruleID, Reason: "policy could not be evaluated: " + err.Error(), RuleSet: s.digest}
}

// strictness puts a rule's allow above the allow of no rule, so that the log names it.
func strictness(d events.Decision) int {
	if d.Rule == "" {
		return 0
	}
	return 1 + slices.Index([]events.Action{events.Allow, events.RequireApproval, events.Block}, d.Action)
}

// judge gives the decision of the first rule that matches.
func (s *Set) judge(a aspect) events.Decision {
	for i, r := range s.rules {
		if !r.judges(a.kind) || !r.matchesPlace(a) {
			continue
		}
		fit := r.matchTarget(a.target)
		if fit == noMatch {
			continue
		}
		if a.kind == events.EffectRequest || a.kind == events.EffectConnection {
			r = exception(s.rules[:i], r, a)
		}
		d, err := r.decide(a)
		if err != nil {
			return s.Failure(r.id, err)
		}
		// A page chooses its ARIA roles and names, so they never earn an allow.
		if fit == byTag || d.Action != events.Allow {
			return d
		}
	}
	return events.Decision{Action: events.Allow}
}

// exception returns the earlier rule that carves a host or path out of a block
// of its domain, or else the block. Without it, the page that such a rule
// allows could not be connected to.
func exception(earlier []*rule, block *rule, a aspect) *rule {
	for _, r := range earlier {
		if r.domain == "" || r.action == events.Block || !r.judges(events.EffectNavigation) {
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
	d := events.Decision{Action: r.action, Rule: r.id, Reason: r.reason}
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
		terms := r.terms
		d.Terms = &terms
	}
	return d, nil
}
