package archive

import (
	"context"
	"errors"
	"os"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/line"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Scan is Conn.Scan for the whole log: the archived messages, and then the stream's.
func Scan(ctx context.Context, conn *bus.Conn, sel bus.Selection, visit func(bus.Record) error) error {
	return read(ctx, conn, sel, visit, conn.Scan)
}

// Tail is Conn.Tail for the whole log.
func Tail(ctx context.Context, conn *bus.Conn, sel bus.Selection, visit func(bus.Record) error) error {
	return read(ctx, conn, sel, visit, conn.Tail)
}

// ScanEvents is Scan for the authentic events only.
func ScanEvents(ctx context.Context, conn *bus.Conn, sel bus.Selection, visit func(events.Event)) error {
	return Scan(ctx, conn, sel, func(r bus.Record) error {
		if r.Fault == nil {
			visit(r.Event)
		}
		return nil
	})
}

var errEnough = errors.New("the rest is not needed")

// Find returns the authentic event on a subject that has at most one, from the stream or else from the archive.
func Find(ctx context.Context, conn *bus.Conn, filter string) (e events.Event, found bool, err error) {
	e, found, err = conn.First(ctx, filter)
	if found || err != nil {
		return e, found, err
	}
	r := newReader(conn, bus.Selection{Filters: []string{filter}}, func(r bus.Record) error {
		if r.Fault == nil {
			e = r.Event
			return errEnough
		}
		return nil
	})
	if err = r.readNew(ctx); errors.Is(err, errEnough) {
		return e, true, nil
	}
	return e, false, err
}

// Before returns a sequence up to which every archived message is older than a time.
func Before(conn *bus.Conn, t time.Time) (uint64, error) {
	segments, err := List(Dir(conn))
	// A segment that cannot be read counts as late, so more is read and not less.
	late := sort.Search(len(segments), func(i int) bool {
		var first bus.Record
		_ = segments[i].read(func(text []byte) error { first = line.Parse(text); return errEnough })
		return first.Stored.IsZero() || first.Stored.After(t)
	})
	if late == 0 {
		return 0, err
	}
	return segments[late-1].First - 1, err
}

func read(ctx context.Context, conn *bus.Conn, sel bus.Selection, visit func(bus.Record) error, stream func(context.Context, bus.Selection, func(bus.Record) error) error) error {
	r := newReader(conn, sel, visit)
	if err := r.readNew(ctx); err != nil {
		return err
	}
	err := stream(ctx, r.sel, func(record bus.Record) error {
		// A trim may have moved messages from ahead of this reader.
		if err := r.readNew(ctx); err != nil || record.Seq <= r.sel.After {
			return err
		}
		r.sel.After = record.Seq
		return visit(record)
	})
	if err != nil {
		return err
	}
	return r.readNew(ctx)
}

// reader gives the selected messages of an archive, a line at a time.
type reader struct {
	conn   *bus.Conn
	dir    string
	sel    bus.Selection // its After moves on with the reader
	visit  func(bus.Record) error
	check  func(*bus.Record)
	listed time.Time // when the folder had last changed, as of the last look
}

func newReader(conn *bus.Conn, sel bus.Selection, visit func(bus.Record) error) *reader {
	return &reader{conn: conn, dir: Dir(conn), sel: sel, visit: visit, check: conn.Checker()}
}

// readNew reads what the archive has past the reader's place.
func (r *reader) readNew(ctx context.Context) error {
	info, err := os.Stat(r.dir)
	if errors.Is(err, os.ErrNotExist) || err == nil && info.ModTime().Equal(r.listed) {
		return nil
	} else if err != nil {
		return err
	}
	r.listed = info.ModTime()
	segments, err := List(r.dir)
	if err != nil || len(segments) == 0 || segments[len(segments)-1].Last <= r.sel.After {
		return err
	}
	if err := r.skipToSession(ctx); err != nil {
		return err
	}
	for _, s := range segments {
		if s.Last > r.sel.After {
			if err := r.readSegment(ctx, s); err != nil {
				return err
			}
			r.sel.After = s.Last
		}
	}
	return nil
}

// skipToSession passes over the archive if the selection is of one session, and that began after the last trim.
func (r *reader) skipToSession(ctx context.Context) error {
	session := ""
	for _, filter := range r.sel.Filters {
		tokens := strings.Split(filter, ".")
		if len(tokens) < 4 || !events.ValidID(tokens[3]) || session != "" && session != tokens[3] {
			return nil
		}
		session = tokens[3]
	}
	if session == "" {
		return nil
	}
	request, found, err := r.conn.First(ctx, events.KindSessionRequested.Filter(session))
	if found {
		r.sel.After = max(r.sel.After, request.Seq-1)
	}
	return err
}

func (r *reader) readSegment(ctx context.Context, s Segment) error {
	warned, latest := false, time.Time{}
	return s.read(func(text []byte) error {
		head, _ := line.ReadHead(text) // read has checked it
		if head.Seq <= r.sel.After || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if head.Lost && !warned {
			warned = true
			r.conn.Log().Warn("an archive has lost events, so this may be incomplete; `dragon-head audit verify` names them", "file", s.Path)
		}
		if len(r.sel.Filters) > 0 {
			subject := line.Subject(text)
			if !slices.ContainsFunc(r.sel.Filters, func(filter string) bool { return server.SubjectMatchesFilter(subject, filter) }) {
				return nil
			}
		}
		record := line.Parse(text)
		if record.Stored.IsZero() {
			record.Stored = latest // a lost message has no time
		}
		latest = record.Stored
		r.check(&record)
		return r.visit(record)
	})
}
