package approval

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// maxGrants bounds one session's grants. Past it the oldest is dropped, so a person is asked again.
const maxGrants = 256

// Grant is an approval that also covers repeats of its effect.
type Grant struct {
	Standing
	Binding   string   `json:"binding"` // a digest of all that must be the same
	Document  string   `json:"document"`
	Projected *float64 `json:"projected,omitempty"`
}

func (s *State) grant(h *Hold, answer events.ApprovalResolved, at time.Time) {
	session, r := h.Scope.Session, h.Request
	g := Grant{Standing: standing(h, answer), Binding: binding(r), Document: r.Effect.Page.Document, Projected: projected(r)}
	if g.Binding == "" {
		return
	}
	if r.Terms.Scope == events.Timeboxed {
		g.Until = at.Add(milliseconds(r.Terms.ScopeMS))
	}
	grants := append(s.Grants[session], g)
	s.Grants[session] = grants[max(0, len(grants)-maxGrants):]
}

func (s *State) revoke(session, id string) {
	if grants, ok := s.Grants[session]; ok {
		s.Grants[session] = slices.DeleteFunc(grants, func(g Grant) bool { return g.Approval == id })
	}
}

// covering returns the approval whose grant covers r at the time of its decision, or "".
func (s *State) covering(session string, r events.ApprovalRequested, at time.Time) string {
	want := binding(r)
	for _, g := range slices.Backward(s.Grants[session]) {
		if g.Binding == want && (g.Until.IsZero() || at.Before(g.Until)) && within(r.Amount, g.Amount) && projectedWithin(projected(r), g.Projected) {
			return g.Approval
		}
	}
	return ""
}

// binding digests what a repeat must share with r. It is "" if r can have no
// grant: its scope is one use, or there is no telling its document or its target.
func binding(r events.ApprovalRequested) string {
	e, page := r.Effect, r.Effect.Page
	if r.Terms == nil || page.Document == "" || e.Withheld {
		return ""
	}
	parts := []string{r.Rule, r.RuleSet, string(r.Terms.Scope), e.Verb, page.Document, withoutFragment(page.FrameURL)}
	switch r.Terms.Scope {
	case events.UntilNavigation:
		parts = append(parts, fmt.Sprint(page.Visit))
	case events.Timeboxed:
		parts = append(parts, withoutFragment(page.URL))
	default:
		return ""
	}
	switch q := e.Request; {
	case q != nil:
		parts = append(parts, q.Method, withoutFragment(q.URL), q.Host, fmt.Sprint(q.Port), q.Unread)
	case e.Target != nil && e.Target.Key != "":
		parts = append(parts, e.Target.Key)
	default:
		return ""
	}
	return digest(parts)
}

func digest(parts []string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func withoutFragment(url string) string {
	url, _, _ = strings.Cut(url, "#")
	return url
}

// within reports whether amount is no larger than approved. An amount that is known on one side only is not.
func within(amount, approved *events.Money) bool {
	if amount == nil || approved == nil {
		return amount == approved
	}
	value, err := decimal.NewFromString(amount.Value)
	limit, limitErr := decimal.NewFromString(approved.Value)
	return err == nil && limitErr == nil && amount.Currency == approved.Currency && value.Abs().LessThanOrEqual(limit.Abs())
}

func projected(r events.ApprovalRequested) *float64 {
	if r.Projection == nil {
		return nil
	}
	return r.Projection.Amount
}

func projectedWithin(amount, approved *float64) bool {
	if amount == nil || approved == nil {
		return amount == approved
	}
	return *amount <= *approved
}
