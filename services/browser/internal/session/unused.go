package session

import (
	"time"

	"github.com/dragonhead/dragon-head/internal/toolspec"
)

// uses reports whether a call shows that somebody wants the session. The page's own requests do not, nor does a listing of all sessions.
func (c *Call) uses() bool { return c.driver != "" || !c.silent && c.tool != toolspec.Session }

// Unused is closed once the session has had no call, held call or driver for limit. With 0 it never is.
func (s *Session) Unused(limit time.Duration) <-chan struct{} {
	if limit == 0 {
		return nil
	}
	unused := make(chan struct{})
	go func() {
		for left := limit; left > 0; left = limit - s.unusedFor() {
			select {
			case <-time.After(left):
			case <-s.done:
				return
			}
		}
		close(unused)
	}()
	return unused
}

func (s *Session) unusedFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	busy := s.takeover.veiled()
	for _, c := range s.calls.live {
		busy = busy || c.uses()
	}
	if busy {
		return 0
	}
	return time.Since(s.calls.used)
}
