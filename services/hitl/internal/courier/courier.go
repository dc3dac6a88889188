// Package courier keeps a channel up to date with the requests in the log, through outages, restarts and rival replicas.
//
// A replica claims a request in the log before it sends, and logs what it has sent. Another
// takes the request over only when the first no longer answers on the bus. So a message is sent
// twice only if the answer to it is lost, or its sender dies before it can log that answer.
package courier

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/retry"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
)

const (
	firstRetry    = time.Second
	pendingRetry  = time.Minute      // the longest between tries, while people are needed
	outcomeRetry  = 10 * time.Minute // and afterwards
	rivalInterval = time.Second      // between checks that another sender lives
	rivalTimeout  = 5 * time.Second
	grace         = 3 * time.Second // for the last messages at shutdown
	shortWait     = 25 * time.Millisecond
	aliveCommand  = "courier."
)

// Channel is one way to reach people.
type Channel struct {
	Name  string
	Pace  *rate.Limiter
	Votes bool // it is told of each vote
	Late  bool // it is told of an outcome even if it never got the request
	// Send delivers n. It is given the ref that it returned for the same request before, if any.
	Send func(ctx context.Context, n notice.Notice, ref string) (string, error)
}

type courier struct {
	Channel
	bus   *bus.Conn
	log   *slog.Logger
	start uint64 // the log's head when this run began
	wake  chan struct{}

	mu     sync.Mutex
	board  *board
	paused time.Time // by the channel's Retry-After
}

// Run serves a channel until ctx ends, and for a moment longer if it has messages to finish.
func Run(ctx context.Context, conn *bus.Conn, channel Channel, log *slog.Logger) (err error) {
	c := &courier{Channel: channel, bus: conn, log: log.With("channel", channel.Name), wake: make(chan struct{}, 1), board: newBoard(channel.Name, events.NewID())}
	if c.start, err = conn.Head(ctx); err != nil {
		return err
	}
	var working sync.WaitGroup
	defer working.Wait()
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	if err := rpc.Serve(work, conn, aliveCommand+c.board.self, func(context.Context, bool) (bool, error) { return true, nil }); err != nil {
		return err
	}
	follower, err := conn.Watch(ctx, bus.Select("*", 0, kinds...), c.fold)
	if err != nil {
		return err
	}
	select {
	case <-follower.CaughtUp():
	case <-ctx.Done():
		return nil
	}
	working.Go(func() {
		defer stop()
		c.work(work)
	})
	<-follower.Done()
	c.linger(work)
	return nil
}

