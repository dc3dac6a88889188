package rules

import (
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/money"
)

// Ruling is a decision that no rule made. A hold is for one use, and any reviewer may answer it.
func Ruling(action events.Action, by, reason string) events.Decision {
	d := events.Decision{Action: action, Rule: by, Reason: reason}
	if action == events.RequireApproval {
		d.Terms = &events.ApprovalTerms{Scope: events.ActionOnly, ExpiresMS: defaultExpiry.Milliseconds()}
	}
	return d
}

// Tighten adds a further opinion to the decision on an effect, with a prefix on
// the ids of its rules. Whatever the result lets happen, both would let happen.
func Tighten(d, further events.Decision, prefix string, e events.Effect) events.Decision {
	for _, would := range further.Shadow {
		d.Shadow = append(d.Shadow, events.ShadowDecision{Rule: prefix + would.Rule, Action: would.Action})
	}
	rule := prefix + further.Rule
	switch {
	case d.Action == events.Block || further.Action == events.Allow:
	case further.Action != events.RequireApproval:
		d.Action, d.Rule, d.Reason, d.Terms, d.Projection = events.Block, rule, further.Reason, nil, further.Projection
	case d.Action == events.Allow:
		d.Action, d.Rule, d.Reason, d.Terms, d.Projection = further.Action, rule, further.Reason, further.Terms, further.Projection
		// An approval covers a request up to this amount, so the further rules do not get to choose it.
		if d.Amount == nil {
			d.Amount = money.Of(e).Event()
		}
	default:
		d.Terms = bothTerms(d.Terms, further.Terms)
		if d.Terms == nil {
			d.Action, d.Rule, d.Reason = events.Block, rule, "it and "+d.Rule+" both need an approval, and have too few approvers in common"
			break
		}
		also := strings.TrimSuffix("Also held by "+rule+": "+further.Reason, ": ")
		d.Reason = strings.TrimPrefix(strings.TrimRight(d.Reason, ".")+". "+also, ". ")
	}
	return d
}

// bothTerms is an approval that would do for either, or nil if nobody could give one.
// It is for one use, since a grant would be filed under one rule alone.
func bothTerms(a, b *events.ApprovalTerms) *events.ApprovalTerms {
	both := &events.ApprovalTerms{Scope: events.ActionOnly, ExpiresMS: min(a.ExpiresMS, b.ExpiresMS), Quorum: max(a.Quorum, b.Quorum)}
	named := slices.Concat(a.Approvers, b.Approvers)
	for _, name := range named {
		if a.Admits(name) && b.Admits(name) && !slices.Contains(both.Approvers, name) {
			both.Approvers = append(both.Approvers, name)
		}
	}
	if len(named) > 0 && len(both.Approvers) == 0 || both.Counted() && len(both.Approvers) < both.Quorum {
		return nil
	}
	return both
}
