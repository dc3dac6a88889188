package bus

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// requestTimeout is the patience with a server that stands alone.
	requestTimeout = 5 * time.Second
	// failoverTimeout is the patience with a cluster, where an election takes 4 to 9 s and a split vote needs a second one.
	failoverTimeout = 20 * time.Second
	// firstAttempt is short because a cluster says nothing about a request that went to a dead node.
	firstAttempt = time.Second

	firstPause, longestPause = 2 * time.Millisecond, 250 * time.Millisecond
)

var errLeaderless = errors.New("the stream has no leader")

// passing are the server's refusals that say only "not now".
var passing = []jetstream.ErrorCode{
	10008, // the cluster has no leader
	10118, // the stream is offline
	10158, // a write with the same id is still being replicated
	jetstream.JSErrCodeStreamWrongLastSequenceConstant, // so is one that bears on the condition, which may yet hold
}

// Patience is how long a read or write may take before the log counts as unavailable.
// Whoever waits for another service's event should wait as long.
func (c *Conn) Patience() time.Duration {
	if c.clustered {
		return failoverTimeout
	}
	return requestTimeout
}

// retry makes an exchange that is harmless to repeat, through a reconnection or a change of leader.
func retry[T any](ctx context.Context, c *Conn, exchange func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Patience())
	defer cancel()
	limit := requestTimeout
	if c.clustered {
		limit = firstAttempt
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		attempt, stop := context.WithTimeout(ctx, limit)
		result, err := exchange(attempt)
		stop()
		if !transient(err) {
			return result, err
		}
		if errors.Is(err, context.DeadlineExceeded) {
			limit += firstAttempt / 2 // the server may be only slow
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return result, err
		}
	}
}

func transient(err error) bool {
	if api, answered := errors.AsType[*jetstream.APIError](err); answered {
		return slices.Contains(passing, api.ErrorCode)
	}
	return undelivered(err) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) ||
		errors.Is(err, nats.ErrDisconnected) || errors.Is(err, errLeaderless)
}

// undelivered reports whether a request certainly reached no stream.
func undelivered(err error) bool {
	return errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrReconnectBufExceeded)
}
