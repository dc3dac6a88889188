package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// UseArchives names the folder that has the archives of trimmed logs, for package archive. It must come before any read.
func (c *Conn) UseArchives(root string) { c.archives = root }

// Archives returns that folder, or "".
func (c *Conn) Archives() string { return c.archives }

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
	blobs, err := c.stream(ctx, BlobStream)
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

// Trim removes a stream's messages up to a sequence. It needs the Setup role.
func (c *Conn) Trim(ctx context.Context, streamName string, through uint64) error {
	stream, err := c.stream(ctx, streamName)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSequence(through+1))
}
