package notify

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/post"
	"github.com/dragonhead/dragon-head/internal/replay"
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
	rivalInterval = time.Second      // between checks that another sender is alive
	rivalTimeout  = 5 * time.Second
	grace         = 3 * time.Second // for the last messages at shutdown
	shortWait     = 25 * time.Millisecond
	aliveCommand  = "notifier." // and a sender's id
)

// What a Channel's Send may wrap. After any other error the message is sent again.
var (
	ErrRefused = errors.New("refused for good")                // this message
	ErrGone    = errors.New("the receiver wants no more sent") // every message
)

// Channel is one way to reach people.
type Channel struct {
	Name  string
	Pace  *rate.Limiter
	Votes bool // it is told of each vote
	Late  bool // it is told of an outcome even if it never got the request
	// Send delivers a message. It is given the ref that it returned for the same request before, if any.
	Send func(ctx context.Context, message notice.Notice, ref string) (string, error)
}

type notifier struct {
	Channel
	bus   *bus.Conn
	log   *slog.Logger
	start uint64 // the log's head when this run began

	reader *replay.Reader // guards what follows
	board  *board
	paused time.Time // by the channel's Retry-After
}

// Run serves a channel until ctx ends, and for a moment longer if it has messages to finish.
func Run(ctx context.Context, conn *bus.Conn, channel Channel, log *slog.Logger) (err error) {
	n := &notifier{Channel: channel, bus: conn, log: log.With("channel", channel.Name), board: newBoard(channel.Name, events.NewID())}
	if n.start, err = conn.Head(ctx); err != nil {
		return err
	}
	var working sync.WaitGroup
	defer working.Wait()
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	if err := rpc.Serve(work, conn, aliveCommand+n.board.self, func(context.Context, bool) (bool, error) { return true, nil }); err != nil {
		return err
	}
	if n.reader, err = replay.Start(ctx, conn, replay.Config{Kinds: kinds, Apply: n.board.apply}); err != nil {
		return err
	}
	defer n.reader.Stop()
	working.Go(func() {
		defer stop()
		n.work(work)
	})
	<-ctx.Done()
	n.finish(work)
	return nil
}

// finish waits for the outcomes of sessions that closed at shutdown, so that no message is left asking.
func (n *notifier) finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	for n.reader.CatchUp(ctx) == nil && n.busy() {
		time.Sleep(shortWait)
	}
}

func (n *notifier) busy() bool {
	n.reader.Lock()
	defer n.reader.Unlock()
	for _, it := range n.board.items {
		if it.told.Sender == n.board.self && it.pauses == nil && (it.unsaved || it.sessionEnded && it.Pending() || n.outOfDate(it, time.Now())) {
			return true
		}
	}
	return false
}

// outOfDate reports whether the channel has yet to hear of an item's present state.
func (n *notifier) outOfDate(it *item, now time.Time) bool {
	switch {
	case it.ID == "" || it.stale(now): // nobody was asked, or it is too long ago
		return false
	case it.Pending():
		return now.Before(it.Expires) && (it.told.Status == "" || n.Votes && it.told.Votes < len(it.Votes))
	case it.told.Status == "":
		// A channel that has just been turned on is not sent the past.
		return n.Late && (it.told.Sender != "" || it.Seq > n.start)
	}
	return it.told.Status != it.Status
}

// work takes one step at a time, until ctx ends or the channel is gone.
func (n *notifier) work(ctx context.Context) {
	for ctx.Err() == nil {
		_, changed := n.reader.Position()
		it, step, wait := n.next(time.Now())
		if it == nil {
			select {
			case <-changed:
			case <-time.After(wait):
			case <-ctx.Done():
			}
			continue
		}
		ctx := telemetry.Continue(ctx, it.trace)
		if err := step(ctx, it); errors.Is(err, ErrGone) {
			n.log.ErrorContext(ctx, "sending nothing more until the next start", "error", err)
			return
		} else if err != nil && ctx.Err() == nil {
			n.log.WarnContext(ctx, "will try again", "request", it.scope.Approval, "in", n.backOff(it, err).Round(time.Second), "error", err)
		}
	}
}