func (c *courier) fold(r bus.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.Seq <= c.board.seq {
		return
	}
	if c.board.seq = r.Seq; r.Fault == nil {
		c.board.apply(r.Event)
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// linger waits for the outcomes of sessions that closed at shutdown, so that no message is left asking.
func (c *courier) linger(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	for ctx.Err() == nil {
		c.mu.Lock()
		rest := bus.Select("*", c.board.seq, kinds...)
		c.mu.Unlock()
		err := c.bus.Scan(ctx, rest, func(r bus.Record) error {
			c.fold(r)
			return nil
		})
		if err != nil || !c.busy() {
			return
		}
		time.Sleep(shortWait)
	}
}

func (c *courier) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, it := range c.board.items {
		if it.told.Sender == c.board.self && it.pauses == nil && (it.unsaved || it.doomed && it.Pending() || c.owed(it, time.Now())) {
			return true
		}
	}
	return false
}

// owed reports whether the channel has yet to hear of an item's present state.
func (c *courier) owed(it *item, now time.Time) bool {
	switch {
	case it.ID == "" || it.stale(now): // nobody was asked, or it is too long ago
		return false
	case it.Pending():
		return now.Before(it.Expires) && (it.told.Status == "" || c.Votes && it.told.Votes < len(it.Votes))
	case it.told.Status == "":
		// A channel that has just been turned on is not sent the past.
		return c.Late && (it.told.Sender != "" || it.Seq > c.start)
	}
	return it.told.Status != it.Status
}

// work takes one step at a time, until ctx ends or the channel is gone.
func (c *courier) work(ctx context.Context) {
	for ctx.Err() == nil {
		it, step, wait := c.next(time.Now())
		if it == nil {
			select {
			case <-c.wake:
			case <-time.After(wait):
			case <-ctx.Done():
			}
			continue
		}
		ctx := telemetry.Continue(ctx, it.trace)
		if err := step(ctx, it); errors.Is(err, ErrGone) {
			c.log.ErrorContext(ctx, "sending nothing more until the next start", "error", err)
			return
		} else if err != nil && ctx.Err() == nil {
			c.log.WarnContext(ctx, "will try again", "request", it.scope.Approval, "in", c.backOff(it, err).Round(time.Second), "error", err)
		}
	}
}

// next picks the step that has been due for longest, or says how long there is none. Writing to the log waits for no pause.
func (c *courier) next(now time.Time) (first *item, step func(context.Context, *item) error, wait time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wait = time.Minute
	open := now.Add(time.Duration((1 - c.Pace.TokensAt(now)) / float64(c.Pace.Limit()) * float64(time.Second)))
	if c.paused.After(open) {
		open = c.paused
	}
	for _, it := range c.board.items {
		switch {
		case !it.unsaved && !c.owed(it, now):
		case it.due.After(now):
			wait = min(wait, it.due.Sub(now))
		case it.unsaved:
			return it, c.save, 0
		case it.told.Sender != c.board.self:
			return it, c.claim, 0
		case open.After(now):
			wait = min(wait, open.Sub(now))
		case first == nil || it.due.Before(first.due) || it.due.Equal(first.due) && it.Seq < first.Seq:
			first = it
		}
	}
	return first, c.send, wait
}

func (c *courier) backOff(it *item, cause error) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if it.pauses == nil {
		schedule := retry.Schedule{First: firstRetry, Longest: outcomeRetry}
		if it.Pending() {
			schedule.Longest = pendingRetry
		}
		it.pauses = schedule.Pauses()
	}
	wait := it.pauses.NextBackOff()
	wait -= rand.N(wait / 4) //nolint:gosec // jitter
	if status, ok := errors.AsType[*StatusError](cause); ok && status.RetryAfter > 0 {
		c.paused, wait = time.Now().Add(status.RetryAfter), status.RetryAfter
	}
	it.due = time.Now().Add(wait)
	return wait
}

func (c *courier) postpone(it *item, wait time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	it.due = time.Now().Add(wait)
}

// claim makes this run an item's sender, unless it has one that lives.
func (c *courier) claim(ctx context.Context, it *item) error {
	c.mu.Lock()
	told, seen := it.told, c.board.seq
	c.mu.Unlock()
	if told.Sender == c.board.self {
		return nil
	}
	if told.Sender != "" && c.lives(ctx, told.Sender) {
		c.postpone(it, rivalInterval)
		return nil
	}
	last, _, err := c.bus.Last(ctx, events.Event{Kind: events.KindApprovalNotified, Scope: it.scope}.Subject())
	if err != nil {
		return err
	}
	told.Channel, told.Sender, err = c.Name, c.board.self, bus.ErrConflict
	if last.Seq <= seen {
		_, err = c.bus.PublishAfter(ctx, last.Seq, it.scope, told)
	}
	if errors.Is(err, bus.ErrConflict) { // a rival or another channel wrote first: read that, and look again
		c.postpone(it, shortWait)
		return nil
	}
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		it.told = told
	}
	return err
}

func (c *courier) lives(ctx context.Context, sender string) bool {
	ctx, cancel := context.WithTimeout(ctx, rivalTimeout)
	defer cancel()
	_, err := rpc.Command[bool, bool](ctx, c.bus, aliveCommand+sender, true)
	return err == nil
}

func (c *courier) send(ctx context.Context, it *item) error {
	c.mu.Lock()
	n, told := it.Notice, it.told
	c.mu.Unlock()
	c.Pace.Reserve()
	ref, err := c.Send(ctx, n, told.Ref)
	told.Status, told.Votes, told.Refused = n.Status, len(n.Votes), ""
	switch {
	case err == nil:
		told.Ref = ref
	case errors.Is(err, ErrRefused):
		told.Refused = err.Error()
		c.log.ErrorContext(ctx, "giving a message up", "request", n.ID, "error", err)
	default:
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	it.told, it.unsaved, it.pauses = told, true, nil
	return nil
}

func (c *courier) save(ctx context.Context, it *item) error {
	c.mu.Lock()
	told := it.told
	c.mu.Unlock()
	if _, err := c.bus.Publish(ctx, it.scope, told); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	it.unsaved = false
	return nil
}
