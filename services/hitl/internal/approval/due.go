package approval

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Step is an event that the service owes the log.
type Step struct {
	Scope   events.Scope
	Trace   string
	Seq     uint64 // of the decision that it answers
	Key     string // set if it answers none, and its subject may have other events
	Payload events.Payload
	Request events.ApprovalRequested // that it is about
	// Open says that nothing in the log has answered the request, so a standing answer may take this step's place.
	Open bool
	// Lasting is the earlier approval that covers the request, and is to be remembered for it too.
	Lasting *events.ApprovalResolved
}

// Due lists what is to be published at a given time, oldest first. A step stays due until its event is applied.
func (s *State) Due(now time.Time, trusted []string) []Step {
	var steps []Step
	for _, h := range s.Holds {
		if p := h.due(now, trusted); p != nil {
			step := h.step(p)
			step.Open = h.open(now)
			steps = append(steps, step)
		}
	}
	for _, at := range s.Sessions {
		if at.overdue(now) {
			steps = append(steps, at.Step(events.TakeoverEnded{Outcome: events.TakeoverExpired}))
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Compare(a.Seq, b.Seq) })
	return steps
}

func (h *Hold) due(now time.Time, trusted []string) events.Payload {
	switch {
	case h.Withdrawn:
		return events.ApprovalResolved{Outcome: events.Withdrawn}
	case !now.Before(h.Request.Expires):
		return events.ApprovalResolved{Outcome: events.Expired}
	case h.Given != nil:
		return *h.Given
	case !h.Requested:
		return h.Request
	case len(h.Votes) >= h.Quorum():
		return carried(h.Votes)
	case h.Relayed != nil && slices.Contains(trusted, h.Relayed.Channel):
		return *h.Relayed
	}
	return nil
}

// Answer is the step for a reviewer's answer, which is a vote if several must approve, unless another outcome is already due.
func (h *Hold) Answer(answer events.ApprovalResolved, account string, now time.Time, trusted []string) Step {
	if outcome, ok := h.due(now, trusted).(events.ApprovalResolved); ok {
		return h.step(outcome)
	}
	if answer.Outcome == events.Approved && h.Quorum() > 1 {
		return h.step(events.ApprovalVoted{Reviewer: answer.Reviewer, Account: account, Group: answer.Group, Channel: answer.Channel, Note: answer.Note})
	}
	return h.step(answer)
}

func (h *Hold) step(p events.Payload) Step {
	return Step{Scope: h.Scope, Trace: h.Trace, Seq: h.Seq, Payload: p, Request: h.Request, Lasting: h.Lasting}
}

func (h *Hold) open(now time.Time) bool {
	return !h.Requested && !h.Withdrawn && !h.Refused && now.Before(h.Request.Expires) && (h.Given == nil || h.Given.Outcome != events.Approved)
}

// NextExpiry is the first time after now at which a hold expires, or limit if that is sooner.
func (s *State) NextExpiry(now, limit time.Time) time.Time {
	for _, h := range s.Holds {
		if at := h.Request.Expires; at.After(now) && at.Before(limit) {
			limit = at
		}
	}
	return limit
}

// carried is the outcome of votes that make a quorum. Its channel is that of the last.
func carried(votes []events.ApprovalVoted) events.ApprovalResolved {
	var reviewers, notes []string
	for _, v := range votes {
		reviewers = append(reviewers, v.Reviewer)
		if v.Note != "" {
			notes = append(notes, v.Note)
		}
	}
	return events.ApprovalResolved{Outcome: events.Approved, Reviewer: strings.Join(reviewers, ", "), Channel: votes[len(votes)-1].Channel, Note: strings.Join(notes, "\n")}
}
