// Package approval holds the life cycle of approvals as folds over the log, free of I/O and of the clock.
//
// [State] is the service's: it says what is still to be published. [Ledger] is the reviewer's.
package approval

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// Version is the format of a saved State.
	Version = 1

	// memory is how long a finished thing is remembered. The bus refuses a copy
	// of an event after five minutes, and allows a clock to be as far off.
	memory = 15 * time.Minute

	defaultExpiry = 15 * time.Minute
)

// Kinds are the events that a State folds.
var Kinds = []events.Kind{
	events.KindPolicyDecided, events.KindApprovalRequested, events.KindApprovalRelayed, events.KindApprovalVoted, events.KindApprovalResolved,
	events.KindEffectWithdrawn, events.KindSessionClosed, events.KindSessionLost,
}

// State is what the service must remember. Replicas that have folded the same events have the same State.
type State struct {
	Seq    uint64               `json:"seq"`    // of the last event folded
	Holds  map[string]*Hold     `json:"holds"`  // by approval id
	Grants map[string][]Grant   `json:"grants"` // by session, oldest first
	Covers map[string]Cover     `json:"covers"` // by session
	Over   map[string]time.Time `json:"over"`   // approvals, sessions and relayed answers that must not count again
	Swept  time.Time            `json:"swept"`
}

// Hold is an approval that has no outcome yet.
type Hold struct {
	Scope     events.Scope             `json:"scope"` // of the events that answer it
	Trace     string                   `json:"trace"`
	Seq       uint64                   `json:"seq"` // of the decision
	Request   events.ApprovalRequested `json:"request"`
	Grant     string                   `json:"grant,omitempty"` // the earlier approval that covers it
	Requested bool                     `json:"requested,omitempty"`
	Withdrawn bool                     `json:"withdrawn,omitempty"`
	Relayed   *events.ApprovalResolved `json:"relayed,omitempty"`
	Votes     []string                 `json:"votes,omitempty"` // who has approved so far
}

// NewState returns the state of an empty log.
func NewState() *State {
	return &State{Holds: map[string]*Hold{}, Grants: map[string][]Grant{}, Covers: map[string]Cover{}, Over: map[string]time.Time{}}
}

func approvalKey(session, id string) string { return "approval." + session + "." + id }
func sessionKey(session string) string      { return "session." + session }
func relayKey(event string) string          { return "relay." + event }

// Apply folds in the next authentic event. A copy of an earlier one changes nothing.
func (s *State) Apply(e events.Event) error {
	s.Seq = e.Seq
	s.sweep(e.Time)
	switch e.Kind {
	case events.KindPolicyDecided:
		return with(e, s.decided)
	case events.KindApprovalRelayed:
		return with(e, s.relayed)
	case events.KindApprovalVoted:
		return with(e, s.voted)
	case events.KindApprovalResolved:
		return with(e, s.resolved)
	case events.KindApprovalRequested:
		if h := s.Hold(e.Session, e.Approval); h != nil && !h.Requested {
			h.Requested, h.Scope.Cause = true, e.ID
		}
	case events.KindEffectWithdrawn:
		id := events.ApprovalID(e.Effect)
		s.Over[approvalKey(e.Session, id)] = e.Time
		s.revoke(e.Session, id)
		if h := s.Hold(e.Session, id); h != nil {
			h.withdraw(e)
		}
	case events.KindSessionClosed, events.KindSessionLost:
		s.Over[sessionKey(e.Session)] = e.Time
		delete(s.Grants, e.Session)
		delete(s.Covers, e.Session)
		for _, h := range s.Holds {
			if h.Scope.Session == e.Session {
				h.withdraw(e)
			}
		}
	}
	return nil
}

func with[P events.Payload](e events.Event, apply func(events.Event, P)) error {
	p, err := events.Decode[P](e)
	if err == nil {
		apply(e, p)
	}
	return err
}

// Hold returns a session's open approval, or nil.
func (s *State) Hold(session, id string) *Hold {
	if h := s.Holds[id]; h != nil && h.Scope.Session == session {
		return h
	}
	return nil
}

func (s *State) isOver(key string) bool {
	_, over := s.Over[key]
	return over
}

func (s *State) decided(e events.Event, d events.PolicyDecided) {
	if d.Action != events.RequireApproval || e.Effect == "" {
		return
	}
	id := events.ApprovalID(e.Effect)
	if s.Holds[id] != nil || s.isOver(approvalKey(e.Session, id)) || s.isOver(sessionKey(e.Session)) {
		return
	}
	wait := defaultExpiry
	if d.Terms != nil && d.Terms.ExpiresMS > 0 {
		wait = milliseconds(d.Terms.ExpiresMS)
	}
	h := &Hold{
		Scope: e.Next(), Trace: e.TraceParent, Seq: e.Seq,
		Request: events.ApprovalRequested{Decision: d.Decision, Effect: d.Effect, Expires: e.Time.Add(wait)},
	}
	h.Scope.Approval = id
	if h.Grant = s.useCover(e.Session, h.Request); h.Grant == "" {
		h.Grant = s.covering(e.Session, h.Request, e.Time)
	}
	s.Holds[id] = h
}

