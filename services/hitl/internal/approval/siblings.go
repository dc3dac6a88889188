package approval

import (
	"cmp"
	"slices"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// maxSteps bounds the approved writes of one session whose siblings are remembered. Past it the oldest is dropped.
const maxSteps = 16

// Siblings is what an approved write leaves for the other writes that the same input sends: one step, one prompt.
type Siblings struct {
	Approval string                `json:"approval"` // that a person gave
	Trigger  string                `json:"trigger"`  // the input's effect
	Origin   string                `json:"origin"`
	Changed  []string              `json:"changed,omitempty"`
	Signs    []events.SignName     `json:"signs,omitempty"` // the grave ones that the write had
	Terms    *events.ApprovalTerms `json:"terms,omitempty"`
	Left     int                   `json:"left"`
}

func (s *State) coverSiblings(h *Hold, answer events.ApprovalResolved) {
	session, r := h.Scope.Session, h.Request
	if h.Sibling || !reach.CoversSiblings(r) {
		return
	}
	approved := shape.Of(r.Effect)
	steps := append(s.Steps[session], Siblings{
		Approval: cmp.Or(answer.Grant, h.Scope.Approval), Trigger: r.Effect.Trigger.Effect, Origin: approved.Origin,
		Changed: approved.Changed, Signs: reach.GraveSigns(r.Signs), Terms: r.Terms, Left: reach.MaxSiblings,
	})
	s.Steps[session] = steps[max(0, len(steps)-maxSteps):]
}

// useSiblings returns the approval of another write of r's step, if that covers r, and counts the use.
func (s *State) useSiblings(session string, r events.ApprovalRequested) string {
	if !reach.CoversSiblings(r) || !reach.ReviewerChooses(r) || r.Amount != nil || len(reach.GraveSigns(ownSigns(r))) > 0 {
		return ""
	}
	later, steps := shape.Of(r.Effect), s.Steps[session]
	for i, step := range slices.Backward(steps) {
		if step.Left > 0 && step.Trigger == r.Effect.Trigger.Effect && step.Origin == later.Origin &&
			subset(later.Changed, step.Changed) && subset(reach.GraveSigns(r.Signs), step.Signs) && asStrict(step.Terms, r.Terms) {
			steps[i].Left--
			return step.Approval
		}
	}
	return ""
}
