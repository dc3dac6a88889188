// Package directory knows the sessions that no connection owns, by caller. Every replica
// of the edge rebuilds it from the log, which is why any of them can list and count a caller's.
package directory

import (
	"context"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/replay"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	version            = 1
	checkpointInterval = 2 * time.Second
	// lateOpen is how long after its deadline a request that nobody has answered is remembered.
	lateOpen = time.Minute
)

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
	reader  *replay.Reader     // guards callers
	callers map[string][]Entry // oldest first
}

// Open catches up with the log, and keeps up until ctx ends. A copy of an event changes nothing.
func Open(ctx context.Context, conn *bus.Conn) (d *Directory, err error) {
	d = &Directory{callers: map[string][]Entry{}}
	d.reader, err = replay.Start(ctx, conn, replay.Config{
		Kinds: []events.Kind{"session.*"}, Apply: d.apply,
		Checkpoint: replay.Checkpoint{Owner: events.Edge, Version: version}, State: &d.callers, SaveEvery: checkpointInterval,
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, d.reader.Stop)
	return d, nil
}

func (d *Directory) apply(event events.Event) error {
	switch entries := d.callers[event.Caller]; event.Kind {
	case events.KindSessionRequested:
		if p, err := events.Decode[events.SessionRequested](event); err == nil && p.IdleMS > 0 {
			entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Session == event.Session || e.overdue(event.Time.Add(-lateOpen)) })
			d.callers[event.Caller] = append(entries, Entry{Session: event.Session, Once: p.Once, Profile: p.Profile, Deadline: p.Deadline})
		}
	case events.KindSessionOpened:
		if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Session == event.Session }); i >= 0 {
			entries[i].Deadline = time.Time{}
		}
	case events.KindSessionClosed, events.KindSessionLost:
		d.remove(event.Caller, event.Session)
	}
	return nil
}

func (d *Directory) remove(caller, session string) {
	d.callers[caller] = slices.DeleteFunc(d.callers[caller], func(e Entry) bool { return e.Session == session })
	if len(d.callers[caller]) == 0 {
		delete(d.callers, caller)
	}
}

// Forget drops a session whose events the log no longer has.
func (d *Directory) Forget(caller, session string) {
	d.reader.Lock()
	defer d.reader.Unlock()
	d.remove(caller, session)
}

// Of lists a caller's sessions, with whatever any replica had done by the time of the call.
func (d *Directory) Of(ctx context.Context, caller string) ([]Entry, error) {
	if err := d.reader.CatchUp(ctx); err != nil {
		return nil, err
	}
	d.reader.Lock()
	defer d.reader.Unlock()
	return slices.DeleteFunc(slices.Clone(d.callers[caller]), func(e Entry) bool { return e.overdue(time.Now()) }), nil
}
