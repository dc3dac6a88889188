package approval

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// maxGrants bounds one session's grants. Past it the oldest is dropped, so a person is asked again.
const maxGrants = 256

// Grant is an approval that also covers repeats of its effect in its session.
type Grant struct {
	Standing
	Context   string            `json:"context"` // a digest of all that must be the same, besides the shape
	Shape     shape.Shape       `json:"shape"`
	Document  string            `json:"document,omitempty"` // that it ends with
	Projected *float64          `json:"projected,omitempty"`
	Signs     []events.SignName `json:"signs,omitempty"` // the grave ones that the reviewer saw
	Visit     int               `json:"visit,omitempty"` // of Document, if it ends with that too
	RuleSet   string            `json:"rule_set,omitempty"`
	// Beside is the words around a payment's button, if no field names its payee. A repeat must have them all.
	Beside []string `json:"beside,omitempty"`
	// Paid has the reach.Fixed of each payment that the approved click sent. A repeat of the click may send only those.
	Paid []string `json:"paid,omitempty"`
	// Spent says that its count is used up. It stays, since its last click has yet to send its payment.
	Spent bool `json:"spent,omitempty"`
}

func (s *State) grant(h *Hold, answer events.ApprovalResolved, at time.Time) {
	session, r := h.Scope.Session, h.Request
	g := Grant{Standing: Describe(h.Scope, r, answer, at), Context: grantContext(r), Shape: shape.Of(r.Effect), Projected: projected(r), Signs: reach.GraveSigns(r.Signs)}
	g.RuleSet, g.Beside = r.RuleSet, reach.Beside(r)
	switch {
	case g.Context == "", reach.ReviewerChooses(r) && answer.For != events.ForSession:
		return
	case r.Terms.Scope == events.UntilNavigation:
		g.Document, g.Visit = r.Effect.Page.Document, r.Effect.Page.Visit
	case r.Terms.Scope == events.Timeboxed:
		g.Document, g.Until = r.Effect.Page.Document, at.Add(milliseconds(r.Terms.ScopeMS))
	}
	grants := append(s.Grants[session], g)
	s.Grants[session] = grants[max(0, len(grants)-maxGrants):]
}

// notePayee binds the grant of a click to a payment that it has sent, under the approval that a person gave to that very click.
func (s *State) notePayee(h *Hold) {
	r, grants := h.Request, s.Grants[h.Scope.Session]
	if r.Effect.Request == nil || r.Effect.Trigger == nil || !reach.Pays(r) {
		return
	}
	for i, g := range grants {
		if g.Approval == r.Effect.Trigger.Approval && h.Part != "" && len(g.Paid) <= reach.MaxFollowUps {
			grants[i].Paid = append(g.Paid, reach.Fixed(r))
		}
	}
}

// paysAnother reports whether a request, of a click that a grant has let through, is a payment unlike those of the click that was approved.
func paysAnother(grants []Grant, approval string, r events.ApprovalRequested) bool {
	return reach.Pays(r) && !slices.ContainsFunc(grants, func(g Grant) bool { return g.Approval == approval && slices.Contains(g.Paid, reach.Fixed(r)) })
}

// rulesLoaded drops the grants that were given under other rules, since they can cover nothing now.
func (s *State) rulesLoaded(_ events.Event, p events.PolicyLoaded) {
	for session, grants := range s.Grants {
		s.Grants[session] = slices.DeleteFunc(grants, func(g Grant) bool { return g.RuleSet != "" && g.RuleSet != p.Digest })
	}
}

// revoke ends all that an approval covers in its session.
func (s *State) revoke(session, id string) {
	if grants, ok := s.Grants[session]; ok {
		s.Grants[session] = slices.DeleteFunc(grants, func(g Grant) bool { return g.Approval == id })
	}
	if step, ok := s.Covers[session]; ok {
		step.All = slices.DeleteFunc(step.All, func(c Cover) bool { return c.Approval == id || c.Grant == id })
		s.Covers[session] = step
	}
}

// useGrant returns the approval whose grant covers r at the time of its decision, or "", and counts the use.
func (s *State) useGrant(session string, r events.ApprovalRequested, at time.Time) string {
	grants := s.Grants[session]
	if len(grants) == 0 {
		return ""
	}
	context, later := grantContext(r), shape.Of(r.Effect)
	for i, g := range slices.Backward(grants) {
		if context == "" || g.Spent || g.Context != context || !g.covers(r, later, at) {
			continue
		}
		if g.Times > 0 {
			grants[i].Times, grants[i].Spent = g.Times-1, g.Times == 1
		}
		return g.Approval
	}
	return ""
}

func (g Grant) covers(r events.ApprovalRequested, later shape.Shape, at time.Time) bool {
	if !g.Until.IsZero() && !at.Before(g.Until) || !reach.Within(r.Amount, g.Amount) || !projectedWithin(projected(r), g.Projected) {
		return false
	}
	if !reach.Subset(g.Beside, reach.Beside(r)) {
		return false
	}
	if g.For != events.ForSession {
		return true // the rule's own scope goes by the page and the target, which are in Context
	}
	return g.Shape.Covers(later) && reach.NoGraver(r.Signs, g.Signs)
}

// grantContext digests what a repeat must share with r. It is "" if r can have no
// grant: its scope is one use, it takes a value to another site, or there is no telling its document, its target or its payee.
func grantContext(r events.ApprovalRequested) string {
	e, page := r.Effect, r.Effect.Page
	if r.Terms == nil || e.Withheld || e.Leaving != nil {
		return ""
	}
	parts := []string{r.Rule, r.RuleSet, string(r.Terms.Scope), e.Verb}
	switch r.Terms.Scope {
	case events.ReviewerChooses:
		if reach.Grave(r) {
			parts = append(parts, reach.Fixed(r))
		}
		return digest(parts)
	case events.UntilNavigation:
		parts = append(parts, fmt.Sprint(page.Visit))
	case events.Timeboxed:
		parts = append(parts, site.WithoutFragment(page.URL))
	default:
		return ""
	}
	parts = append(parts, page.Document, site.WithoutFragment(page.FrameURL), reach.Recipient(r))
	switch q := e.Request; {
	case page.Document == "", reach.Pays(r) && reach.Unread(r):
		return ""
	case q != nil:
		parts = append(parts, q.Method, site.WithoutFragment(q.URL), q.Host, fmt.Sprint(q.Port), q.Unread)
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
