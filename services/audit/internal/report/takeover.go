package report

import (
	"cmp"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Takeover is a time when a person drove the session, or was asked to.
type Takeover struct {
	Seq       uint64
	From, To  time.Time // To is zero while it lasts
	Driver    string    // "" if nobody came
	Inputs    int
	Asked     string // the agent's reason
	End, Note string
}

// takeover follows a takeover's events.
func (r *Report) takeover(e events.Event, row *Row) {
	if r.current == nil {
		r.current = &Takeover{Seq: e.Seq, From: e.Time}
		r.Takeovers = append(r.Takeovers, r.current)
	}
	row.Tone = "hold"
	switch t := r.current; e.Kind {
	case events.KindTakeoverRequested:
		t.Asked = row.Note
	case events.KindTakeoverStarted:
		p, _ := events.Decode[events.TakeoverStarted](e)
		t.Driver, t.From = cmp.Or(t.Driver, text(p.Driver)), e.Time
	default:
		t.To, t.End, t.Note, r.current = e.Time, row.Text, row.Note, nil
	}
}

// driver is who has the session now, or "" for its agent.
func (r *Report) driver() string { return cmp.Or(r.current, &Takeover{}).Driver }
