// Package directory knows the sessions that no connection owns, by caller. Every replica
// of the edge folds it from the log, which is why any of them can list and count a caller's.
package directory

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	version            = 1
	checkpointInterval = 2 * time.Second
	// lateOpen is how long after its deadline a request that nobody has answered is remembered.
	lateOpen = time.Minute
)

var subject = events.Kind("session.*").Filter("*")

// Entry is a session that is open or has been asked for.
type Entry struct {
	Session  string    `json:"session"`
	Once     string    `json:"once,omitempty"`
	Profile  string    `json:"profile,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"` // of the request; zero once it is open
}

func (e Entry) overdue(at time.Time) bool { return !e.Deadline.IsZero() && at.After(e.Deadline) }

// Directory is safe for concurrent use.
type Directory struct {
	conn *bus.Conn

	mu       sync.Mutex
	seq      uint64
	callers  map[string][]Entry // oldest first
	advanced chan struct{}
}

// Open catches up with the log, and keeps up until ctx ends. Nothing is acknowledged, and a copy of an event changes nothing.
func Open(ctx context.Context, conn *bus.Conn) (d *Directory, err error) {
	d = &Directory{conn: conn, callers: map[string][]Entry{}, advanced: make(chan struct{})}
	if d.seq, err = conn.LoadCheckpoint(ctx, version, &d.callers); err != nil {
		return nil, err
	}
	saved := d.seq
	if _, err := conn.Watch(ctx, bus.Selection{Filters: []string{subject}, After: saved}, d.fold); err != nil {
		return nil, err
	}
	go d.keepSaved(ctx, saved)
	return d, d.catchUp(ctx)
}

func (d *Directory) fold(r bus.Record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seq = r.Seq
	close(d.advanced)
	d.advanced = make(chan struct{})
	if r.Fault != nil {
		return
	}
	switch entries := d.callers[r.Caller]; r.Kind {
	case events.KindSessionRequested:
		if p, err := events.Decode[events.SessionRequested](r.Event); err == nil && p.IdleMS > 0 {
			entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Session == r.Session || e.overdue(r.Time.Add(-lateOpen)) })
			d.callers[r.Caller] = append(entries, Entry{Session: r.Session, Once: p.Once, Profile: p.Profile, Deadline: p.Deadline})
		}
	case events.KindSessionOpened:
		if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Session == r.Session }); i >= 0 {
			entries[i].Deadline = time.Time{}
		}
	case events.KindSessionClosed, events.KindSessionLost:
		d.remove(r.Caller, r.Session)
	}
}

func (d *Directory) remove(caller, session string) {
	if d.callers[caller] = slices.DeleteFunc(d.callers[caller], func(e Entry) bool { return e.Session == session }); len(d.callers[caller]) == 0 {
		delete(d.callers, caller)
	}
}

// Forget drops a session whose events the log no longer has.
func (d *Directory) Forget(caller, session string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.remove(caller, session)
}

// Of lists a caller's sessions, with whatever any replica had done by the time of the call.
func (d *Directory) Of(ctx context.Context, caller string) ([]Entry, error) {
	if err := d.catchUp(ctx); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.callers[caller]), func(e Entry) bool { return e.overdue(time.Now()) }), nil
}

func (d *Directory) catchUp(ctx context.Context) error {
	last, _, err := d.conn.Last(ctx, subject)
	for err == nil {
		d.mu.Lock()
		seq, advanced := d.seq, d.advanced
		d.mu.Unlock()
		if seq >= last.Seq {
			break
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

func (d *Directory) keepSaved(ctx context.Context, saved uint64) {
	for tick := time.Tick(checkpointInterval); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		d.mu.Lock()
		seq, callers := d.seq, maps.Clone(d.callers)
		for caller, entries := range callers {
			callers[caller] = slices.Clone(entries)
		}
		d.mu.Unlock()
		if seq != saved && d.conn.SaveCheckpoint(ctx, version, seq, callers) == nil {
			saved = seq // after a failure the next tick tries again
		}
	}
}
