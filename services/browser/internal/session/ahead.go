package session

import "time"

// aheadDelay is how long a session must be idle before it captures ahead: far
// less than an agent takes to think, and enough not to hold up a script's next call.
const aheadDelay = 150 * time.Millisecond

// captureAhead is guarded by Session.mu.
type captureAhead struct {
	timer *time.Timer
	due   bool // the page has been acted on since the last one
}

// idle is told of each call that ends. s.mu is held.
func (s *Session) idle(acted bool) {
	if s.ahead.due = s.ahead.due || acted; s.ahead.due {
		s.ahead.timer.Reset(aheadDelay)
	}
}

func (s *Session) captureAhead() {
	s.mu.Lock()
	due := s.ahead.due && len(s.calls.live) == 0 && !s.closing && !s.takeover.veiled()
	s.ahead.due = s.ahead.due && !due
	s.mu.Unlock()
	if tab := s.tabs.Current(); due && tab != nil {
		s.Reader(tab).CaptureAhead(s.life)
	}
}
