package rules

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

var reviewers = []string{"finance", "legal", "security", "support"}

// groups has the aliases of some reviewers.
var groups = map[string][]string{"legal": {"group:risk"}, "support": {"group:risk"}}

func drawDecision(t *rapid.T, rule string) events.Decision {
	d := Ruling(rapid.SampledFrom([]events.Action{events.Allow, events.RequireApproval, events.RequireApproval, events.Block}).Draw(t, "action"), rule, "")
	if d.Terms != nil {
		d.Terms = &events.ApprovalTerms{
			Scope:     rapid.SampledFrom([]events.ApprovalScope{events.ActionOnly, events.UntilNavigation}).Draw(t, "scope"),
			ExpiresMS: rapid.Int64Range(1, 3).Draw(t, "expires"),
			Approvers: rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"finance", "legal", "security", "group:risk"}), 0, 3, rapid.ID).Draw(t, "approvers"),
			Quorum:    rapid.IntRange(0, 2).Draw(t, "quorum"),
		}
	}
	return d
}

// lets reports whether an effect, or a repeat of it, happens if a set of reviewers approve after some time.
func lets(d events.Decision, set int, after int64, repeat bool) bool {
	if d.Action != events.RequireApproval {
		return d.Action == events.Allow
	}
	votes := 0
	for i, name := range reviewers {
		if set>>i&1 == 1 && d.Terms.Admits(name, groups[name]...) {
			votes++
		}
	}
	return votes >= max(d.Terms.Quorum, 1) && after <= d.Terms.ExpiresMS && (!repeat || d.Terms.Scope != events.ActionOnly)
}

func TestTightenLetsHappenOnlyWhatBothWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, further := drawDecision(t, "first"), drawDecision(t, "further")
		both := Tighten(first, further, "pack:p/", events.Effect{})
		for set := range 1 << len(reviewers) {
			for after := range int64(5) {
				if lets(both, set, after, true) && (!lets(first, set, after, true) || !lets(further, set, after, true)) {
					t.Fatalf("%+v covers a repeat", both.Terms)
				}
			}
			if lets(both, set, 2, false) && (!lets(first, set, 2, false) || !lets(further, set, 2, false)) {
				t.Fatalf("%+v %+v lets reviewers %04b through", both, both.Terms, set)
			}
		}
		if everyone := 1<<len(reviewers) - 1; !first.Terms.Restricted() && lets(first, everyone, 0, false) && lets(further, everyone, 0, false) && !lets(both, everyone, 0, false) {
			t.Fatalf("%+v is stricter than it need be", both)
		}
	})
}

func TestAGroupThatBothRulesNameCanMakeAQuorum(t *testing.T) {
	a, b := &events.ApprovalTerms{Approvers: []string{"group:risk", "finance"}, Quorum: 2}, &events.ApprovalTerms{Approvers: []string{"group:risk"}}
	if both := bothTerms(a, b); both == nil || both.Quorum != 2 || both.Admits("finance") || !both.Admits("legal", groups["legal"]...) {
		t.Errorf("the terms are %+v", both)
	}
}
