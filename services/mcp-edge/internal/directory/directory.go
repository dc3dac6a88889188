// Package directory knows the sessions that no connection owns, by caller. Every replica
// of the edge rebuilds it from the log, which is why any of them can list and count a caller's.
package directory

import (
	"context"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/replay"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// version 1 has no limits, and an edge that saves it may run beside this one during an upgrade.
	version            = 2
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

	Limits events.Limits `json:"limits,omitzero"`
	Used   bool          `json:"used,omitempty"`    // an effect has started in it, so the agent may have read a page
	IdleMS int64         `json:"idle_ms,omitempty"` // as in its request
	// Until is set once a limited session that was used has ended. Its limits count until then.
	Until time.Time `json:"until,omitzero"`
}

func (e Entry) overdue(at time.Time) bool {
	return !e.Deadline.IsZero() && at.After(e.Deadline) || !e.Until.IsZero() && at.After(e.Until)
}

// Uses reports whether an effect.started has let its session touch the web.
func Uses(started events.Event) bool {
	p, _ := events.Decode[events.EffectStarted](started) // one that cannot be read counts
	return !slices.Contains(p.Kinds, events.EffectWidening)
}

// Directory is safe for concurrent use.
type Directory struct {
	reader  *replay.Reader     // guards callers
	callers map[string][]Entry // oldest first
}

// Open catches up with the log, and keeps up until ctx ends. A copy of an event changes nothing.
func Open(ctx context.Context, conn *bus.Conn) (d *Directory, err error) {
	d = &Directory{callers: map[string][]Entry{}}
	d.reader, err = replay.Start(ctx, conn, replay.Config{
		Kinds: []events.Kind{"session.*", events.KindEffectStarted}, Apply: d.apply,
		Checkpoint: replay.Checkpoint{Owner: events.Edge, Version: version}, State: &d.callers, SaveEvery: checkpointInterval,
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, d.reader.Stop)
	return d, nil
}

func (d *Directory) apply(event events.Event) error {
	entries := d.callers[event.Caller]
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Session == event.Session })
	if i < 0 && event.Kind != events.KindSessionRequested {
		return nil
	}
	switch event.Kind {
	case events.KindSessionRequested:
		if p, err := events.Decode[events.SessionRequested](event); err == nil && p.IdleMS > 0 {
			entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Session == event.Session || e.overdue(event.Time.Add(-lateOpen)) })
			d.callers[event.Caller] = append(entries, Entry{Session: event.Session, Once: p.Once, Profile: p.Profile, Deadline: p.Deadline, Limits: p.Limits, IdleMS: p.IdleMS})
		}
	case events.KindSessionOpened:
		p, err := events.Decode[events.SessionOpened](event)
		if err != nil {
			return err
		}
		entries[i].Deadline, entries[i].Limits = time.Time{}, p.Limits
	case events.KindEffectStarted:
		entries[i].Used = entries[i].Used || Uses(event)
	case events.KindSessionClosed, events.KindSessionLost:
		d.end(event.Caller, entries[i], event.Time)
	}
	return nil
}

// end drops a session. If it was limited and used, it stays in place of any earlier one with its limits, for as long as a session may be idle.
func (d *Directory) end(caller string, ended Entry, at time.Time) {
	d.remove(caller, ended.Session)
	if ended.Used && limits.Any(ended.Limits) {
		ended.Until = at.Add(time.Duration(ended.IdleMS) * time.Millisecond)
		d.callers[caller] = append(slices.DeleteFunc(d.callers[caller], func(e Entry) bool { return !e.Until.IsZero() && e.Limits.Equal(ended.Limits) }), ended)
	}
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
	return slices.DeleteFunc(slices.Clone(d.callers[caller]), func(e Entry) bool { return e.overdue(time.Now()) || !e.Until.IsZero() }), nil
}

// ReadUnder lists the limits of the caller's sessions that have been used, and are open or have lately ended.
// Every call needs it, so it waits for the log only while one of the caller's limited sessions may just have been used.
func (d *Directory) ReadUnder(ctx context.Context, caller string) ([]events.Limits, error) {
	read, unused := d.limitsOf(caller)
	if !unused {
		return read, nil
	}
	err := d.reader.CatchUp(ctx)
	read, _ = d.limitsOf(caller)
	return read, err
}

func (d *Directory) limitsOf(caller string) (read []events.Limits, unused bool) {
	d.reader.Lock()
	defer d.reader.Unlock()
	for _, e := range d.callers[caller] {
		switch {
		case e.overdue(time.Now()) || !limits.Any(e.Limits):
		case e.Used:
			read = append(read, e.Limits)
		default:
			unused = true
		}
	}
	return read, unused
}
