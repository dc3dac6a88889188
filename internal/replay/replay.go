// Package replay rebuilds a state from its checkpoint and the events after it, and keeps it up to date.
//
// Every replica reads every event and acknowledges none.
package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// lastSaveTimeout bounds the save that Stop makes.
const lastSaveTimeout = time.Second

// Config describes a state.
type Config struct {
	Kinds []events.Kind
	// Apply is given each authentic event of those kinds in order, with the Reader locked. Its error is logged.
	Apply func(events.Event) error

	Checkpoint Checkpoint    // the zero value means none, and the log is read from its start
	State      any           // a pointer to what the checkpoint holds
	SaveEvery  time.Duration // 0 for a reader that does not own the checkpoint
}

// Reader keeps one state up to date. Lock it to use the state.
type Reader struct {
	sync.Mutex
	seq     uint64
	changed chan struct{}

	cfg     Config
	conn    *bus.Conn
	started time.Time
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start returns once the state has every event that is in the log now, or fails with bus.ErrStalled. The
// Reader outlives ctx, so that a service can finish its work; Stop ends it.
func Start(ctx context.Context, conn *bus.Conn, cfg Config) (_ *Reader, err error) {
	var saved uint64
	if cfg.Checkpoint.Owner != "" {
		if saved, err = cfg.Checkpoint.Load(ctx, conn, cfg.State); err != nil {
			return nil, err
		}
	}
	reading, stop := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, stop)
	r := &Reader{seq: saved, changed: make(chan struct{}), cfg: cfg, conn: conn, started: time.Now(), stop: stop}
	follower, err := conn.Watch(reading, bus.Select("*", saved, cfg.Kinds...), func(record bus.Record) { r.apply(reading, record) })
	if err == nil {
		err = follower.AwaitCaughtUp(ctx)
	}
	if !detach() || err != nil {
		stop()
		if follower != nil {
			<-follower.Done() // so that Apply is not called after Start has failed
		}
		return nil, cmp.Or(err, context.Cause(ctx))
	}
	r.running.Go(func() { r.keepSaved(reading, follower, saved) })
	return r, nil
}

func (r *Reader) apply(ctx context.Context, record bus.Record) {
	r.Lock()
	defer r.Unlock()
	if r.conn.Accept(record) {
		if record.Stored.After(r.started) { // history is not lag
			telemetry.ConsumerLag(ctx, r.conn.Role(), time.Since(record.Stored))
		}
		if err := r.cfg.Apply(record.Event); err != nil {
			r.conn.Log().Warn("ignoring an event", "sequence", record.Seq, "reason", err)
		}
	}
	r.seq = record.Seq
	close(r.changed)
	r.changed = make(chan struct{})
}

// Position returns the sequence of the last message read, and a channel that is closed after the next.
func (r *Reader) Position() (seq uint64, changed <-chan struct{}) {
	r.Lock()
	defer r.Unlock()
	return r.seq, r.changed
}

// Await returns once the log has been read up to seq, which must be that of an event of the Reader's kinds.
func (r *Reader) Await(ctx context.Context, seq uint64) error {
	for at, changed := r.Position(); at < seq; at, changed = r.Position() {
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// CatchUp returns once the state has every event that is in the log now.
func (r *Reader) CatchUp(ctx context.Context) error {
	at, _ := r.Position()
	last, err := r.conn.LastSelected(ctx, bus.Select("*", at, r.cfg.Kinds...))
	if err != nil {
		return err
	}
	return r.Await(ctx, last)
}

// Stop returns once Apply has been called for the last time, and an owner has saved its checkpoint.
func (r *Reader) Stop() {
	r.stop()
	r.running.Wait()
}

// keepSaved saves the checkpoint now and then, and once more when the follower is done.
func (r *Reader) keepSaved(ctx context.Context, follower *bus.Follower, saved uint64) {
	if r.cfg.SaveEvery == 0 {
		<-follower.Done()
		return
	}
	for tick, failing := time.Tick(r.cfg.SaveEvery), false; ; {
		select {
		case <-tick:
			err := r.save(ctx, &saved)
			if err != nil && !failing && ctx.Err() == nil {
				r.conn.Log().Warn("the next start will read more of the log", "error", err)
			}
			failing = err != nil
		case <-follower.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
			defer cancel()
			_ = r.save(ctx, &saved) // the connection may be closed already
			return
		}
	}
}

// save stores the state unless it is the one at *saved, which it then updates.
func (r *Reader) save(ctx context.Context, saved *uint64) error {
	if at, _ := r.Position(); at == *saved {
		return nil
	}
	r.Lock()
	seq := r.seq
	state, err := json.Marshal(r.cfg.State)
	r.Unlock()
	if err == nil {
		err = r.cfg.Checkpoint.Save(ctx, r.conn, seq, state)
	}
	if err == nil {
		*saved = seq
	}
	return err
}
