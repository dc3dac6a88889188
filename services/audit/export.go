package audit

import (
	"cmp"
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/line"
	"github.com/dragonhead/dragon-head/services/audit/seal"
)

// LatestCheckpoint returns a log's newest checkpoint, or "".
func LatestCheckpoint(ctx context.Context, conn *bus.Conn) (string, error) {
	b, err := latestSeal(ctx, conn)
	return b.Note, err
}

// FileLines gives each line of an export. The slice is reused.
func FileLines(r io.Reader, emit func([]byte) error) error {
	return archive.Lines(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), emit)
}

// Lines gives a whole log as it was sealed: what has been archived, and then the stream.
// A line.Lost stands for each message that is missing, except before the first.
func Lines(ctx context.Context, conn *bus.Conn, emit func([]byte) error) error {
	archived, err := archive.Read(archive.Dir(conn), emit)
	if err != nil {
		return err
	}
	return streamLines(ctx, conn, archived, emit)
}

// readAhead is how many messages may wait between the reading of the stream and their use.
const readAhead = 64

// streamLines gives the lines after a sequence.
// The seals list the faults among sealed messages, so those signatures are not checked again.
func streamLines(ctx context.Context, conn *bus.Conn, after uint64, emit func([]byte) error) error {
	head, err := conn.Head(ctx)
	if err != nil {
		return err
	}
	faults, sealed := map[uint64]error{}, uint64(0)
	var padded paddings
	err = eachSeal(ctx, conn, func(_ bus.Record, s seal.Seal) {
		padded.add(s)
		sealed = max(sealed, s.Size)
		for _, f := range s.Sealed.Faults {
			faults[f.Seq] = errors.New(f.Reason)
		}
	})
	if err != nil {
		return err
	}
	// Reading and decoding are about half the work, so they get a core of their own.
	group, ctx := errgroup.WithContext(ctx)
	records, selection := make(chan bus.Record, readAhead), bus.Selection{After: after, TrustThrough: sealed}
	group.Go(func() error {
		defer close(records)
		return conn.Scan(ctx, selection, func(r bus.Record) error {
			select {
			case records <- r:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() error {
		for r := range records {
			if r.Seq > head {
				continue // it may be a seal that was not read above
			}
			if !errors.Is(r.Fault, bus.ErrLost) {
				r.Fault = cmp.Or(faults[r.Seq], r.Fault)
			}
			text, err := line.Of(r, padded.of(r.Seq))
			if err == nil && after > 0 {
				err = line.EmitLost(after+1, r.Seq-1, padded.of, emit)
			}
			if err == nil {
				err = emit(text)
			}
			if after = r.Seq; err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil || after == 0 {
		return err
	}
	return line.EmitLost(after+1, head, padded.of, emit)
}
