package bus

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// stream opens a stream at its leader, so it shows every write that has been acknowledged.
func (c *Conn) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	found, err := request(ctx, c, func(ctx context.Context) (jetstream.Stream, error) {
		found, err := c.js.Stream(ctx, name)
		if err == nil && c.clustered && (found.CachedInfo().Cluster == nil || found.CachedInfo().Cluster.Leader == "") {
			err = errLeaderless // any replica answers then, however far behind it is
		}
		return found, err
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, fmt.Errorf("stream %s does not exist: run `dragon-head setup stream`", name)
	}
	if err == nil {
		err = checkFormat(found)
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", name, err)
	}
	return found, nil
}

// lastMessage is LastMessage for a stream that is open.
func (c *Conn) lastMessage(ctx context.Context, s jetstream.Stream, subject string) (*jetstream.RawStreamMsg, error) {
	msg, err := request(ctx, c, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.GetLastMsgForSubject(ctx, subject)
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return &jetstream.RawStreamMsg{}, nil
	}
	return msg, err
}

// LastMessage returns the last message on a subject of a stream. If there is none, the result is empty and its Sequence is 0.
func (c *Conn) LastMessage(ctx context.Context, streamName, subject string) (*jetstream.RawStreamMsg, error) {
	// Only a stream's leader answers for a message, so the stream need not be opened again.
	opened, _ := c.opened.Load(streamName)
	s, ok := opened.(jetstream.Stream)
	if !ok {
		var err error
		if s, err = c.stream(ctx, streamName); err != nil {
			return nil, err
		}
		c.opened.Store(streamName, s)
	}
	return c.lastMessage(ctx, s, subject)
}

// Messages yields a stream's messages that match a subject filter and come after a sequence, with one request for each.
// An error is the last thing yielded.
func (c *Conn) Messages(ctx context.Context, streamName, filter string, after uint64) iter.Seq2[*jetstream.RawStreamMsg, error] {
	return func(yield func(*jetstream.RawStreamMsg, error) bool) {
		s, err := c.stream(ctx, streamName)
		if err != nil {
			yield(nil, err)
			return
		}
		for seq := after; ; {
			msg, err := request(ctx, c, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
				return s.GetMsg(ctx, seq+1, jetstream.WithGetMsgSubject(filter))
			})
			if errors.Is(err, jetstream.ErrMsgNotFound) || !yield(msg, err) || err != nil {
				return
			}
			seq = msg.Sequence
		}
	}
}

// Put stores a message once, however often it has to be sent. Messages with the same key count as one, unless the key is "".
// The error is ErrConflict, wraps ErrRefused, or leaves it unknown whether the message was stored.
func (c *Conn) Put(ctx context.Context, key string, msg *nats.Msg, conditions ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	writable := c.disk.Writable()
	if writable.Err() != nil {
		return nil, refusal{context.Cause(writable)}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(writable, cancel)()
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
	case err != nil && writable.Err() != nil:
		return nil, context.Cause(writable)
	case err != nil && !unknown:
		return nil, refusal{err}
	case err == nil && ack.Stream == LogStream:
		return ack, c.disk.Stored(ack.Sequence)
	}
	return ack, err
}

// refusal is ErrRefused, in the words of its cause.
type refusal struct{ cause error }

func (r refusal) Error() string   { return r.cause.Error() }
func (r refusal) Unwrap() []error { return []error{ErrRefused, r.cause} }
