package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit/internal/story"
)

// FaultType is the CloudEvents type under which a message that is no authentic event is exported.
const FaultType = "dragonhead.log.fault.v1"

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
	if !q.Follow {
		return conn.Scan(ctx, selection, visit)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	follower, err := conn.Watch(ctx, selection, func(r bus.Record) {
		if err := visit(r); err != nil {
			cancel(err)
		}
	})
	if err != nil {
		return err
	}
	<-follower.Done()
	return context.Cause(ctx)
}

// Summary tells a message in one line that is safe to write to a terminal.
func Summary(r bus.Record, withSession bool) string {
	line := r.Stored.Local().Format(time.DateTime + ".000")
	if withSession {
		session := "-"
		if r.Fault == nil && r.Session != "" {
			session = r.Session
		}
		line += fmt.Sprintf("  %-8.8s", session)
	}
	if r.Fault != nil {
		return fmt.Sprintf("%s  %-18s  %s", line, "FAULT", story.Fault(r.Seq, r.RawSubject, r.Fault))
	}
	return fmt.Sprintf("%s  %-18s  %s", line, r.Kind, story.Tell(r.Event))
}

// Export returns a message as one structured CloudEvent, without a line break. An authentic event
// keeps its data byte for byte, so its signature still verifies. Anything else is wrapped in a FaultType event.
func Export(r bus.Record) ([]byte, error) {
	if r.Fault == nil && (!json.Valid(r.Data) || bytes.ContainsAny(r.Data, "\r\n")) {
		r.Fault = errors.New("its data is not one line of JSON")
	}
	if r.Fault == nil {
		return r.MarshalJSON()
	}
	sequence := strconv.FormatUint(r.Seq, 10)
	ce := event.New()
	ce.SetID("fault-" + sequence + "-" + strconv.FormatInt(r.Stored.UnixNano(), 10))
	ce.SetSource("/dragon-head/" + string(events.Audit))
	ce.SetType(FaultType)
	ce.SetTime(r.Stored)
	ce.SetExtension("sequence", sequence)
	err := ce.SetData(event.ApplicationJSON, struct {
		Fault   string              `json:"fault"`
		Subject string              `json:"subject"`
		Header  map[string][]string `json:"header,omitempty"`
		Body    []byte              `json:"body_base64"`
	}{r.Fault.Error(), r.RawSubject, r.RawHeader, r.Data})
	if err != nil {
		return nil, err
	}
	return ce.MarshalJSON()
}