// next picks the step that has been due for longest, or says how long there is none. Writing to the log waits for no pause.
func (n *notifier) next(now time.Time) (first *item, step func(context.Context, *item) error, wait time.Duration) {
	n.reader.Lock()
	defer n.reader.Unlock()
	wait = time.Minute
	open := now.Add(time.Duration((1 - n.Pace.TokensAt(now)) / float64(n.Pace.Limit()) * float64(time.Second)))
	if n.paused.After(open) {
		open = n.paused
	}
	for _, it := range n.board.items {
		switch {
		case !it.unsaved && !n.outOfDate(it, now):
		case it.due.After(now):
			wait = min(wait, it.due.Sub(now))
		case it.unsaved:
			return it, n.save, 0
		case it.told.Sender != n.board.self:
			return it, n.claim, 0
		case open.After(now):
			wait = min(wait, open.Sub(now))
		case first == nil || it.due.Before(first.due) || it.due.Equal(first.due) && it.Seq < first.Seq:
			first = it
		}
	}
	return first, n.send, wait
}

func (n *notifier) backOff(it *item, cause error) time.Duration {
	n.reader.Lock()
	defer n.reader.Unlock()
	if it.pauses == nil {
		schedule := retry.Schedule{First: firstRetry, Longest: outcomeRetry}
		if it.Pending() {
			schedule.Longest = pendingRetry
		}
		it.pauses = schedule.Pauses()
	}
	wait := it.pauses.NextBackOff()
	wait -= rand.N(wait / 4) //nolint:gosec // jitter
	if status, ok := errors.AsType[*post.StatusError](cause); ok && status.RetryAfter > 0 {
		n.paused, wait = time.Now().Add(status.RetryAfter), status.RetryAfter
	}
	it.due = time.Now().Add(wait)
	return wait
}

func (n *notifier) postpone(it *item, wait time.Duration) {
	n.reader.Lock()
	defer n.reader.Unlock()
	it.due = time.Now().Add(wait)
}

// claim makes this run an item's sender, unless it has one that is alive.
func (n *notifier) claim(ctx context.Context, it *item) error {
	seen, _ := n.reader.Position() // before told, so that a rival's claim up to here is in it
	n.reader.Lock()
	told := it.told
	n.reader.Unlock()
	if told.Sender == n.board.self {
		return nil
	}
	if told.Sender != "" && n.isAlive(ctx, told.Sender) {
		n.postpone(it, rivalInterval)
		return nil
	}
	last, _, err := n.bus.Last(ctx, events.Event{Kind: events.KindApprovalNotified, Scope: it.scope}.Subject())
	if err != nil {
		return err
	}
	told.Channel, told.Sender, err = n.Name, n.board.self, bus.ErrConflict
	if last.Seq <= seen {
		_, err = n.bus.PublishAfter(ctx, last.Seq, it.scope, told)
	}
	if errors.Is(err, bus.ErrConflict) { // a rival or another channel wrote first: read that, and look again
		n.postpone(it, shortWait)
		return nil
	}
	if err == nil {
		n.reader.Lock()
		defer n.reader.Unlock()
		it.told = told
	}
	return err
}

func (n *notifier) isAlive(ctx context.Context, sender string) bool {
	ctx, cancel := context.WithTimeout(ctx, rivalTimeout)
	defer cancel()
	_, err := rpc.Command[bool, bool](ctx, n.bus, aliveCommand+sender, true)
	return err == nil
}

func (n *notifier) send(ctx context.Context, it *item) error {
	n.reader.Lock()
	message, told := it.Notice, it.told
	n.reader.Unlock()
	n.Pace.Reserve()
	ref, err := n.Send(ctx, message, told.Ref)
	told.Status, told.Votes, told.Refused = message.Status, len(message.Votes), ""
	switch {
	case err == nil:
		told.Ref = ref
	case errors.Is(err, ErrRefused):
		told.Refused = err.Error()
		n.log.ErrorContext(ctx, "giving a message up", "request", message.ID, "error", err)
	default:
		return err
	}
	n.reader.Lock()
	defer n.reader.Unlock()
	it.told, it.unsaved, it.pauses = told, true, nil
	return nil
}

func (n *notifier) save(ctx context.Context, it *item) error {
	n.reader.Lock()
	told := it.told
	n.reader.Unlock()
	if _, err := n.bus.Publish(ctx, it.scope, told); err != nil {
		return err
	}
	n.reader.Lock()
	defer n.reader.Unlock()
	it.unsaved = false
	return nil
}
