package bus

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/retry"
)

const (
	// requestTimeout is how long to wait for a single server.
	requestTimeout = 5 * time.Second
	// failoverTimeout is how long to wait for a cluster, where an election takes 4 to 9 s and a split vote needs a second one.
	failoverTimeout = 20 * time.Second
	// firstAttempt is short because a cluster says nothing about a request that went to a dead node.
	firstAttempt = time.Second
)

var requestRetries = retry.Schedule{First: 2 * time.Millisecond, Longest: 250 * time.Millisecond}

var errLeaderless = errors.New("the stream has no leader")

// transientCodes are the server's errors that may clear up by themselves.
var transientCodes = []jetstream.ErrorCode{
	10008, // the cluster has no leader
	10118, // the stream is offline
	10158, // a write with the same id is still being replicated
	jetstream.JSErrCodeStreamWrongLastSequenceConstant, // a write that affects the condition is still being replicated
}

// Timeout is how long a read or write may take before the log counts as unavailable.
// Whoever waits for another service's event should wait as long.
func (c *Conn) Timeout() time.Duration {
	if c.clustered {
		return failoverTimeout
	}
	return requestTimeout
}

// request repeats an exchange with the server through a reconnection or a change of leader. It must be harmless to repeat.
func request[T any](ctx context.Context, c *Conn, exchange func(context.Context) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout())
	defer cancel()
	limit := requestTimeout
	if c.clustered {
		limit = firstAttempt
	}
	err = requestRetries.Do(ctx, func() (err error) {
		attempt, stop := context.WithTimeout(ctx, limit)
		defer stop()
		result, err = exchange(attempt)
		if !transient(err) {
			return retry.Permanent(err)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			limit += firstAttempt / 2 // the server may be only slow
		}
		return err
	})
	return result, err
}

func transient(err error) bool {
	if api, answered := errors.AsType[*jetstream.APIError](err); answered {
		return slices.Contains(transientCodes, api.ErrorCode)
	}
	return undelivered(err) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) ||
		errors.Is(err, nats.ErrDisconnected) || errors.Is(err, errLeaderless)
}

// undelivered reports whether a request certainly reached no stream.
func undelivered(err error) bool {
	return errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrReconnectBufExceeded)
}
