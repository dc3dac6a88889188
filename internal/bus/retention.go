package bus

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Usage is how much the stream holds.
type Usage struct {
	First  uint64 // the oldest sequence
	Oldest time.Time
	Events uint64
	Bytes  uint64 // pictures included
}

// Usage measures the log.
func (c *Conn) Usage(ctx context.Context) (Usage, error) {
	log, err := c.stream(ctx, LogStream)
	if err != nil {
		return Usage{}, err
	}
	blobs, err := c.stream(ctx, blobStream)
	if err != nil {
		return Usage{}, err
	}
	state := log.CachedInfo().State
	return Usage{max(state.FirstSeq, 1), state.FirstTime, state.Msgs, state.Bytes + blobs.CachedInfo().State.Bytes}, nil
}

// StoredAt returns when a message was stored.
func (c *Conn) StoredAt(ctx context.Context, seq uint64) (time.Time, error) {
	r, err := c.next(ctx, ">", seq-1)
	return r.Stored, err
}

// Trim removes the log up to a sequence. It needs the Setup role.
func (c *Conn) Trim(ctx context.Context, through uint64) error {
	stream, err := c.stream(ctx, LogStream)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSequence(through+1))
}

// TrimBlobs removes the blobs that no event stored from a moment on can refer to, once keep has taken each. It needs the Setup role.
func (c *Conn) TrimBlobs(ctx context.Context, from time.Time, keep func(name string, data []byte) error) error {
	stream, err := c.stream(ctx, blobStream)
	if err != nil {
		return err
	}
	for next := uint64(1); ; {
		msg, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(blobPrefix+">"))
		// A blob is stored before its event, and once for all the events of the next minutes.
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && msg.Time.After(from.Add(-copyWindow)) {
			if next == 1 {
				return nil
			}
			return stream.Purge(ctx, jetstream.WithPurgeSequence(next))
		}
		if err == nil && blobName(msg.Data) == strings.TrimPrefix(msg.Subject, blobPrefix) {
			err = keep(blobName(msg.Data), msg.Data)
		}
		if err != nil {
			return err
		}
		next = msg.Sequence + 1
	}
}
