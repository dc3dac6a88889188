package bus

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// stream is read at its leader, so it shows every write that has been acknowledged.
type stream struct {
	jetstream.Stream
	conn *Conn
}

func (c *Conn) stream(ctx context.Context, name string) (stream, error) {
	found, err := request(ctx, c, func(ctx context.Context) (jetstream.Stream, error) {
		found, err := c.js.Stream(ctx, name)
		if err == nil && c.clustered && (found.CachedInfo().Cluster == nil || found.CachedInfo().Cluster.Leader == "") {
			err = errLeaderless // any replica answers then, however far behind it is
		}
		return found, err
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream{}, fmt.Errorf("stream %s does not exist: run `dragon-head setup stream`", name)
	}
	if err == nil {
		err = checkFormat(found)
	}
	if err != nil {
		return stream{}, fmt.Errorf("open stream %s: %w", name, err)
	}
	return stream{found, c}, nil
}

func (s stream) GetMsg(ctx context.Context, seq uint64, opts ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	return request(ctx, s.conn, func(ctx context.Context) (*jetstream.RawStreamMsg, error) { return s.Stream.GetMsg(ctx, seq, opts...) })
}

func (s stream) GetLastMsgForSubject(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return request(ctx, s.conn, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.Stream.GetLastMsgForSubject(ctx, subject)
	})
}

// put stores a message once, however often it has to be sent. With no key, it is unlike any other.
// The error is ErrConflict, wraps ErrRefused, or leaves it unknown whether the message was stored.
func (c *Conn) put(ctx context.Context, key string, msg *nats.Msg, conditions ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	if key == "" {
		key = events.NewID()
	}
	opts := append([]jetstream.PublishOpt{jetstream.WithMsgID(key), jetstream.WithRetryAttempts(0)}, conditions...)
	unknown := false
	ack, err := request(ctx, c, func(ctx context.Context) (*jetstream.PubAck, error) {
		ack, err := c.js.PublishMsg(ctx, msg, opts...)
		_, answered := errors.AsType[*jetstream.APIError](err)
		unknown = unknown || !answered && !undelivered(err) && !errors.Is(err, nats.ErrMaxPayload)
		return ack, err
	})
	api, answered := errors.AsType[*jetstream.APIError](err)
	switch {
	case answered && api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence:
		return nil, ErrConflict
	case err != nil && !unknown:
		return nil, refusal{err}
	}
	return ack, err
}

// refusal is ErrRefused, in the words of its cause.
type refusal struct{ cause error }

func (r refusal) Error() string   { return r.cause.Error() }
func (r refusal) Unwrap() []error { return []error{ErrRefused, r.cause} }
