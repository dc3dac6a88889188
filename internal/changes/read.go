package changes

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// lead is how long before a time reading starts, for the effects that were held before it and done after.
const lead = 7 * 24 * time.Hour

// Read folds as much of a log as the records from a time on need.
func Read(ctx context.Context, conn *bus.Conn, since time.Time) (*Fold, error) {
	head, err := conn.Head(ctx)
	if err != nil {
		return nil, err
	}
	after := 0
	if !since.IsZero() {
		usage, err := conn.Usage(ctx)
		if err != nil {
			return nil, err
		}
		// An event that cannot be read counts as late, so more is read and not less.
		after = sort.Search(int(head), func(i int) bool {
			seq := uint64(i) + 1
			if seq < usage.First {
				return false
			}
			at, err := conn.StoredAt(ctx, seq)
			return err != nil || at.After(since.Add(-lead))
		})
		if uint64(after) < usage.First { // the whole stream is needed, and so perhaps the archive
			archived, err := archive.Before(conn, since.Add(-lead))
			if err != nil {
				return nil, err
			}
			after = int(archived)
		}
	}
	return ReadAfter(ctx, conn, uint64(after))
}

// ReadAfter folds a log's events after a sequence.
func ReadAfter(ctx context.Context, conn *bus.Conn, after uint64) (*Fold, error) {
	f := &Fold{}
	return f, archive.ScanEvents(ctx, conn, bus.Select("*", after, Kinds...), f.Add)
}

// ReadApproval folds the events of an approval's session from its decision on. requested is the sequence of its request.
func ReadApproval(ctx context.Context, conn *bus.Conn, session string, requested uint64) (*Fold, error) {
	const decidedWithin = 20_000 // events, of all sessions, before the request
	f := &Fold{}
	kinds := append(slices.Clone(Kinds), events.KindCallCompleted)
	return f, archive.ScanEvents(ctx, conn, bus.Select(session, requested-min(requested, decidedWithin), kinds...), f.Add)
}
