// Package liveness works out which open sessions have lost their worker. It does no I/O and reads no clock.
package liveness

import "github.com/dragonhead/dragon-head/pkg/events"

// Version is the format of a saved State.
const Version = 1

// Kinds are the events that a State is built from.
var Kinds = []events.Kind{events.KindSessionOpened, events.KindSessionClosed, events.KindSessionLost}

// Session is an open session.
type Session struct {
	Worker string       `json:"worker"`
	Scope  events.Scope `json:"scope"` // of the event that would declare it lost
	Trace  string       `json:"trace"`
}

// State is the open sessions, and for how long each one's worker has been silent.
type State struct {
	Open map[string]Session `json:"open"`

	silence map[string]int // ticks, by worker; never saved, so a restart listens afresh
}

// NewState returns the state of an empty log.
func NewState() *State { return &State{Open: map[string]Session{}, silence: map[string]int{}} }

// Apply takes the next authentic event.
func (s *State) Apply(e events.Event) error {
	if e.Kind != events.KindSessionOpened {
		delete(s.Open, e.Session)
		return nil
	}
	opened, err := events.Decode[events.SessionOpened](e)
	if err == nil {
		scope := events.Scope{Session: e.Session, Caller: e.Caller, Cause: e.ID}
		s.Open[e.Session] = Session{Worker: opened.Worker, Scope: scope, Trace: e.TraceParent}
	}
	return err
}

// Heard notes a worker's heartbeat.
func (s *State) Heard(worker string) { delete(s.silence, worker) }

// Reset forgets the missed heartbeats, for when none could have reached us.
func (s *State) Reset() { clear(s.silence) }

// Tick counts one interval of listening, and returns the sessions whose worker has been silent for limit whole intervals.
func (s *State) Tick(limit int) []Session {
	var lost []Session
	silence := map[string]int{}
	for _, session := range s.Open {
		silence[session.Worker] = s.silence[session.Worker] + 1
		if silence[session.Worker] > limit {
			lost = append(lost, session)
		}
	}
	s.silence = silence
	return lost
}
