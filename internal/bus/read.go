package bus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// stallTimeouts is how many times [Conn.Timeout] a bounded read waits for its next record: enough for an election and a new consumer.
const stallTimeouts = 3

// ErrStalled means that the server has stopped delivering events that it said it had.
var ErrStalled = errors.New("NATS has stopped delivering the log")

// Selection picks part of the log.
type Selection struct {
	Filters []string // subjects from events.Kind.Filter; none means everything
	After   uint64   // only events with a greater sequence
	// TrustThrough skips the signature check up to a sequence, for a reader that takes the faults from the seals.
	TrustThrough uint64
	// NoHistory says that the reader need not know when it has caught up, which in a cluster costs a request for each filter.
	NoHistory bool
}

// Select picks some kinds of event of one session, or of all for "*".
func Select(session string, after uint64, kinds ...events.Kind) Selection {
	s := Selection{After: after}
	for _, k := range kinds {
		s.Filters = append(s.Filters, k.Filter(session))
	}
	return s
}

// Handler receives an authentic event. Its context continues the event's trace.
type Handler func(ctx context.Context, e events.Event)

// Follower is a running Follow or Watch.
type Follower struct {
	cursor   *cursor
	caughtUp chan struct{}
	done     chan struct{}
}

// CaughtUp is closed once everything that was in the log at the start has been handled.
func (f *Follower) CaughtUp() <-chan struct{} { return f.caughtUp }

// AwaitCaughtUp waits for CaughtUp, for the end of ctx, or until the server has delivered nothing
// for 15 s, or 60 s in a cluster, which gives ErrStalled. Time spent in the handler does not count.
func (f *Follower) AwaitCaughtUp(ctx context.Context) error {
	cu := f.cursor
	limit, last := stallTimeouts*cu.conn.Timeout(), cu.handled.Load()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for silence := time.Duration(0); silence < limit; {
		select {
		case <-f.caughtUp:
			return context.Cause(ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick.C:
			silence += time.Second // by ticks, so that time for which the process was suspended does not count
		}
		if cu.handling.Load() || cu.handled.Load() != last {
			silence, last = 0, cu.handled.Load()
		}
	}
	if err := cu.conn.disk.Missed(); err != nil {
		return fmt.Errorf("%w: %w", ErrStalled, err)
	}
	return fmt.Errorf("%w: nothing came for %v after event %d. Check that NATS is running. If it is, its store may be damaged: "+
		"see Damage in docs/operations.md for the repair", ErrStalled, limit, max(last, cu.sel.After))
}

// Done is closed once the context has ended and the handler has returned for the last time.
func (f *Follower) Done() <-chan struct{} { return f.done }

// Follow calls handle for each selected event, one at a time and in log order,
// until ctx ends. Nothing is acknowledged: after a reconnection it goes on from
// the last event handled. Forgeries and copies are logged and skipped.
func (c *Conn) Follow(ctx context.Context, sel Selection, handle Handler) (*Follower, error) {
	return c.Watch(ctx, sel, func(r Record) {
		if c.Accept(r) {
			telemetry.ConsumerLag(ctx, c.id.Role, time.Since(r.Stored))
			handle(telemetry.Continue(ctx, r.TraceParent), r.Event)
		}
	})
}

// Watch is Follow for auditors: it also hands over the records that have a Fault.
func (c *Conn) Watch(ctx context.Context, sel Selection, handle func(Record)) (*Follower, error) {
	f := &Follower{caughtUp: make(chan struct{}), done: make(chan struct{})}
	cu := &cursor{conn: c, sel: sel, handle: handle, at: sel.After, backlog: math.MaxUint64, caughtUp: sync.OnceFunc(func() { close(f.caughtUp) })}
	f.cursor = cu
	if c.clustered && !sel.NoHistory { // a consumer's node may be behind the leader, and count too small a backlog
		var err error
		if cu.target, err = c.LastSelected(ctx, sel); err != nil {
			return nil, fmt.Errorf("read the log: %w", err)
		}
	}
	consumer, err := cu.open(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the log: %w", err)
	}
	go cu.run(ctx, consumer)
	context.AfterFunc(ctx, func() {
		cu.release() // before Done, after which a command closes its connection
		close(f.done)
	})
	return f, nil
}

// Tail calls visit for each selected record, until it fails or ctx ends, and returns why it stopped.
func (c *Conn) Tail(ctx context.Context, sel Selection, visit func(Record) error) error {
	return c.read(ctx, sel, visit, func(_ *Follower, ctx context.Context) error {
		<-ctx.Done()
		return context.Cause(ctx)
	})
}

// Scan calls visit for each selected record that is in the log now, and stops at visit's first error or with ErrStalled.
func (c *Conn) Scan(ctx context.Context, sel Selection, visit func(Record) error) error {
	head, err := c.Head(ctx)
	if err != nil {
		return err
	}
	return c.read(ctx, sel, func(r Record) error {
		if r.Seq > head {
			return nil
		}
		return visit(r)
	}, (*Follower).AwaitCaughtUp)
}

// ScanEvents is Scan for the authentic events only.
func (c *Conn) ScanEvents(ctx context.Context, sel Selection, visit func(events.Event)) error {
	return c.Scan(ctx, sel, func(r Record) error {
		if r.Fault == nil {
			visit(r.Event)
		}
		return nil
	})
}

func (c *Conn) read(ctx context.Context, sel Selection, visit func(Record) error, wait func(*Follower, context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	f, err := c.Watch(ctx, sel, func(r Record) {
		if err := visit(r); err != nil {
			cancel(err)
		}
	})
	if err != nil {
		return err
	}
	err = wait(f, ctx)
	cancel(nil)
	<-f.Done()
	return err
}

// Accept reports whether a record is authentic, and logs one that is not.
func (c *Conn) Accept(r Record) bool {
	if r.Fault != nil {
		c.log.Warn("ignoring a message in the log", "sequence", r.Seq, "subject", r.RawSubject, "reason", r.Fault)
	}
	return r.Fault == nil
}
