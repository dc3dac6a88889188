package session

import (
	"sync/atomic"
	"time"
)

// aheadDelay is how long a session must be idle before it captures the page ahead of the next read:
// far less than an agent takes to think, and enough not to hold up a script's next call.
const aheadDelay = 150 * time.Millisecond

type captureAhead struct {
	timer *time.Timer
	due   atomic.Bool // the page has been acted on since the last capture
}

func (s *Session) callFinished(acted bool) {
	if acted {
		s.touchProfile()
		s.ahead.due.Store(true)
	}
	if s.ahead.due.Load() {
		s.ahead.timer.Reset(aheadDelay)
	}
}

func (s *Session) captureAhead() {
	if s.life.Err() != nil || s.runner.Running() || s.takeover.Active() {
		return
	}
	if tab := s.tabs.Current(); tab != nil && s.ahead.due.Swap(false) {
		s.tabs.Reader(tab).CaptureAhead(s.life)
	}
}

// Unused is closed once the session has had no call, held call or driver for limit. With 0 it never is.
func (s *Session) Unused(limit time.Duration) <-chan struct{} {
	if limit == 0 {
		return nil
	}
	unused := make(chan struct{})
	go func() {
		for left := limit; left > 0; {
			select {
			case <-time.After(left):
			case <-s.done:
				return
			}
			left = limit
			if !s.takeover.Active() {
				left -= s.runner.IdleFor()
			}
		}
		close(unused)
	}()
	return unused
}
