package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/atomicfile"
	"github.com/dragonhead/dragon-head/internal/blob"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/line"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit/seal"
)

// Retention says how much stays in the stream. A zero limit is none.
type Retention struct {
	MaxAge     time.Duration
	MaxBytes   int64
	ArchiveDir string
	Readers    []string // the sinks that must have had an event before it goes
}

const trimInterval = time.Minute

// RetentionOf returns the configured limits, or false if there are none.
func RetentionOf(cfg *config.Config) (Retention, bool) {
	r := Retention{MaxAge: time.Duration(min(cfg.Audit.RetainDays, 100_000)) * 24 * time.Hour, MaxBytes: cfg.Audit.RetainBytes, ArchiveDir: cfg.ArchiveDir()}
	if cfg.Audit.LogDir != "" {
		r.Readers = append(r.Readers, fileSink)
	}
	if cfg.Audit.SinkURL != "" {
		r.Readers = append(r.Readers, httpSink)
	}
	return r, r.MaxAge > 0 || r.MaxBytes > 0
}

// KeepTrimmed calls Trim now and then, until ctx ends.
func KeepTrimmed(ctx context.Context, conn *bus.Conn, r Retention, log *slog.Logger) {
	for ticks := time.Tick(trimInterval); ctx.Err() == nil; await(ctx, ticks) {
		if n, err := Trim(ctx, conn, r); err != nil && ctx.Err() == nil {
			log.Warn("the log was not trimmed", "error", err)
		} else if n > 0 {
			log.Info("archived and trimmed the log", "events", n, "archive", r.ArchiveDir)
		}
	}
}

// Trim archives the oldest sealed events that are over the limits, and only then removes them and their
// pictures from the stream. It returns how many went. It needs the Setup role, and may be repeated after any failure.
func Trim(ctx context.Context, conn *bus.Conn, r Retention) (uint64, error) {
	usage, err := conn.Usage(ctx)
	if err != nil {
		return 0, err
	}
	cut, at, err := r.findCut(ctx, conn, usage)
	if err != nil || cut.Size < usage.First {
		return 0, err
	}
	dir := archive.DirUnder(r.ArchiveDir, conn)
	segments, err := archive.List(dir)
	if err != nil {
		return 0, err
	}
	archived := usage.First - 1
	if n := len(segments); n > 0 {
		archived = max(archived, segments[n-1].Last)
	}
	if archived < cut.Size {
		err = archive.Write(dir, archived+1, cut.Size, func(emit func([]byte) error) error { return copySealed(ctx, conn, archived, cut, emit) })
	}
	if err == nil {
		err = blob.Trim(ctx, conn, at, func(name string, data []byte) error {
			return archive.WriteFile(dir, name+".png", atomicfile.Bytes(data))
		})
	}
	if err == nil {
		err = conn.Trim(ctx, bus.LogStream, cut.Size)
	}
	if err != nil {
		return 0, fmt.Errorf("archive and trim the log: %w", err)
	}
	return cut.Size - usage.First + 1, nil
}

// findCut returns the seal up to which events may and should go, and the time of the oldest that stays.
func (r Retention) findCut(ctx context.Context, conn *bus.Conn, usage bus.Usage) (cut seal.Seal, at time.Time, err error) {
	// Sizes are by the average event, which is close enough to keep near a limit.
	var bySize uint64
	if over := int64(usage.Bytes) - r.MaxBytes; r.MaxBytes > 0 && over > 0 {
		bySize = usage.First + uint64(float64(usage.Events)*float64(over)/float64(usage.Bytes))
	}
	if bySize == 0 && (r.MaxAge == 0 || time.Since(usage.Oldest) < r.MaxAge) {
		return cut, at, nil
	}
	needed := usage.First + usage.Events
	sessions, err := sessionsOf(func(sel bus.Selection, visit func(events.Event)) error { return conn.ScanEvents(ctx, sel, visit) })
	for _, s := range sessions {
		if s.Status == Open {
			needed = min(needed, s.seq) // its approvals and its fence are read from the log
		}
	}
	for _, name := range r.Readers {
		if err == nil {
			var seq uint64
			seq, err = progress(name).Load(ctx, conn, new(any))
			needed = min(needed, seq+1)
		}
	}
	if err != nil {
		return cut, at, err
	}
	err = eachSeal(ctx, conn, func(record bus.Record, b seal.Seal) {
		if b.Size < needed && (cut.Size < bySize || r.MaxAge > 0 && time.Since(record.Stored) > r.MaxAge) {
			cut = b
		}
	})
	if err == nil && cut.Size >= usage.First {
		at, err = conn.StoredAt(ctx, cut.Size+1)
	}
	return cut, at, err
}

// copySealed gives the lines up to a seal, and fails unless they are the ones that it sealed.
func copySealed(ctx context.Context, conn *bus.Conn, after uint64, cut seal.Seal, emit func([]byte) error) error {
	var from seal.Seal
	err := eachSeal(ctx, conn, func(_ bus.Record, b seal.Seal) {
		if b.Size == after {
			from = b
		}
	})
	if err != nil {
		return err
	}
	tree, err := seal.Resume(after, from.Sealed.Frontier)
	if err != nil {
		return err
	}
	errEnough, lost := errors.New("enough"), false
	err = streamLines(ctx, conn, after, func(text []byte) error {
		if tree.Size == cut.Size {
			return errEnough
		}
		tree.Add(seal.Leaf(text))
		head, _ := line.ReadHead(text)
		lost = lost || head.Lost
		return emit(text)
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if tree.Root() != cut.Root && !lost { // a gap is archived as it is, for verify to report
		return fmt.Errorf("events %d to %d are not as they were sealed; run `dragon-head audit verify`", after+1, cut.Size)
	}
	return nil
}
