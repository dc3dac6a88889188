package approval

import (
	"cmp"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Standing describes an earlier answer that still answers for repeats. Its text may come from a page.
type Standing struct {
	Approval string         `json:"approval"`
	Outcome  events.Outcome `json:"outcome"`
	Session  string         `json:"session"`
	Caller   string         `json:"caller,omitempty"`
	Reviewer string         `json:"reviewer,omitempty"`
	Rule     string         `json:"rule"`
	Site     string         `json:"site"`
	Action   string         `json:"action"`
	Amount   *events.Money  `json:"amount,omitempty"`
	Until    time.Time      `json:"until,omitzero"` // zero is until the page's URL changes
}

func standing(h *Hold, r events.ApprovalResolved) Standing {
	e := h.Request.Effect
	return Standing{
		Approval: h.Scope.Approval, Outcome: r.Outcome, Session: h.Scope.Session, Caller: h.Scope.Caller, Reviewer: r.Reviewer,
		Rule: h.Request.Rule, Site: plain.Host(e), Action: plain.Action(e), Amount: h.Request.Amount,
	}
}

// Standing lists the grants and the remembered rejections that hold at a time.
func (s *State) Standing(now time.Time) []Standing {
	var all []Standing
	for _, grants := range s.Grants {
		for _, g := range grants {
			all = append(all, g.Standing)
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
}
