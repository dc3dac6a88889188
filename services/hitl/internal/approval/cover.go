package approval

import (
	"cmp"
	"slices"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Cover is what an approved action leaves for the one request that it sends: one payment, one prompt.
type Cover struct {
	Approval string                `json:"approval"`
	Sites    []string              `json:"sites"` // of its page, and of the destination that the reviewer saw
	Amount   *events.Money         `json:"amount,omitempty"`
	Terms    *events.ApprovalTerms `json:"terms,omitempty"`
}

// cover replaces the session's cover: only its latest action can still be settling.
func (s *State) cover(session, id string, r events.ApprovalRequested) {
	e := r.Effect
	if !e.Is(events.EffectAction) {
		return
	}
	c := Cover{Approval: id, Sites: []string{site.Of(cmp.Or(e.Page.FrameURL, e.Page.URL))}, Amount: r.Amount, Terms: r.Terms}
	if t := e.Target; t != nil && t.Form != nil && t.Form.Submits {
		c.Sites = append(c.Sites, site.Of(t.Form.Action))
	}
	s.Covers[session] = c
}

// useCover returns the approval of the action that sent r, if that covers r, and uses it up.
func (s *State) useCover(session string, r events.ApprovalRequested) string {
	c, ok := s.Covers[session]
	e := r.Effect
	if !ok || e.Request == nil || e.Is(events.EffectConnection) || e.Trigger == nil || e.Trigger.Approval != c.Approval ||
		!slices.Contains(c.Sites, site.OfHost(e.Request.Host)) || !asStrict(c.Terms, r.Terms) {
		return ""
	}
	if r.Amount != nil {
		// A bare number is taken to be in the currency that was shown.
		sent := *r.Amount
		if c.Amount != nil && sent.Currency == "" {
			sent.Currency = c.Amount.Currency
		}
		if !within(&sent, c.Amount) {
			return ""
		}
	}
	delete(s.Covers, session)
	return c.Approval
}

// asStrict reports whether everyone who gave one approval could have given the other, and there were enough of them.
func asStrict(given, needed *events.ApprovalTerms) bool {
	if !needed.Restricted() {
		return true
	}
	if given == nil || max(given.Quorum, 1) < needed.Quorum {
		return false
	}
	return len(needed.Approvers) == 0 || len(given.Approvers) > 0 && !slices.ContainsFunc(given.Approvers, func(name string) bool { return !needed.Admits(name) })
}
