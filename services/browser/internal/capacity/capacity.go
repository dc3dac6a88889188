// Package capacity tells a browser worker when to take a request for a session. Heartbeats report
// free capacity. If all workers are full, one of them takes the request to reject it.
package capacity

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

// heartbeatTTL is how long a peer's report of free capacity is trusted.
const heartbeatTTL = 3 * live.HeartbeatInterval

// Tracker counts one worker's sessions, and remembers which other workers have room.
type Tracker struct {
	worker  string
	limit   int
	changed wake.Signal

	mu       sync.Mutex
	sessions map[string]bool
	shut     bool
	peers    map[string]time.Time // those with room, and when they said so
}

// New returns the tracker of a worker that takes up to limit sessions.
func New(worker string, limit int) *Tracker {
	return &Tracker{worker: worker, limit: limit, sessions: map[string]bool{}, peers: map[string]time.Time{}}
}

func (r *Tracker) change(apply func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	apply()
	r.changed.Notify()
}

// Enter adds a session, as it begins to open.
func (r *Tracker) Enter(session string) { r.change(func() { r.sessions[session] = true }) }

// Leave removes a session.
func (r *Tracker) Leave(session string) { r.change(func() { delete(r.sessions, session) }) }

// Shut has the worker say from now on that it has no room.
func (r *Tracker) Shut() { r.change(func() { r.shut = true }) }

// Has reports whether a session is here.
func (r *Tracker) Has(session string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sessions[session]
}

// Heard notes a worker's heartbeat.
func (r *Tracker) Heard(beat live.Heartbeat) {
	if beat.Worker == r.worker {
		return
	}
	r.change(func() {
		maps.DeleteFunc(r.peers, func(peer string, at time.Time) bool { return peer == beat.Worker || time.Since(at) > heartbeatTTL })
		if beat.Room {
			r.peers[beat.Worker] = time.Now()
		}
	})
}

// Free reports whether there is room here, and whether there is elsewhere.
func (r *Tracker) Free() (here, elsewhere bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, at := range r.peers {
		elsewhere = elsewhere || time.Since(at) <= heartbeatTTL
	}
	return !r.shut && len(r.sessions) < r.limit, elsewhere
}

// AwaitTurn returns once the worker should take the next request.
func (r *Tracker) AwaitTurn(ctx context.Context) error {
	return r.changed.Until(ctx, func() bool {
		here, elsewhere := r.Free()
		return here || !elsewhere
	})
}

// AwaitEmpty returns once no session is left.
func (r *Tracker) AwaitEmpty(ctx context.Context) error {
	return r.changed.Until(ctx, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.sessions) == 0
	})
}

// Beat sends heartbeats until ctx ends: one each interval, and one as soon as the worker fills up or has room again.
func (r *Tracker) Beat(ctx context.Context, send func(live.Heartbeat)) {
	for ctx.Err() == nil {
		said, _ := r.Free()
		send(live.Heartbeat{Worker: r.worker, Room: said})
		interval, cancel := context.WithTimeout(ctx, live.HeartbeatInterval)
		_ = r.changed.Until(interval, func() bool { // the interval's end is the usual reason
			here, _ := r.Free()
			return here != said
		})
		cancel()
		r.changed.Notify() // a peer's heartbeat may have expired
	}
}
