package bus

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Selection picks part of the log.
type Selection struct {
	Filters []string // subjects from events.Kind.Filter; none means everything
	After   uint64   // only events with a greater sequence
	// TrustThrough skips the signature check up to a sequence, for a reader that takes the faults from the seals.
	TrustThrough uint64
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
	caughtUp chan struct{}
	done     chan struct{}
}

// CaughtUp is closed once everything that was in the log at the start has been handled.
func (f *Follower) CaughtUp() <-chan struct{} { return f.caughtUp }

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
	if c.clustered { // a consumer's node may be behind the leader, and count too small a backlog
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
	return c.read(ctx, sel, visit, (*Follower).Done)
}

// Scan calls visit for each selected record that is in the log now, and stops at visit's first error.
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
	}, (*Follower).CaughtUp)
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

func (c *Conn) read(ctx context.Context, sel Selection, visit func(Record) error, until func(*Follower) <-chan struct{}) error {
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
	select {
	case <-until(f):
	case <-ctx.Done():
	}
	err = context.Cause(ctx)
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
