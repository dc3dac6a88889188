package audit

import (
	"cmp"
	"context"
	"time"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// The statuses of a Session.
const (
	Open   = "open"
	Closed = "closed"
	Lost   = "lost"
)

// Session sums up one browser session. Client and URL come from the agent and the page.
type Session struct {
	ID      string    `json:"id"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason,omitempty"` // why it closed
	Caller  string    `json:"caller,omitempty"`
	Client  string    `json:"client,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	URL     string    `json:"url,omitempty"` // of the last page loaded
	CDP     bool      `json:"cdp,omitempty"` // a debugger drove it, outside the rules

	seq uint64 // of its first event
}

// Sessions lists the sessions that a worker answered, oldest first.
func Sessions(ctx context.Context, conn *bus.Conn) ([]Session, error) {
	return sessionsOf(func(sel bus.Selection, visit func(events.Event)) error {
		return archive.ScanEvents(ctx, conn, sel, visit)
	})
}

func sessionsOf(scan func(bus.Selection, func(events.Event)) error) ([]Session, error) {
	var list []Session
	index, clients, first := map[string]int{}, map[string]string{}, map[string]uint64{}
	selection := bus.Select("*", 0, events.KindSessionRequested, events.KindSessionOpened, events.KindSessionClosed, events.KindSessionLost, events.KindPageChanged, events.KindCDPOpened)
	err := scan(selection, func(e events.Event) {
		if e.Kind == events.KindSessionRequested {
			requested, _ := events.Decode[events.SessionRequested](e)
			clients[e.Session], first[e.Session] = requested.Client, e.Seq
			return
		}
		if _, known := index[e.Session]; !known {
			index[e.Session] = len(list)
			list = append(list, Session{ID: e.Session, Status: Open, Caller: e.Caller, Client: clients[e.Session], Started: e.Time, seq: cmp.Or(first[e.Session], e.Seq)})
		}
		list[index[e.Session]].apply(e)
	})
	return list, err
}

// apply leaves a member empty if its event cannot be decoded.
func (s *Session) apply(e events.Event) {
	s.CDP = s.CDP || e.Kind == events.KindCDPOpened
	if s.Status != Open {
		return
	}
	switch e.Kind {
	case events.KindPageChanged:
		page, _ := events.Decode[events.PageChanged](e)
		s.URL = page.URL
	case events.KindSessionClosed:
		closed, _ := events.Decode[events.SessionClosed](e)
		s.Status, s.Ended, s.Reason = Closed, e.Time, string(closed.Reason)
	case events.KindSessionLost:
		s.Status, s.Ended = Lost, e.Time
	}
}
