package approval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Standing describes an earlier answer that still answers for repeats. Its text may come from a page.
type Standing struct {
	Approval      string         `json:"approval"`
	Outcome       events.Outcome `json:"outcome"`
	Session       string         `json:"session"`
	Caller        string         `json:"caller,omitempty"`
	Reviewer      string         `json:"reviewer,omitempty"`
	Rule          string         `json:"rule"`
	Site          string         `json:"site"`
	Action        string         `json:"action"`
	Does          string         `json:"does,omitempty"` // Action in a sentence
	Amount        *events.Money  `json:"amount,omitempty"`
	Until         time.Time      `json:"until,omitzero"` // zero if no time ends it
	events.Choice                // Times is how many uses are left
	Since         time.Time      `json:"since,omitzero"`
	Approvers     []string       `json:"approvers,omitempty"` // of a rejection: the only people who could answer its request
}

// MayRevoke reports whether a reviewer may end the answer. Lifting a rejection takes one who could have answered its request.
func (a Standing) MayRevoke(reviewer string, aliases ...string) bool {
	return len(a.Approvers) == 0 || events.Lists(a.Approvers, reviewer, aliases...)
}

// CheckRevoker is MayRevoke with the reason for a no.
func (a Standing) CheckRevoker(reviewer string, aliases ...string) error {
	if a.MayRevoke(reviewer, aliases...) {
		return nil
	}
	return fmt.Errorf("rule %q lets only these revoke the rejection: %s", a.Rule, strings.Join(a.Approvers, ", "))
}

// Title says what the answer is about.
func (a Standing) Title() string {
	if a.For == events.ForAlways || a.For == events.ForSite {
		return a.Action // it covers more than the request that it was given to
	}
	return cmp.Or(a.Does, a.Action)
}

// Lasts says in words what ends an answer that has no Until.
func (a Standing) Lasts() string {
	switch {
	case a.For == events.ForAlways || a.For == events.ForSite:
		return "someone revokes it"
	case a.Times > 0:
		return fmt.Sprintf("%d more have passed, or the session ends", a.Times)
	case a.For == events.ForSession:
		return "the session ends"
	}
	return "the page's URL changes"
}

// Describe returns the Standing of an answer that was given at a time.
func Describe(scope events.Scope, request events.ApprovalRequested, r events.ApprovalResolved, at time.Time) Standing {
	e := request.Effect
	s := Standing{
		Approval: scope.Approval, Outcome: r.Outcome, Session: scope.Session, Caller: scope.Caller, Reviewer: r.Reviewer,
		Rule: request.Rule, Site: plain.Host(e), Action: plain.Action(e), Does: plain.Does(request.Decision, e), Amount: request.Amount, Choice: r.Choice, Since: at,
	}
	if r.Outcome == events.Rejected && request.Terms != nil {
		s.Approvers = request.Terms.Approvers
	}
	return s
}

// Standing lists the grants and the remembered rejections that hold at a time.
func (s *State) Standing(now time.Time) []Standing {
	var all []Standing
	for _, grants := range s.Grants {
		for _, g := range grants {
			if !g.Spent {
				all = append(all, g.Standing)
			}
		}
	}
	for _, rejections := range s.Rejections {
		for _, no := range rejections {
			all = append(all, no.Standing)
		}
	}
	slices.SortFunc(all, func(a, b Standing) int {
		return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.Approval, b.Approval))
	})
	return slices.DeleteFunc(all, func(a Standing) bool { return !a.Until.IsZero() && !now.Before(a.Until) })
}

func (s *State) revoked(e events.Event, r events.GrantRevoked) {
	s.revoke(e.Session, r.Approval)
	s.forget(func(no Rejection) bool { return no.Approval == r.Approval })
	s.Over[revokedKey(r.Approval)] = e.Time
	for session, approvals := range s.Opened {
		s.Opened[session] = slices.DeleteFunc(approvals, func(id string) bool { return id == r.Approval })
	}
}

// noteOpening remembers the standing answer, if any, by which an approved request opens a private address.
func (s *State) noteOpening(h *Hold, r events.ApprovalResolved) {
	session, id := h.Scope.Session, cmp.Or(r.Grant, h.Scope.Approval)
	stands := r.GrantedBy != "" || reach.Stands(r.For)
	if stands && h.Request.Effect.Consent() == events.ConsentPrivate && !s.isOver(revokedKey(id)) && !slices.Contains(s.Opened[session], id) {
		s.Opened[session] = append(s.Opened[session], id)
	}
}

// Openings returns the set of standing answers that keep a private address open in a live session.
func (s *State) Openings() map[string]bool {
	all := map[string]bool{}
	for _, approvals := range s.Opened {
		for _, id := range approvals {
			all[id] = true
		}
	}
	return all
}