func (s *State) relayed(e events.Event, r events.ApprovalRelayed) {
	if s.isOver(relayKey(e.ID)) {
		return
	}
	s.Over[relayKey(e.ID)] = e.Time
	h := s.Hold(e.Session, e.Approval)
	if h == nil || !h.Requested || h.Relayed != nil || r.Channel != events.ChannelAskHuman && r.Channel != events.ChannelElicitation || h.Request.Terms.Restricted() {
		return
	}
	h.Relayed = &events.ApprovalResolved{Outcome: events.Rejected, Reviewer: e.Caller, Channel: r.Channel}
	if r.Approve {
		h.Relayed.Outcome = events.Approved
	}
}

func (s *State) voted(e events.Event, v events.ApprovalVoted) {
	if h := s.Hold(e.Session, e.Approval); h != nil && e.Time.Before(h.Request.Expires) && !slices.Contains(h.Votes, v.Reviewer) {
		h.Votes, h.Scope.Cause = append(h.Votes, v.Reviewer), e.ID
	}
}

// Quorum is how many reviewers must approve.
func (h *Hold) Quorum() int {
	if h.Request.Terms == nil {
		return 1
	}
	return max(h.Request.Terms.Quorum, 1)
}

func (s *State) resolved(e events.Event, r events.ApprovalResolved) {
	s.Over[approvalKey(e.Session, e.Approval)] = e.Time
	h := s.Hold(e.Session, e.Approval)
	if h == nil {
		return
	}
	delete(s.Holds, e.Approval)
	if r.Outcome == events.Approved && !h.Withdrawn {
		s.cover(e.Session, e.Approval, h.Request)
	}
	// Only a person's answer grants, or each use of a grant would renew it.
	if r.Outcome == events.Approved && r.Grant == "" && !h.Withdrawn {
		s.grant(e.Session, e.Approval, h.Request, e.Time)
	}
}

func (h *Hold) withdraw(cause events.Event) {
	if !h.Withdrawn {
		h.Withdrawn, h.Scope.Cause = true, cause.ID
	}
}

func (s *State) sweep(now time.Time) {
	if now.Sub(s.Swept) > time.Minute {
		s.Swept = now
		maps.DeleteFunc(s.Over, func(_ string, at time.Time) bool { return now.Sub(at) > memory })
	}
}

// Step is an event that the service owes the log.
type Step struct {
	Scope   events.Scope
	Trace   string
	Seq     uint64 // of the decision that it answers
	Payload events.Payload
}

// Due lists what is to be published at a given time, oldest first. A step stays due until its event is folded in.
func (s *State) Due(now time.Time, trusted []string) []Step {
	var steps []Step
	for _, h := range s.Holds {
		if p := h.due(now, trusted); p != nil {
			steps = append(steps, h.step(p))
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
	case h.Grant != "":
		return events.ApprovalResolved{Outcome: events.Approved, Channel: events.ChannelGrant, Grant: h.Grant}
	case !h.Requested:
		return h.Request
	case len(h.Votes) >= h.Quorum():
		return events.ApprovalResolved{Outcome: events.Approved, Reviewer: strings.Join(h.Votes, ", "), Channel: events.ChannelCLI}
	case h.Relayed != nil && slices.Contains(trusted, h.Relayed.Channel):
		return *h.Relayed
	}
	return nil
}

// Answer is the step for a reviewer's answer, which is a vote if several must approve, unless another outcome is already due.
func (h *Hold) Answer(answer events.ApprovalResolved, now time.Time, trusted []string) Step {
	if outcome, ok := h.due(now, trusted).(events.ApprovalResolved); ok {
		return h.step(outcome)
	}
	if answer.Outcome == events.Approved && h.Quorum() > 1 {
		return h.step(events.ApprovalVoted{Reviewer: answer.Reviewer, Channel: answer.Channel, Note: answer.Note})
	}
	return h.step(answer)
}

func (h *Hold) step(p events.Payload) Step {
	return Step{Scope: h.Scope, Trace: h.Trace, Seq: h.Seq, Payload: p}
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

// milliseconds saturates at a century, well short of overflow.
func milliseconds(ms int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(ms, century.Milliseconds())) * time.Millisecond
}
