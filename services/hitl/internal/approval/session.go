package approval

import (
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// DriveLimit is how long one takeover may last.
const DriveLimit = 30 * time.Minute

// Session is a browser session that has not ended.
type Session struct {
	Scope     events.Scope            `json:"scope"`
	Request   events.SessionRequested `json:"request"`
	Since     time.Time               `json:"since"`
	Key       string                  `json:"key,omitempty"` // its worker's; "" until it is open
	URL       string                  `json:"url,omitempty"` // the latest that it loaded
	Documents map[int]string          `json:"documents"`     // by tab

	Asked *events.TakeoverRequested `json:"wish,omitempty"`
	Drive *events.TakeoverStarted   `json:"drive,omitempty"`
	Turn  int                       `json:"turn,omitempty"` // how many takeovers, and requests for one, have ended
}

// maxTabs bounds the tabs remembered of one session. Closed ones are not announced.
const maxTabs = 100

func (s *State) sessionEvent(e events.Event) error {
	at := s.Sessions[e.Session]
	if e.Kind == events.KindSessionRequested && at == nil && !s.isOver(sessionKey(e.Session)) {
		return with(e, func(e events.Event, r events.SessionRequested) {
			s.Sessions[e.Session] = &Session{Scope: events.Scope{Session: e.Session, Caller: e.Caller}, Request: r, Since: e.Time, Documents: map[int]string{}}
		})
	}
	if at == nil {
		return nil
	}
	switch e.Kind {
	case events.KindSessionOpened:
		return with(e, func(_ events.Event, o events.SessionOpened) { at.Key = o.Key })
	case events.KindPageChanged:
		return with(e, s.loaded)
	case events.KindTakeoverRequested:
		return with(e, func(_ events.Event, r events.TakeoverRequested) { at.Asked = &r })
	case events.KindTakeoverStarted:
		if at.Drive == nil {
			return with(e, func(_ events.Event, d events.TakeoverStarted) { at.Drive = &d })
		}
	case events.KindTakeoverEnded:
		at.Asked, at.Drive, at.Turn = nil, nil, at.Turn+1
	}
	return nil
}

// loaded drops the grants of a document that its tab no longer shows.
func (s *State) loaded(e events.Event, p events.PageChanged) {
	at := s.Sessions[e.Session]
	if p.Image != "" {
		return
	}
	if old := at.Documents[p.Tab]; old != "" && old != p.Document && len(s.Grants[e.Session]) > 0 {
		s.Grants[e.Session] = slices.DeleteFunc(s.Grants[e.Session], func(g Grant) bool { return g.Document == old })
	}
	if len(s.Grants[e.Session]) > 0 {
		s.Grants[e.Session] = slices.DeleteFunc(s.Grants[e.Session], func(g Grant) bool { return g.Document == p.Document && g.Visit != 0 && g.Visit < p.Visit })
	}
	if len(at.Documents) >= maxTabs {
		clear(at.Documents)
	}
	at.URL, at.Documents[p.Tab] = p.URL, p.Document
}

// Driver is who has taken the session over, or "". A nil session has none.
func (at *Session) Driver() string {
	if at == nil || at.Drive == nil {
		return ""
	}
	return at.Drive.Driver
}

// Phase differs before, during and after each takeover.
func (at *Session) Phase() string { return fmt.Sprintf("%d.%t", at.Turn, at.Drive != nil) }

// Step is the start or the end of the session's present takeover. Replicas give it the same key, so the log takes one.
func (at *Session) Step(p events.Payload) Step {
	return Step{Scope: at.Scope, Key: fmt.Sprintf("%s.%d", at.Scope.Session, at.Turn), Payload: p}
}

func (at *Session) overdue(now time.Time) bool {
	if at.Drive != nil {
		return !now.Before(at.Drive.Expires)
	}
	return at.Asked != nil && !now.Before(at.Asked.Expires)
}
