package notify

import (
	"maps"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
)

// horizon is how long after its end a request may still be told of.
const horizon = 24 * time.Hour

var kinds = []events.Kind{
	events.KindApprovalRequested, events.KindApprovalVoted, events.KindApprovalResolved, events.KindApprovalNotified,
	events.KindTakeoverRequested, events.KindTakeoverStarted, events.KindTakeoverEnded, events.KindSessionClosed, events.KindSessionLost,
}

// item is one request, and what the channel knows of it.
type item struct {
	notice.Notice
	scope        events.Scope
	trace        string
	ledger       *approval.Ledger // of this approval alone, so that it can be forgotten
	sessionEnded bool             // so an outcome is on its way

	told    events.ApprovalNotified
	unsaved bool            // told is ahead of the log
	pauses  backoff.BackOff // nil unless the last attempt failed
	due     time.Time
}

// board is the recent requests, rebuilt from the log, for one channel.
type board struct {
	channel, self string

	swept     time.Time
	items     map[string]*item // by id
	takeovers map[string]*item // those that wait, by session
}

func newBoard(channel, self string) *board {
	return &board{channel: channel, self: self, items: map[string]*item{}, takeovers: map[string]*item{}}
}

// apply skips an event that cannot be decoded, which the audit shows.
func (b *board) apply(e events.Event) error {
	b.sweep(e.Time)
	switch e.Kind {
	case events.KindApprovalNotified:
		b.notified(e)
	case events.KindTakeoverRequested:
		b.wanted(e)
	case events.KindTakeoverStarted:
		if p, err := events.Decode[events.TakeoverStarted](e); err == nil {
			b.endTakeover(e, notice.Taken, p.Driver, "")
		}
	case events.KindTakeoverEnded:
		if p, err := events.Decode[events.TakeoverEnded](e); err == nil {
			b.endTakeover(e, string(p.Outcome), p.Reviewer, p.Note)
		}
	case events.KindSessionClosed, events.KindSessionLost:
		b.endTakeover(e, string(events.Withdrawn), "", "")
		for _, it := range b.items {
			it.sessionEnded = it.sessionEnded || it.Session == e.Session
		}
	default:
		b.approval(e)
	}
	return nil
}

func (b *board) approval(e events.Event) {
	it := b.items[e.Approval]
	if it == nil {
		it = &item{ledger: approval.NewLedger(), scope: e.Next(), trace: e.TraceParent, Notice: notice.Notice{Changed: e.Time}}
		b.items[e.Approval] = it
	}
	if it.ledger == nil {
		return
	}
	if changed, _ := it.ledger.Apply(e); len(changed) > 0 {
		it.Approval = *changed[0]
		it.touch(e)
	}
}

func (b *board) wanted(e events.Event) {
	p, err := events.Decode[events.TakeoverRequested](e)
	if err != nil {
		return
	}
	b.endTakeover(e, string(events.Expired), "", "")
	it := &item{scope: e.Next(), trace: e.TraceParent}
	it.ID, it.Status, it.Session, it.Caller, it.Requested, it.Seq = e.ID, approval.Pending, e.Session, e.Caller, e.Time, e.Seq
	it.Takeover, it.Expires, it.scope.Approval = &p, p.Expires, e.ID
	it.touch(e)
	b.items[e.ID], b.takeovers[e.Session] = it, it
}

func (b *board) endTakeover(e events.Event, status, reviewer, note string) {
	if it := b.takeovers[e.Session]; it != nil {
		it.Status, it.Reviewer, it.Note, it.Resolved = status, reviewer, note, e.Time
		it.touch(e)
		delete(b.takeovers, e.Session)
	}
}

func (b *board) notified(e events.Event) {
	p, err := events.Decode[events.ApprovalNotified](e)
	it := b.items[e.Approval]
	switch {
	case err != nil || it == nil || p.Channel != b.channel:
	case p.Sender == b.self:
		it.told.Sender = b.self // the rest may have moved on
	default:
		it.told, it.unsaved = p, false
	}
}

func (it *item) touch(e events.Event) { it.Changed, it.pauses, it.due = e.Time, nil, time.Time{} }

func (it *item) stale(now time.Time) bool {
	return now.Sub(it.Changed) > horizon && (!it.Pending() || now.Sub(it.Expires) > horizon)
}

func (b *board) sweep(now time.Time) {
	if now.Sub(b.swept) > time.Hour {
		b.swept = now
		stale := func(_ string, it *item) bool { return it.stale(now) }
		maps.DeleteFunc(b.items, stale)
		maps.DeleteFunc(b.takeovers, stale)
	}
}
