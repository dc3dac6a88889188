package console

import (
	"context"
	"strings"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
)

const (
	maxSteps = 6
	// lookAround is how many events, of all sessions, are searched on each side of a request for its steps and its picture.
	lookAround = 20_000
)

// record is what the log says of one approval.
type record struct {
	approval.Approval
	Steps []step // oldest first
	Image string // the blob of its masked picture, if one was kept
}

// step is an earlier action or page load of the same session.
type step struct {
	Action string
	Note   string
}

// readRecord returns nil if the log has no such approval.
func readRecord(ctx context.Context, conn *bus.Conn, id string) (*record, error) {
	if !events.ValidID(id) {
		return nil, nil
	}
	request, found, err := archive.Find(ctx, conn, events.Event{Kind: events.KindApprovalRequested, Scope: events.Scope{Session: "*", Approval: id}}.Subject())
	if err != nil || !found {
		return nil, err
	}
	ledger := approval.NewLedger()
	err = archive.ScanEvents(ctx, conn, review.Select(request.Session, id, request.Seq-1), func(e events.Event) { _, _ = ledger.Apply(e) })
	if err != nil || len(ledger.All) == 0 {
		return nil, err
	}
	rec := &record{}
	selection := bus.Select(request.Session, request.Seq-min(request.Seq, lookAround), events.KindPolicyDecided, events.KindCallAccepted, events.KindPageChanged)
	scan, stop := context.WithCancel(ctx)
	defer stop()
	err = archive.Scan(scan, conn, selection, func(r bus.Record) error {
		switch {
		case r.Seq > request.Seq+lookAround:
			stop()
		case r.Fault != nil:
		case r.Kind == events.KindCallAccepted:
			_, _ = ledger.Apply(r.Event)
		default:
			rec.note(r.Event, request)
		}
		return nil
	})
	if err != nil && (scan.Err() == nil || ctx.Err() != nil) {
		return nil, err
	}
	rec.Approval = *ledger.All[0]
	return rec, nil
}

func (rec *record) note(e, request events.Event) {
	if p, err := events.Decode[events.PageChanged](e); e.Kind == events.KindPageChanged && err == nil {
		if p.Moment == "held" && e.Call == request.Call && e.Seq > request.Seq && rec.Image == "" {
			rec.Image = p.Image
		}
		return
	}
	d, err := events.Decode[events.PolicyDecided](e)
	if err != nil || e.Seq > request.Seq || e.Effect == request.Effect {
		return
	}
	s := step{Action: plain.Action(d.Effect)}
	if r := d.Effect.Request; r != nil && r.TopLevel {
		s.Action = strings.Replace(s.Action, "GET ", "open ", 1)
	} else if r != nil && d.Action == events.Allow {
		return
	}
	switch {
	case d.Action == events.Block:
		s.Note = "blocked"
	case d.Action == events.Mock:
		s.Note = "mocked"
	case d.Effect.Driver != "":
		s.Note = "by " + d.Effect.Driver
	case d.Action == events.RequireApproval:
		s.Note = "needed approval"
	}
	rec.Steps = append(rec.Steps[max(0, len(rec.Steps)+1-maxSteps):], s)
}
