package approval

import (
	"encoding/json"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Pending is the status of an approval that has no outcome yet.
const Pending = "pending"

// Approval is a request as a reviewer sees it. All its text may come from a page or an agent.
type Approval struct {
	ID        string    `json:"id"`
	Status    string    `json:"status"` // Pending, or an events.Outcome
	Session   string    `json:"session"`
	Caller    string    `json:"caller,omitempty"`
	Requested time.Time `json:"requested"`
	events.ApprovalRequested
	AgentReason string    `json:"agent_reason,omitempty"` // from the session's last ask_human; unverified
	Resolved    time.Time `json:"resolved,omitzero"`
	Reviewer    string    `json:"reviewer,omitempty"`
	Channel     string    `json:"channel,omitempty"`
	Note        string    `json:"note,omitempty"`
	events.Choice
	Missing int `json:"missing,omitempty"` // after a vote: the approvals that its quorum still needs

	Votes []events.ApprovalVoted `json:"votes,omitempty"` // towards a quorum

	Seq         uint64 `json:"-"` // of the request
	ResolvedSeq uint64 `json:"-"`
}

// Resolve records the outcome that e carries.
func (a *Approval) Resolve(e events.Event, r events.ApprovalResolved) {
	a.Status, a.Resolved, a.ResolvedSeq = string(r.Outcome), e.Time, e.Seq
	a.Reviewer, a.Channel, a.Note, a.Choice = r.Reviewer, r.Channel, r.Note, r.Choice
}

// Ledger is the approvals that people were asked for, built from approval.requested, approval.voted, approval.resolved and call.accepted.
type Ledger struct {
	All []*Approval // oldest first

	bySession map[string][]*Approval
	known     map[string]*Approval // nil for one that was resolved without a request
}

// NewLedger returns the ledger of an empty log.
func NewLedger() *Ledger {
	return &Ledger{bySession: map[string][]*Approval{}, known: map[string]*Approval{}}
}

// Apply takes an authentic event, and returns the approvals that it changed.
// Calls may be applied after the approvals that they concern, even resolved ones.
func (l *Ledger) Apply(e events.Event) (changed []*Approval, err error) {
	key := approvalKey(e.Session, e.Approval)
	a, known := l.known[key]
	switch {
	case e.Kind == events.KindCallAccepted:
		err = with(e, func(e events.Event, call events.CallAccepted) { changed = l.explain(e, call) })
	case e.Kind == events.KindApprovalRequested && !known:
		err = with(e, func(e events.Event, r events.ApprovalRequested) {
			a = &Approval{ID: e.Approval, Status: Pending, Session: e.Session, Caller: e.Caller, Requested: e.Time, ApprovalRequested: r, Seq: e.Seq}
			l.All, l.bySession[e.Session], l.known[key] = append(l.All, a), append(l.bySession[e.Session], a), a
			changed = []*Approval{a}
		})
	case e.Kind == events.KindApprovalVoted && a != nil && a.Status == Pending:
		err = with(e, func(_ events.Event, v events.ApprovalVoted) {
			if !HasVoted(a.Votes, v.Reviewer, v.Account) {
				a.Votes, changed = append(a.Votes, v), []*Approval{a}
			}
		})
	case e.Kind == events.KindApprovalResolved && a == nil:
		l.known[key] = nil // a slow replica's request may yet follow
	case e.Kind == events.KindApprovalResolved && a.Status == Pending:
		err = with(e, a.Resolve)
		changed = []*Approval{a}
	}
	return changed, err
}

// explain attaches an ask_human's reason to the approvals that were pending when it was called.
func (l *Ledger) explain(e events.Event, call events.CallAccepted) (changed []*Approval) {
	reason := AgentReason(call)
	if reason == "" {
		return nil
	}
	for _, a := range l.bySession[e.Session] {
		if a.Seq < e.Seq && (a.Status == Pending || e.Seq < a.ResolvedSeq) && a.AgentReason != reason {
			a.AgentReason = reason
			changed = append(changed, a)
		}
	}
	return changed
}

// AgentReason is the reason that an ask_human gives, and "" for any other call.
func AgentReason(call events.CallAccepted) string {
	var args struct {
		Reason string `json:"reason"`
	}
	if call.Tool != "ask_human" || json.Unmarshal(call.Args, &args) != nil {
		return ""
	}
	return args.Reason
}
