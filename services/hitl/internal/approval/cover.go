package approval

import (
	"cmp"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// maxCovers bounds the approvals of one step that are remembered. Past it the oldest is dropped, so a person is asked again.
const maxCovers = 8

// Part is a part of a step that an approval covers, besides what its reviewer was asked about.
type Part string

// The parts of a step. Package reach says which requests fit each.
const (
	Sent         Part = "sent"         // the request that an approved action sends
	FollowUp     Part = "follow-up"    // another write of an approved write's input
	Confirmation Part = "confirmation" // the post that confirms an approved deletion
)

// Covers is what the approvals of a session's latest step leave for the rest of it. Only the latest input can still be settling.
type Covers struct {
	Input string   `json:"input"`          // by the id that its approval has or would have
	All   []Cover  `json:"all"`            // oldest first
	Paid  []string `json:"paid,omitempty"` // the routes of its writes that had an amount
}

// Cover is what an approval leaves for the rest of its step: one step, one prompt.
type Cover struct {
	Approval string                   `json:"approval"` // of Shown
	Grant    string                   `json:"grant"`    // the approval that a person gave, which may be an earlier one
	Shown    events.ApprovalRequested `json:"shown"`
	// Answer is the person's. If it is remembered, so are the follow-ups that it covers.
	Answer events.ApprovalResolved `json:"answer"`

	// Of an action: it covers one request that is grave by itself, and before that one that is not.
	Sends  bool `json:"sends,omitempty"`
	Opened bool `json:"opened,omitempty"`

	// Of a write.
	Left      int       `json:"left,omitempty"`      // follow-ups
	ConfirmBy time.Time `json:"confirm_by,omitzero"` // zero if it covers no confirmation
}

// cover notes an approved request.
func (s *State) cover(h *Hold, answer events.ApprovalResolved, at time.Time) {
	session, r := h.Scope.Session, h.Request
	input, c := h.Scope.Approval, Cover{Approval: h.Scope.Approval, Grant: cmp.Or(answer.Grant, h.Scope.Approval), Shown: reach.Brief(r), Answer: answer}
	switch {
	case reach.CoversSent(r):
		c.Sends = true
	// A remembered answer covers what went with it when it was given, and not whatever goes with a repeat.
	case reach.CoversFollowUps(r) && (answer.Grant == "" || h.Part != ""):
		input, c.Left = events.ApprovalID(r.Effect.Trigger.Effect), reach.MaxFollowUps
		if h.Part == "" && reach.CoversConfirmation(r) {
			c.ConfirmBy = at.Add(reach.ConfirmWithin)
		}
	default:
		return
	}
	step := s.Covers[session]
	if step.Input != input {
		step = Covers{Input: input}
	}
	// One answer leaves one count of follow-ups, however many writes it covers.
	counted := slices.ContainsFunc(step.All, func(other Cover) bool { return other.Grant == c.Grant && other.Shown.Effect.Request != nil })
	if !counted && h.Part != FollowUp && h.Part != Confirmation {
		step.All = append(step.All[max(0, len(step.All)-maxCovers+1):], c)
	}
	if r.Effect.Request != nil && r.Amount != nil && !step.repeatsPayment(r) {
		step.Paid = append(step.Paid, shape.Of(r.Effect).Route())
	}
	s.Covers[session] = step
}

// repeatsPayment reports whether r could be a second payment, though it may send no amount.
func (step Covers) repeatsPayment(r events.ApprovalRequested) bool {
	return r.Amount != nil && slices.Contains(step.Paid, shape.Of(r.Effect).Route())
}

// use returns the approval that covers r as a part of its step, or "", and counts the use.
func (step Covers) use(r events.ApprovalRequested, at time.Time, grants []Grant) (approval string, _ Part) {
	e := r.Effect
	if e.Request == nil || e.Trigger == nil || e.Is(events.EffectConnection) || e.Consent() != "" {
		return "", ""
	}
	sameInput, minor := events.ApprovalID(e.Trigger.Effect) == step.Input, reach.Minor(r)
	for i := range slices.Backward(step.All) {
		c := &step.All[i]
		switch {
		case !asStrict(c.Shown.Terms, r.Terms):
		case c.Sends && c.Grant != c.Approval && paysAnother(grants, c.Grant, r):
		case sameInput && c.Sends && (!minor || !c.Opened) && reach.IsSent(c.Shown, r):
			c.Sends, c.Opened = minor, true
			return c.Grant, Sent
		case sameInput && c.Left > 0 && !step.repeatsPayment(r) && reach.IsFollowUp(c.Shown, r):
			c.Left--
			return c.Grant, FollowUp
		case at.Before(c.ConfirmBy) && reach.IsConfirmation(c.Shown, r):
			c.ConfirmBy = time.Time{}
			return c.Grant, Confirmation
		}
	}
	return "", ""
}

// lasting returns the answer that is to be remembered for a follow-up which an approval covers, or nil.
func (step Covers) lasting(approval string, r events.ApprovalRequested) *events.ApprovalResolved {
	for _, c := range step.All {
		remembered := c.Answer.For == events.ForSession || c.Answer.For == events.ForAlways
		if c.Approval == approval && remembered && reach.Check(r, c.Answer.Choice) == nil {
			c.Answer.Grant = approval
			return &c.Answer
		}
	}
	return nil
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
