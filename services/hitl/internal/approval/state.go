package approval

import (
	"maps"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// Version is the format of a saved State.
	Version = 2

	// memory is how long a finished thing is remembered. The bus refuses a copy
	// of an event after five minutes, and allows a clock to be as far off.
	memory = 15 * time.Minute

	defaultExpiry = 15 * time.Minute
)

// Kinds are the events that a State is built from.
var Kinds = []events.Kind{
	events.KindPolicyDecided, events.KindApprovalRequested, events.KindApprovalRelayed, events.KindApprovalVoted, events.KindApprovalResolved,
	events.KindEffectWithdrawn, events.KindGrantRevoked, events.KindSessionRequested, events.KindSessionOpened, events.KindSessionClosed,
	events.KindSessionLost, events.KindPageChanged, events.KindTakeoverRequested, events.KindTakeoverStarted, events.KindTakeoverEnded,
	events.KindPolicyLoaded,
}

// State is what the service must remember. Replicas that have read the same events have the same State.
type State struct {
	Seq    uint64               `json:"seq"`    // of the last event applied
	Holds  map[string]*Hold     `json:"holds"`  // by approval id
	Grants map[string][]Grant   `json:"grants"` // by session, oldest first
	Covers map[string]Covers    `json:"step"`   // by session
	Over   map[string]time.Time `json:"over"`   // approvals, sessions and relayed answers that must not count again
	Swept  time.Time            `json:"swept"`

	Sessions   map[string]*Session    `json:"sessions"`
	Rejections map[string][]Rejection `json:"rejections"` // by caller, oldest first
	Opened     map[string][]string    `json:"opened"`     // by session: the standing answers that keep a private address open in it
}

// Hold is an approval that has no outcome yet.
type Hold struct {
	Scope     events.Scope             `json:"scope"` // of the events that answer it
	Trace     string                   `json:"trace"`
	Seq       uint64                   `json:"seq"` // of the decision
	Request   events.ApprovalRequested `json:"request"`
	Given     *events.ApprovalResolved `json:"given,omitempty"`   // the answer that a person has given in advance
	Part      Part                     `json:"part,omitempty"`    // Given is the approval of the step that this is a part of
	Lasting   *events.ApprovalResolved `json:"lasting,omitempty"` // that approval, if it is to be remembered for this too
	Refused   bool                     `json:"refused,omitempty"` // Given is the rejection of this very request
	Requested bool                     `json:"requested,omitempty"`
	Withdrawn bool                     `json:"withdrawn,omitempty"`
	Relayed   *events.ApprovalResolved `json:"relayed,omitempty"`
	Votes     []events.ApprovalVoted   `json:"votes,omitempty"`
	Since     time.Time                `json:"since"`
}

// NewState returns the state of an empty log.
func NewState() *State {
	return &State{
		Holds: map[string]*Hold{}, Grants: map[string][]Grant{}, Covers: map[string]Covers{}, Over: map[string]time.Time{},
		Sessions: map[string]*Session{}, Rejections: map[string][]Rejection{}, Opened: map[string][]string{},
	}
}

func approvalKey(session, id string) string { return "approval." + session + "." + id }
func sessionKey(session string) string      { return "session." + session }
func revokedKey(approval string) string     { return "revoked." + approval }
func relayKey(event string) string          { return "relay." + event }

// Apply takes the next authentic event. A copy of an earlier one changes nothing.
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
	case events.KindPolicyLoaded:
		return with(e, s.rulesLoaded)
	case events.KindGrantRevoked:
		return with(e, s.revoked)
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
		delete(s.Opened, e.Session)
		delete(s.Sessions, e.Session)
		for _, h := range s.Holds {
			if h.Scope.Session == e.Session {
				h.withdraw(e)
			}
		}
	default:
		return s.sessionEvent(e)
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
		Scope: e.Next(), Trace: e.TraceParent, Seq: e.Seq, Since: e.Time,
		Request: events.ApprovalRequested{Decision: d.Decision, Effect: d.Effect, Expires: e.Time.Add(wait)},
	}
	h.Scope.Approval = id
	s.answerInAdvance(e, h)
	s.Holds[id] = h
}

