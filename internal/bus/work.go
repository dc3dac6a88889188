package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// pullLife is short because a pull does not survive a reconnection, and
// because a frozen replica is given work, redeliveries included, while its pull lasts.
const pullLife = queueAckWait

// Job handles one event from a queue. The event is acknowledged when it returns
// nil, and redelivered otherwise, so a job must be harmless to run twice.
type Job func(ctx context.Context, e events.Event) error

// Work runs job on q's events, one at a time and fetched ahead, until ctx ends.
func (c *Conn) Work(ctx context.Context, q Queue, job Job) error {
	consumer, err := c.queue(ctx, q)
	if err != nil {
		return err
	}
	sub, err := consumer.Consume(func(msg jetstream.Msg) { c.run(ctx, msg, job) },
		jetstream.PullMaxMessages(128), jetstream.PullExpiry(pullLife), jetstream.PullHeartbeat(pullLife/2))
	if err != nil {
		return fmt.Errorf("work queue %s: %w", q.name, err)
	}
	closed := sub.Closed()
	defer context.AfterFunc(ctx, sub.Stop)()
	<-closed
	if ctx.Err() == nil {
		return fmt.Errorf("queue %s is gone: run `dragon-head setup stream`", q.name)
	}
	return nil
}

// WorkWhen is Work for a replica that can be full: it asks for one event each time ready returns nil.
// A job calls counted once ready takes it into account, and then goes on beside the next ones, up to atOnce in all.
// WorkWhen returns when they all have.
func (c *Conn) WorkWhen(ctx context.Context, q Queue, atOnce int, ready func(context.Context) error, job func(ctx context.Context, e events.Event, counted func()) error) error {
	consumer, err := c.queue(ctx, q)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	places := make(chan struct{}, atOnce)
	for places <- struct{}{}; ready(ctx) == nil && ctx.Err() == nil; {
		pull, cancel := context.WithTimeout(ctx, pullLife)
		msg, err := consumer.Next(jetstream.FetchContext(pull))
		switch {
		case err == nil:
			uncounted, counted := context.WithCancel(context.Background())
			running.Go(func() {
				defer func() { <-places }()
				defer counted()
				defer keepFromOthers(msg)()
				c.run(ctx, msg, func(ctx context.Context, e events.Event) error { return job(ctx, e, counted) })
			})
			<-uncounted.Done()
			places <- struct{}{} // for the next job
		case !errors.Is(err, nats.ErrTimeout):
			<-pull.Done() // back off
		}
		cancel()
	}
	return nil
}

// keepFromOthers puts off a redelivery until done is called, or this process stops running.
func keepFromOthers(msg jetstream.Msg) (done func()) {
	finished := make(chan struct{})
	go func() {
		for tick := time.Tick(queueAckWait / 4); ; {
			select {
			case <-tick:
				_ = msg.InProgress() // at worst the job runs twice
			case <-finished:
				return
			}
		}
	}()
	return func() { close(finished) }
}

func (c *Conn) queue(ctx context.Context, q Queue) (jetstream.Consumer, error) {
	consumer, err := request(ctx, c, func(ctx context.Context) (jetstream.Consumer, error) { return c.js.Consumer(ctx, LogStream, q.name) })
	if err != nil {
		return nil, fmt.Errorf("open queue %s: %w; `dragon-head setup stream` creates it", q.name, err)
	}
	return consumer, nil
}

func (c *Conn) run(ctx context.Context, msg jetstream.Msg, job Job) {
	r, _ := c.delivered(msg, 0)
	if c.disk.Stored(r.Seq) != nil {
		return // it comes again if it is still in the log
	}
	if c.Accept(r) {
		telemetry.ConsumerLag(ctx, c.id.Role, time.Since(r.Stored))
		if err := job(telemetry.Continue(ctx, r.TraceParent), r.Event); err != nil {
			if ctx.Err() == nil {
				c.log.Warn("event will be redelivered", "kind", r.Kind, "sequence", r.Seq, "error", err)
			}
			return
		}
	}
	_ = msg.Ack() // a lost acknowledgement only means a redelivery
}
