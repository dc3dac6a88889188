package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/retry"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// ErrConflict means that the condition of a write did not hold, and nothing was written.
var ErrConflict = errors.New("the log already holds a conflicting event")

// ErrRefused means that an event was certainly not stored.
var ErrRefused = errors.New("the log refused")

// Publish signs an event in ctx's trace and returns it once the log has acknowledged it.
// After an error other than ErrRefused, the event may or may not have been stored.
func (c *Conn) Publish(ctx context.Context, scope events.Scope, p events.Payload) (events.Event, error) {
	return c.PublishKeyed(ctx, "", scope, p)
}

// PublishKeyed is Publish for work that may be redelivered: within two minutes,
// the log stores only the first event with a given key and acknowledges the rest.
func (c *Conn) PublishKeyed(ctx context.Context, key string, scope events.Scope, p events.Payload) (events.Event, error) {
	if key != "" {
		key = string(p.Kind()) + "." + key
	}
	return c.publish(ctx, key, scope, p)
}

// PublishEventually is Publish for an event that others would wait for without end. It waits for
// the log until ctx ends. If that was not enough it says why, and goes on trying until Close.
func (c *Conn) PublishEventually(ctx context.Context, scope events.Scope, p events.Payload) error {
	key := events.NewID()
	_, err := c.PublishKeyed(ctx, key, scope, p)
	if err != nil {
		ctx := context.WithoutCancel(ctx)
		go retry.Every(time.Second).Do(ctx, func() error { //nolint:errcheck // the caller has the first error
			_, err := c.PublishKeyed(ctx, key, scope, p)
			if c.nc.IsClosed() {
				return retry.Permanent(err)
			}
			return err
		})
	}
	return err
}

// PublishOrJoin is PublishKeyed that returns whichever event the log holds for the key, its own or an earlier one.
func (c *Conn) PublishOrJoin(ctx context.Context, key string, scope events.Scope, p events.Payload) (events.Event, error) {
	e, err := c.PublishKeyed(ctx, key, scope, p)
	if err != nil {
		return e, err
	}
	r, err := c.next(ctx, p.Kind().Filter("*"), e.Seq-1)
	if err == nil && (r.Seq != e.Seq || r.Fault != nil) {
		err = ErrConflict
	}
	return r.Event, err
}

// PublishUnless is Publish on condition that the session has no event of kind
// fence. The server tests and writes in one step; otherwise it is ErrConflict.
func (c *Conn) PublishUnless(ctx context.Context, fence events.Kind, scope events.Scope, p events.Payload) (events.Event, error) {
	return c.publish(ctx, "", scope, p, jetstream.WithExpectLastSequenceForSubject(0, fence.Filter(scope.Session)))
}

// PublishAfter is Publish on condition that the last message on the event's subject has a sequence, or that there is none for 0.
func (c *Conn) PublishAfter(ctx context.Context, last uint64, scope events.Scope, p events.Payload) (events.Event, error) {
	return c.publish(ctx, "", scope, p, jetstream.WithExpectLastSequencePerSubject(last))
}

// PublishOnce writes the only authentic event of its subject, however many
// replicas race. A loser gets the winner's event and ErrConflict.
func (c *Conn) PublishOnce(ctx context.Context, scope events.Scope, p events.Payload) (events.Event, error) {
	e, err := c.sign(ctx, scope, p)
	if err != nil {
		return e, err
	}
	// Forgeries on the subject are stepped over, or anyone could block an outcome.
	for last := uint64(0); ; {
		stored, err := c.store(ctx, "", e, p, jetstream.WithExpectLastSequencePerSubject(last))
		if !errors.Is(err, ErrConflict) {
			return stored, err
		}
		winner, err := c.next(ctx, e.Subject(), last)
		if err != nil {
			return e, err
		}
		if winner.Fault == nil && winner.ID == e.ID { // an earlier sending, whose acknowledgement was lost
			return winner.Event, nil
		} else if winner.Fault == nil {
			return winner.Event, ErrConflict
		}
		last = winner.Seq
	}
}

func (c *Conn) publish(ctx context.Context, key string, scope events.Scope, p events.Payload, conditions ...jetstream.PublishOpt) (events.Event, error) {
	e, err := c.sign(ctx, scope, p)
	if err != nil {
		return e, err
	}
	return c.store(ctx, key, e, p, conditions...)
}

func (c *Conn) sign(ctx context.Context, scope events.Scope, p events.Payload) (events.Event, error) {
	e, err := events.New(scope, p)
	if err != nil {
		return e, err
	}
	e.TraceParent = telemetry.Mark(ctx, c.id.Role, e, p)
	e.Sign(c.id.Signing)
	return e, nil
}

// store writes e, the signed form of p.
func (c *Conn) store(ctx context.Context, key string, e events.Event, p events.Payload, conditions ...jetstream.PublishOpt) (events.Event, error) {
	ack, err := c.Put(ctx, key, &nats.Msg{Subject: e.Subject(), Header: e.Header(), Data: e.Data}, conditions...)
	switch {
	case errors.Is(err, ErrConflict):
		return e, err
	case errors.Is(err, ErrRefused):
		return e, fmt.Errorf("%w %s: %w", ErrRefused, e.Kind, err)
	case err != nil:
		return e, fmt.Errorf("the log did not confirm %s: %w", e.Kind, err)
	}
	e.Seq = ack.Sequence
	if !ack.Duplicate || key == "" {
		telemetry.Count(ctx, p)
	}
	return e, nil
}
