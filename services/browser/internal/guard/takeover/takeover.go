// Package takeover knows who has a session's page: the agent, or a person who drives it from the console.
package takeover

import (
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/typed"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

const (
	requestLimit = 15 * time.Minute // for somebody to take over, once the agent has asked
	// expiryGrace is how long after its expiry a takeover ends by itself. hitl ends it sooner, unless hitl is down.
	expiryGrace = 5 * time.Second
	// inputReach is how long after a driver's click or Enter the page's traffic counts as theirs.
	inputReach = 3 * time.Second
	// maxSpans bounds the takeovers that are told apart. Older ones count as one long one.
	maxSpans = 100
)

// State is who has one session's page. It is safe for concurrent use.
type State struct {
	// Typed is what drivers have typed in the session.
	Typed typed.Record

	changed *wake.Signal
	expiry  *time.Timer

	mu          sync.Mutex
	requested   bool // the agent has asked for a driver
	driver      string
	handingBack int                   // ended takeovers whose typing is not masked yet
	ended       *events.TakeoverEnded // the last, until the agent has heard of it
	spans       []span
	input       *events.Trigger // the driver's latest click or Enter
	inputAt     time.Time
}

// span is when a person had the page. It has no end while they do.
type span struct{ from, to time.Time }

// New returns the state of a session that the agent has. It calls expire if a takeover, or the request for one, outlasts its expiry.
func New(changed *wake.Signal, expire func()) *State {
	s := &State{changed: changed, expiry: time.AfterFunc(time.Hour, expire)}
	s.expiry.Stop()
	return s
}

// Close stops the expiry timer.
func (s *State) Close() { s.expiry.Stop() }

func (s *State) update(change func()) {
	defer s.changed.Notify()
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *State) active() bool { return s.driver != "" || s.handingBack > 0 }

// Status is a State at one moment.
type Status struct {
	Active    bool   // the page is not the agent's to see
	Driver    string // "" once the takeover has ended, even while it is still Active
	Requested bool
	Ended     *events.TakeoverEnded // how the last ended, if the agent has not heard
}

// Status returns the state now.
func (s *State) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Status{Active: s.active(), Driver: s.driver, Requested: s.requested, Ended: s.ended}
}

// Active reports whether the page is not the agent's to see.
func (s *State) Active() bool { return s.Status().Active }

// During reports whether a person had the page at any moment between two.
func (s *State) During(from, to time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.spans, func(sp span) bool {
		return !to.Before(sp.from) && (sp.to.IsZero() || !from.After(sp.to))
	})
}

// Request asks for a driver, by calling publish, unless one is asked for, is there or has left without the agent hearing of it.
func (s *State) Request(publish func(expires time.Time) error) error {
	expires, needed := time.Now().Add(requestLimit), false
	s.update(func() {
		needed = !s.requested && !s.active() && s.ended == nil
		if needed {
			s.requested = true
			s.expiry.Reset(requestLimit + expiryGrace)
		}
	})
	if !needed {
		return nil
	}
	err := publish(expires)
	if err != nil {
		s.update(func() { s.requested = false })
	}
	return err
}

// Start gives the page to a driver, and reports whether it did: the first one keeps it.
func (s *State) Start(started events.TakeoverStarted) (began bool) {
	s.update(func() {
		if s.driver != "" {
			return
		}
		if len(s.spans) == maxSpans {
			s.spans[1].from = s.spans[0].from
			s.spans = s.spans[1:]
		}
		if !s.active() {
			s.spans = append(s.spans, span{from: time.Now()})
		}
		s.driver, s.ended, began = started.Driver, nil, true
		s.expiry.Reset(time.Until(started.Expires) + expiryGrace)
	})
	return began
}

// End takes the page from its driver, or ends a request that nobody took up. It reports whether
// there was a driver. If so, the takeover stays Active until HandBack.
func (s *State) End(ended events.TakeoverEnded) (hadDriver bool) {
	s.update(func() {
		s.expiry.Stop()
		hadDriver = s.driver != ""
		if hadDriver {
			s.driver, s.input = "", nil
			s.handingBack++
		} else if s.requested {
			s.requested, s.ended = false, &ended
		}
	})
	return hadDriver
}

// HandBack gives the page to the agent. Call it after End, once all that was typed is masked.
func (s *State) HandBack(ended events.TakeoverEnded) {
	s.update(func() {
		s.handingBack--
		s.requested, s.ended = false, &ended
		if !s.active() {
			s.spans[len(s.spans)-1].to = time.Now()
		}
	})
}

// TakeEnded returns how the last takeover ended, to the first who asks, and otherwise nil.
func (s *State) TakeEnded() *events.TakeoverEnded {
	s.mu.Lock()
	defer s.mu.Unlock()
	ended := s.ended
	s.ended = nil
	return ended
}

// NoteInput remembers a driver's click or Enter, as the cause of the traffic that follows.
func (s *State) NoteInput(input *events.Trigger) {
	s.update(func() { s.input, s.inputAt = input, time.Now() })
}

// Attribute marks traffic of a takeover as withheld from the log, and names the driver if their input has just caused it.
func (s *State) Attribute(e *events.Effect) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.Withheld = s.active()
	if s.input == nil || time.Since(s.inputAt) >= inputReach {
		return
	}
	e.Driver = s.driver
	if !e.Is(events.EffectConnection) {
		e.Trigger = s.input
	}
}
