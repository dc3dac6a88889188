package approval

import (
	"cmp"
	"slices"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Cover is what an approved action leaves for the one request that it sends: one payment, one prompt.
type Cover struct {
	Approval string                `json:"approval"`
	Sites    []string              `json:"sites"` // of its page, and of the destination that the reviewer saw
	Amount   *events.Money         `json:"amount,omitempty"`
	Terms    *events.ApprovalTerms `json:"terms,omitempty"`
	Signs    []events.SignName     `json:"signs,omitempty"`  // the grave ones that the reviewer saw
	Route    string                `json:"route,omitempty"`  // of the form that it submits
	Fields   []events.Field        `json:"fields,omitempty"` // of that form
}

// cover replaces the session's cover: only its latest action can still be settling.
func (s *State) cover(session, id string, r events.ApprovalRequested) {
	e := r.Effect
	if !e.Is(events.EffectAction) {
		return
	}
	c := Cover{Approval: id, Sites: []string{site.Of(cmp.Or(e.Page.FrameURL, e.Page.URL))}, Amount: r.Amount, Terms: r.Terms, Signs: reach.GraveSigns(r.Signs)}
	if r.Amount != nil {
		c.Signs = append(c.Signs, events.SignPays)
	}
	if t := e.Target; t != nil && t.Form != nil && t.Form.Submits {
		c.Sites, c.Route, c.Fields = append(c.Sites, site.Of(t.Form.Action)), shape.Of(e).Route(), t.Form.Fields
	}
	s.Covers[session] = c
}

// useCover returns the approval of the action that sent r, if that covers r, and uses it up.
func (s *State) useCover(session string, r events.ApprovalRequested) string {
	c, ok := s.Covers[session]
	e := r.Effect
	if !ok || e.Request == nil || e.Is(events.EffectConnection) || e.Trigger == nil || e.Trigger.Approval != c.Approval ||
		!slices.Contains(c.Sites, site.OfHost(e.Request.Host)) || !asStrict(c.Terms, r.Terms) || !c.showed(r) {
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

// showed reports whether the action's reviewer saw what r does.
func (c Cover) showed(r events.ApprovalRequested) bool {
	if !subset(reach.GraveSigns(ownSigns(r)), c.Signs) {
		return false
	}
	if c.Route == "" || c.Route == shape.Of(r.Effect).Route() {
		return true
	}
	return !r.Effect.Is(events.EffectNavigation) && shape.Carries(r.Effect.Request.Fields, c.Fields)
}

// ownSigns are those that were seen in the request, and not in the click that sent it.
func ownSigns(r events.ApprovalRequested) []events.Sign {
	return slices.DeleteFunc(slices.Clone(r.Signs), func(sign events.Sign) bool { return sign.OfClick })
}

func subset[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(one T) bool { return !slices.Contains(all, one) })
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
