package audit

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/services/audit/internal/archive"
	"github.com/dragonhead/dragon-head/services/audit/internal/line"
)

// LatestCheckpoint returns a log's newest checkpoint, or "".
func LatestCheckpoint(ctx context.Context, conn *bus.Conn) (string, error) {
	b, err := latestSeal(ctx, conn)
	return b.Note, err
}

// archiveOf is the folder, under root, of one log's archive.
func archiveOf(root string, conn *bus.Conn) string {
	return filepath.Join(root, strings.TrimPrefix(origin(conn), "dragon-head/"))
}

// FileLines gives each line of an export. The slice is reused.
func FileLines(r io.Reader, emit func([]byte) error) error {
	return archive.Lines(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), emit)
}

// Lines gives a whole log as it was sealed: what has been archived under archiveRoot, and then the stream.
func Lines(ctx context.Context, conn *bus.Conn, archiveRoot string, emit func([]byte) error) error {
	segments, err := archive.List(archiveOf(archiveRoot, conn))
	if err != nil {
		return err
	}
	after := uint64(0)
	for _, segment := range segments {
		if err := segment.Read(emit); err != nil {
			return err
		}
		after = segment.Last
	}
	return streamLines(ctx, conn, after, 0, emit)
}

var errEnough = errors.New("enough")

// streamLines gives the lines after one sequence, up to another unless that is 0.
// The seals list the faults among sealed messages, so those signatures are not checked again.
func streamLines(ctx context.Context, conn *bus.Conn, after, through uint64, emit func([]byte) error) error {
	faults, sealed := map[uint64]error{}, uint64(0)
	err := eachSeal(ctx, conn, func(_ bus.Record, b base) {
		sealed = max(sealed, b.Size)
		for _, f := range b.Sealed.Faults {
			faults[f.Seq] = errors.New(f.Reason)
		}
	})
	if err != nil {
		return err
	}
	// Reading and decoding are about half the work, so they get a core of their own.
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan []bus.Record, 2)
	group.Go(func() error {
		defer close(batches)
		return readBatches(ctx, conn, bus.Selection{After: after, TrustThrough: sealed}, through, batches)
	})
	give := func(r bus.Record) error {
		if fault := faults[r.Seq]; fault != nil {
			r.Fault = fault
		}
		text, err := line.Of(r)
		if err != nil {
			return err
		}
		return emit(text)
	}
	group.Go(func() error {
		for batch := range batches {
			for _, r := range batch {
				if err := give(r); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

func readBatches(ctx context.Context, conn *bus.Conn, sel bus.Selection, through uint64, batches chan<- []bus.Record) error {
	const maxRecords, maxBytes = 256, 1 << 20
	var batch []bus.Record
	size := 0
	send := func() error {
		select {
		case batches <- batch:
		case <-ctx.Done():
		}
		batch, size = make([]bus.Record, 0, maxRecords), 0
		return ctx.Err()
	}
	err := conn.Scan(ctx, sel, func(r bus.Record) error {
		if through != 0 && r.Seq > through {
			return errEnough
		}
		batch, size = append(batch, r), size+len(r.Data)
		if len(batch) == maxRecords || size > maxBytes {
			return send()
		}
		return nil
	})
	if err == nil || errors.Is(err, errEnough) {
		return send()
	}
	return err
}
