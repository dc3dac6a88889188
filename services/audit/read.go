package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit/internal/story"
)

// Query picks messages from the log, authentic or not.
type Query struct {
	Session string // a whole id; "" means all
	After   uint64 // only messages with a greater sequence
	Follow  bool   // go on with new messages until the context ends
}

// Read calls visit for each message that q picks, in order, and stops at its first error.
func Read(ctx context.Context, conn *bus.Conn, q Query, visit func(bus.Record) error) error {
	selection := bus.Selection{After: q.After}
	if q.Session != "" {
		if !events.ValidID(q.Session) {
			return fmt.Errorf("%q is not a session id", q.Session)
		}
		anyKind := events.Kind("*.*").Filter(q.Session)
		selection.Filters = []string{anyKind, anyKind + ".>"}
	}
	if q.Follow {
		return archive.Tail(ctx, conn, selection, visit)
	}
	return archive.Scan(ctx, conn, selection, visit)
}

// Summary tells a message in one line that is safe to write to a terminal.
func Summary(r bus.Record, withSession bool) string {
	text := r.Stored.Local().Format(time.DateTime + ".000")
	if withSession {
		session := "-"
		if r.Fault == nil && r.Session != "" {
			session = r.Session
		}
		text += fmt.Sprintf("  %-8.8s", session)
	}
	if r.Fault != nil {
		return fmt.Sprintf("%s  %-18s  %s", text, "FAULT", story.Fault(r.Seq, r.RawSubject, r.Fault))
	}
	return fmt.Sprintf("%s  %-18s  %s", text, r.Kind, story.Tell(r.Event))
}