// answerInAdvance sets h.Given if asking is needless.
func (s *State) answerInAdvance(e events.Event, h *Hold) {
	r := h.Request
	// Trust hitl's takeover record, not the browser's claim.
	if driver := r.Effect.Driver; driver != "" && driver == s.Sessions[e.Session].Driver() && !r.Terms.Restricted() {
		h.Given = &events.ApprovalResolved{Outcome: events.Approved, Reviewer: driver, Channel: events.ChannelTakeover}
		return
	}
	no, repeat := s.recall(e.Caller, r, e.Time)
	if repeat {
		h.Given, h.Refused = no, true
		return
	}
	grant, part := s.Covers[e.Session].use(r, e.Time, s.Grants[e.Session])
	if grant == "" {
		grant = s.useGrant(e.Session, r, e.Time)
	}
	switch {
	case grant != "":
		h.Given, h.Part = new(Granted(grant)), part
		if part == FollowUp {
			h.Lasting = s.Covers[e.Session].lasting(grant, r)
		}
	case no != nil:
		h.Given = no
	case r.Effect.Quiet && !r.Effect.Withheld && reach.ReviewerChooses(r):
		h.Given = &events.ApprovalResolved{Outcome: events.Deferred}
	}
}

// Granted is the outcome of a request that an earlier approval covers.
func Granted(approval string) events.ApprovalResolved {
	return events.ApprovalResolved{Outcome: events.Approved, Channel: events.ChannelGrant, Grant: approval}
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
	if h.Request.Effect.Withheld {
		return // the client has not been shown what it would send
	}
	if r.For == events.ForOnce {
		r.For = ""
	}
	if r.Choice != (events.Choice{}) && (r.Channel != events.ChannelElicitation || reach.Check(h.Request, r.Choice) != nil) {
		return // only a person chooses more than once, and only what is allowed
	}
	h.Relayed = &events.ApprovalResolved{Outcome: events.Rejected, Reviewer: e.Caller, Channel: r.Channel}
	if r.Approve {
		h.Relayed.Outcome, h.Relayed.Choice = events.Approved, r.Choice
	}
}

func (s *State) voted(e events.Event, v events.ApprovalVoted) {
	if h := s.Hold(e.Session, e.Approval); h != nil && e.Time.Before(h.Request.Expires) && !HasVoted(h.Votes, v.Reviewer, v.Account) {
		h.Votes, h.Scope.Cause = append(h.Votes, v), e.ID
	}
}

// HasVoted reports whether one of the votes is under the reviewer's name or from their account, which may be "".
func HasVoted(votes []events.ApprovalVoted, reviewer, account string) bool {
	return slices.ContainsFunc(votes, func(v events.ApprovalVoted) bool {
		return v.Reviewer == reviewer || account != "" && v.Account == account
	})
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
		s.cover(h, r, e.Time)
		s.notePayee(h)
		s.noteOpening(h, r)
	}
	// Only an answer to this very request stands, or each use of one would renew it.
	switch {
	case h.Lasting != nil && r.Outcome == events.Approved && !h.Withdrawn:
		h.Scope.Approval = h.Lasting.Grant
		s.grant(h, *h.Lasting, e.Time)
	case h.Given != nil || r.Grant != "" || h.Request.Effect.Withheld:
	case r.Outcome == events.Approved && !h.Withdrawn:
		s.grant(h, r, e.Time)
	case r.Outcome == events.Rejected:
		s.remember(h, r, e.Time)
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
		maps.DeleteFunc(s.Sessions, func(_ string, at *Session) bool { return at.Key == "" && now.Sub(at.Since) > memory })
		s.forget(func(no Rejection) bool { return !now.Before(no.Until) })
	}
}

// milliseconds saturates at a century, well short of overflow.
func milliseconds(ms int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(ms, century.Milliseconds())) * time.Millisecond
}
