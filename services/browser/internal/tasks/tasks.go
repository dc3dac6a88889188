// Package tasks starts goroutines that their owner waits for when it closes.
package tasks

import "sync"

// Group is a set of goroutines. Its zero value is open.
type Group struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

// Go starts work unless the group is closed, and reports whether it did. It does not block.
func (g *Group) Go(work func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.running.Go(work)
	}
	return !g.closed
}

// Close makes Go refuse from now on. It reports whether the group was open.
func (g *Group) Close() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	wasOpen := !g.closed
	g.closed = true
	return wasOpen
}

// Wait returns when every goroutine has. Call it after Close.
func (g *Group) Wait() { g.running.Wait() }
