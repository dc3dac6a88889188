package changes

import (
	"cmp"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Kinds are the events that a Fold needs. Given call.completed too, it also knows when an approved click has sent all that it will.
var Kinds = []events.Kind{
	events.KindPolicyDecided, events.KindApprovalResolved, events.KindEffectStarted, events.KindEffectEnded, events.KindEffectWithdrawn,
	events.KindGrantRevoked, events.KindTakeoverStarted, events.KindSessionClosed, events.KindSessionLost,
}

// Fold turns the events of one log into records. It keeps nothing of an effect that gets none.
type Fold struct {
	// Running, if set, says whether a session's server still runs. The log does not say that of one that was killed.
	Running func(session string) bool

	all         []*entry
	byEffect    map[string]*entry
	byApproval  map[string]*entry
	sessions    map[string]*session
	revocations []Revocation
}

type session struct {
	driver   string // the latest
	over     bool
	settling []*entry // approved inputs whose calls have not ended
}

// entry is what the log has said of one effect so far.
type entry struct {
	Record
	session *session
	call    string
	trigger string // the effect that sent it
	write   bool
	old     bool // its log does not have the site's answers

	refusal  string // why it was not let through
	deferred bool
	started  bool
	settled  bool
	ended    *events.EffectEnded
	replaced bool // by the records of the writes that it sent
}

// Add takes the next authentic event. It skips one that cannot be decoded, and a copy changes nothing.
func (f *Fold) Add(e events.Event) {
	if f.sessions == nil {
		f.byEffect, f.byApproval, f.sessions = map[string]*entry{}, map[string]*entry{}, map[string]*session{}
	}
	switch e.Kind {
	case events.KindPolicyDecided:
		with(e, func(d events.PolicyDecided) { f.decided(e, d.Decision, d.Effect) })
	case events.KindGrantRevoked:
		with(e, func(r events.GrantRevoked) { f.revoked(e, r) })
	case events.KindTakeoverStarted:
		with(e, func(t events.TakeoverStarted) { f.session(e.Session).driver = t.Driver })
	case events.KindSessionClosed, events.KindSessionLost:
		f.session(e.Session).over = true
	case events.KindCallCompleted:
		if s := f.sessions[e.Session]; s != nil {
			s.settling = slices.DeleteFunc(s.settling, func(n *entry) bool { n.settled = n.call == e.Call; return n.settled })
		}
	case events.KindApprovalResolved:
		if n := f.byApproval[e.Approval]; n != nil && n.Session == e.Session && n.Decision == Pending {
			with(e, func(r events.ApprovalResolved) { f.resolved(n, e.Time, r) })
		}
	default:
		if n := f.byEffect[e.Effect]; n != nil && n.Session == e.Session {
			n.advance(e)
		}
	}
}

func with[P events.Payload](e events.Event, use func(P)) {
	if p, err := events.Decode[P](e); err == nil {
		use(p)
	}
}

func (f *Fold) session(id string) *session {
	if f.sessions[id] == nil {
		f.sessions[id] = &session{}
	}
	return f.sessions[id]
}

func (f *Fold) decided(e events.Event, d events.Decision, effect events.Effect) {
	matters := Matters(d, effect)
	if e.Effect == "" || f.byEffect[e.Effect] != nil || !matters && d.Action != events.RequireApproval {
		return
	}
	change := plain.ChangeOf(d, effect)
	n := &entry{session: f.session(e.Session), call: e.Call, write: matters, old: d.Class == ""}
	n.Record = Record{
		Time: e.Time, Session: e.Session, Caller: e.Caller, Task: effect.Session.Task, Driver: effect.Driver, Site: plain.Host(effect), Page: effect.Page.URL,
		Does: change.Does, Fields: change.Lines, Action: plain.Action(effect), Class: d.Class, Amount: d.Amount, Effect: e.Effect, Seq: e.Seq,
		Change: matters || reach.CoversSent(events.ApprovalRequested{Effect: effect}), Authority: Authority{Decision: Allowed, Basis: ByRule, Rule: d.Rule},
	}
	n.kinds = []events.Kind{events.KindEffectProposed, events.KindPolicyDecided}
	if effect.Request != nil {
		n.Path = effect.Request.Method + " " + effect.Request.Path
	}
	if effect.Withheld {
		n.Driver = cmp.Or(n.Driver, n.session.driver)
	}
	if t := effect.Trigger; t != nil {
		n.trigger = t.Effect
		if click := f.byEffect[t.Effect]; click != nil && matters && click.Basis == ByPerson {
			n.Input = click.Approval
		}
	}
	f.all, f.byEffect[e.Effect] = append(f.all, n), n
	if d.Response != nil {
		n.ended = &events.EffectEnded{Outcome: events.DeliveryNotSent, Reason: "a mock answered in the site's place"}
	}
	switch d.Action {
	case events.Allow:
		f.inherit(n, "")
	case events.Mock:
		n.Decision = Mocked
	case events.RequireApproval:
		n.Decision, n.Basis, n.Approval = Pending, ByNobody, events.ApprovalID(e.Effect)
		f.byApproval[n.Approval] = n
		n.saw(events.KindApprovalRequested)
		if !n.write {
			n.session.settling = append(n.session.settling[max(0, len(n.session.settling)-maxSettling):], n)
		}
	default:
		n.Decision, n.refusal = Blocked, cmp.Or(d.Reason, "a rule blocked it")
	}
}

// maxSettling bounds the held inputs of one session whose calls are followed.
const maxSettling = 64

// inherit gives a write the authority of the approved input that sent it, which then needs no record of its own.
// grant is the approval that covered the write, if it needed one.
func (f *Fold) inherit(n *entry, grant string) bool {
	input := f.byEffect[n.trigger]
	if !n.write || input == nil || input.Decision != string(events.Approved) || !slices.Contains([]string{"", input.Approval, events.ApprovalID(input.Effect)}, grant) {
		return false
	}
	n.Authority, input.replaced = input.Authority, !input.write
	n.saw(events.KindApprovalRequested)
	n.saw(events.KindApprovalResolved)
	if n.Amount == nil && !input.write {
		n.Amount = input.Amount
	}
	return true
}

func (f *Fold) resolved(n *entry, at time.Time, r events.ApprovalResolved) {
	n.Time, n.Decision, n.deferred = at, string(r.Outcome), r.Outcome == events.Deferred
	n.saw(events.KindApprovalResolved)
	n.Reviewer, n.Channel, n.Note, n.Choice = r.Reviewer, r.Channel, r.Note, r.Choice
	earlier := cmp.Or(f.byApproval[r.Grant], &entry{})
	switch {
	case r.Outcome == events.Expired:
		n.refusal = "nobody answered in time"
	case r.Outcome != events.Approved && r.Outcome != events.Rejected:
		n.refusal = cmp.Or(n.refusal, "it was withdrawn before anyone answered")
	case r.Channel == events.ChannelTakeover:
		n.Basis, n.Approval = ByDriver, ""
	case r.Grant == "":
		n.Basis = ByPerson
	case r.Outcome == events.Rejected:
		n.Basis, n.Approval, n.Reviewer = ByRemembered, r.Grant, earlier.Reviewer
	case f.inherit(n, r.Grant):
	case n.trigger != "" && n.trigger == earlier.trigger && n.Amount == nil: // a follow-up write of the step that was approved
		n.Authority = earlier.Authority
	default:
		n.Basis, n.Approval, n.Reviewer = ByGrant, r.Grant, cmp.Or(r.GrantedBy, earlier.Reviewer)
	}
	if r.Outcome == events.Rejected {
		n.refusal = "it was rejected"
	}
}

func (n *entry) saw(kind events.Kind) {
	if !slices.Contains(n.kinds, kind) {
		n.kinds = append(slices.Clip(n.kinds), kind)
	}
}

func (n *entry) advance(e events.Event) {
	n.saw(e.Kind)
	switch e.Kind {
	case events.KindEffectStarted:
		if !n.started {
			n.started, n.Time = true, e.Time
		}
	case events.KindEffectEnded:
		with(e, func(ended events.EffectEnded) {
			if n.ended == nil || ended.PageError {
				n.ended = &ended
			}
		})
	case events.KindEffectWithdrawn:
		with(e, func(w events.EffectWithdrawn) {
			if n.Decision != string(events.Rejected) {
				n.refusal = cmp.Or(withdrawals[w.Reason], w.Reason)
			}
		})
	}
}

// withdrawals spells out the browser's shortest reasons.
var withdrawals = map[string]string{
	"void":          "the page changed before it could be done",
	"cancelled":     "the call was cancelled",
	"expired":       "nobody answered in time",
	"session ended": "the session ended",
}

func (f *Fold) revoked(e events.Event, r events.GrantRevoked) {
	revocation := Revocation{Time: e.Time, Approval: r.Approval, Reviewer: r.Reviewer, Caller: e.Caller}
	if n := f.byApproval[r.Approval]; n != nil {
		revocation.Answer, revocation.Does = events.Outcome(n.Decision), n.Does
	}
	f.revocations = append(f.revocations, revocation)
}

// result says how an effect stands, and whether that can still change.
func (n *entry) result(over bool) (_ Result, open bool) {
	switch {
	case n.ended != nil:
		return ResultOf(*n.ended), false
	case n.started && !n.write && n.Change:
		return Result{Outcome: Done, Reason: "the input was given, and no write went out under this approval"}, !over && !n.settled
	case n.started && !n.write:
		return Result{Outcome: Done}, false
	case n.started && n.old:
		return Result{Outcome: Sent, Reason: "this older log does not have the site's answer"}, false
	case n.started && over:
		return Result{Outcome: Unknown, Reason: "the session ended before the site answered"}, false
	case n.started:
		return Result{Outcome: Unknown, Reason: "it has gone out, and the site has not answered yet"}, true
	case n.refusal != "":
		return Result{Outcome: NotSent, Reason: n.refusal}, false
	case over:
		return Result{Outcome: NotSent, Reason: "the session ended first"}, false
	case n.Decision == Pending:
		return Result{Outcome: Waiting, Reason: "nobody has answered yet"}, true
	}
	return Result{Outcome: Waiting, Reason: "the browser has not taken it up yet"}, true
}

// Records returns those that keep accepts, in the order of their decisions. A write that was held quietly has none until a person is asked.
func (f *Fold) Records(keep func(Record) bool) (records []Record) {
	for _, n := range f.all {
		if n.deferred || n.replaced {
			continue
		}
		r := n.Record
		r.Result, r.Open = n.result(n.session.over || f.Running != nil && !f.Running(n.Session))
		if keep(r) {
			records = append(records, r)
		}
	}
	return records
}

// Of returns what became of the step that an approval was asked for, and apart from that the repeats that its answer has decided.
func (f *Fold) Of(approval string) (step, repeats []Record) {
	for _, r := range f.Records(func(r Record) bool { return r.Approval == approval || r.Input == approval }) {
		if r.Input != approval && (r.Basis == ByGrant || r.Basis == ByRemembered) {
			repeats = append(repeats, r)
		} else {
			step = append(step, r)
		}
	}
	return step, repeats
}

// Revocations returns those that the log has, oldest first.
func (f *Fold) Revocations() []Revocation { return slices.Clone(f.revocations) }
