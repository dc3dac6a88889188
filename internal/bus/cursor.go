package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/retry"
)

// A cursor does the job of nats.go's ordered consumer, which waits 10 s and
// more each time that a cluster places its replacement on a dead node.

const (
	// cursorHeartbeat is half of the silence after which a consumer is replaced.
	cursorHeartbeat = 2 * time.Second
	// cursorLinger is how long the server keeps a consumer that its reader could not give back.
	cursorLinger = 30 * time.Second
	reopenPause  = 250 * time.Millisecond
)

// cursor is a reader's place in the log. It outlasts the consumers that deliver to it, each of which lives on one node.
type cursor struct {
	conn   *Conn
	sel    Selection
	handle func(Record)
	// caughtUp is called once the first consumer's backlog has been handled, and the log through target.
	caughtUp func()
	target   uint64

	mu       sync.Mutex // held while a record is handled
	consumer string     // the name of the one in use, if any
	at       uint64
	backlog  uint64
	seen     recentIDs

	// These two are read without mu, which is also held while a consumer is made.
	handling atomic.Bool
	handled  atomic.Uint64 // the sequence of the last record handled
}

// LastSelected asks the stream's leader for the sequence of the last selected message. It is at most sel.After if none is later.
func (c *Conn) LastSelected(ctx context.Context, sel Selection) (last uint64, err error) {
	log, err := c.stream(ctx, LogStream)
	if err != nil {
		return 0, err
	}
	if state := log.CachedInfo().State; state.Msgs == 0 || state.LastSeq <= sel.After {
		return 0, nil
	} else if len(sel.Filters) == 0 {
		return state.LastSeq, nil
	}
	for _, filter := range sel.Filters {
		msg, err := c.lastMessage(ctx, log, filter)
		if err != nil {
			return 0, err
		}
		last = max(last, msg.Sequence)
	}
	return last, nil
}

// open makes a consumer of what comes after the cursor.
func (cu *cursor) open(ctx context.Context) (jetstream.Consumer, error) {
	cu.mu.Lock()
	defer cu.mu.Unlock()
	cfg := jetstream.ConsumerConfig{
		FilterSubjects: cu.sel.Filters, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: cu.at + 1,
		AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: cursorLinger,
	}
	consumer, err := request(ctx, cu.conn, func(ctx context.Context) (jetstream.Consumer, error) {
		return cu.conn.js.CreateConsumer(ctx, LogStream, cfg) // under a new name, and so perhaps on another node
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = fmt.Errorf("%w: run `dragon-head setup stream`", err)
	}
	if err == nil {
		cu.consumer = consumer.CachedInfo().Name
		cu.expect(consumer.CachedInfo().NumPending)
	}
	return consumer, err
}

// release gives the consumer back, once no record is being handled. It waits for no answer, so that no reader ends later for it.
func (cu *cursor) release() {
	cu.mu.Lock()
	defer cu.mu.Unlock()
	if cu.consumer != "" {
		_ = cu.conn.nc.Publish(jetstream.DefaultAPIPrefix+"CONSUMER.DELETE."+LogStream+"."+cu.consumer, nil) // ignore the error: see cursorLinger
		cu.consumer = ""
	}
}

// expect notes how many messages the consumer has left. The caller holds cu.mu.
func (cu *cursor) expect(pending uint64) {
	cu.backlog = min(cu.backlog, pending)
	if cu.backlog == 0 && cu.at >= cu.target {
		cu.caughtUp()
	}
}

// run reads from one consumer after another, until ctx ends or the connection is closed.
func (cu *cursor) run(ctx context.Context, consumer jetstream.Consumer) {
	_ = retry.Every(reopenPause).Do(ctx, func() (err error) { // only those two things end it
		if consumer == nil {
			consumer, err = cu.open(ctx)
		}
		if err == nil {
			err = cu.consume(ctx, consumer)
			cu.release()
		}
		consumer = nil
		if ctx.Err() != nil || cu.conn.nc.IsClosed() {
			return nil
		}
		cu.conn.log.Debug("reading the log afresh", "reason", err)
		return err
	})
}

// consume returns at the first sign that a delivery may have been missed.
func (cu *cursor) consume(ctx context.Context, consumer jetstream.Consumer) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	reconnected := cu.conn.nc.StatusChanged(nats.CONNECTED)
	defer cu.conn.nc.RemoveStatusListener(reconnected)
	var deliveries uint64
	server := cu.conn.disk.Writable()
	sub, err := consumer.Consume(func(msg jetstream.Msg) {
		cu.mu.Lock()
		defer cu.mu.Unlock()
		deliveries++
		if meta, err := msg.Metadata(); err != nil || meta.Sequence.Consumer != deliveries {
			fail(errors.New("a delivery is missing"))
		} else if cu.conn.disk.Writable() != server {
			fail(errors.New("the server has been started again"))
		} else if err := cu.conn.disk.Stored(meta.Sequence.Stream); err != nil {
			fail(err)
		} else if len(cu.sel.Filters) == 0 && cu.at > 0 && meta.Sequence.Stream > cu.at+1 && ctx.Err() == nil {
			if err := cu.conn.disk.Missed(); err != nil {
				fail(err)
			}
		}
		if ctx.Err() == nil {
			cu.advance(msg)
		}
	}, jetstream.PullHeartbeat(cursorHeartbeat), jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { fail(err) }))
	if err != nil {
		return err
	}
	defer sub.Stop()
	select {
	case <-reconnected:
		return errors.New("the connection was lost")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (cu *cursor) advance(msg jetstream.Msg) {
	r, pending := cu.conn.delivered(msg, cu.sel.TrustThrough)
	if r.Seq <= cu.at {
		return
	}
	cu.at = r.Seq
	if r.Seq > cu.sel.TrustThrough {
		cu.seen.check(&r)
	}
	cu.handling.Store(true)
	cu.handle(r)
	cu.handled.Store(r.Seq)
	cu.handling.Store(false)
	cu.backlog -= min(cu.backlog, 1)
	cu.expect(pending)
}
