// Package wake lets goroutines wait for shared state to change.
package wake

import (
	"context"
	"sync"
)

// Signal wakes everyone who waits on it. The zero value is ready.
type Signal struct {
	mu sync.Mutex
	ch chan struct{}
}

// Next is closed at the next Notify. Take it before looking at the state, so that no change is missed.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

// Notify says that the state has changed.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// Until returns nil once condition holds, which it tests now and after each Notify, or the cause of ctx's end.
func (s *Signal) Until(ctx context.Context, condition func() bool) error {
	for {
		changed := s.Next()
		if condition() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
