package bus

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Why a stored message is not to be acted on, apart from being no event at all.
var (
	ErrUnsigned = errors.New("not signed by its publisher")
	ErrCopy     = errors.New("a copy of an earlier event")
	ErrLost     = errors.New("lost to damage")
)

// CopyWindow is the most by which an event's signed time may differ from the
// time the server stored it, and so the most that clocks may disagree. A copy
// made later fails that test; one made sooner is caught by its id.
const CopyWindow = 5 * time.Minute

// Record is one message of the log, authentic or not.
type Record struct {
	events.Event             // as far as it could be decoded; Seq and Data are always set
	Stored       time.Time   // by the server's clock
	RawSubject   string      // where it is stored
	RawHeader    nats.Header // as stored
	Fault        error       // nil if the event is authentic
	Line         []byte      // in the export, where that is known, as in an archive
}

// Checker returns a function that checks records from outside the stream, in order, as the stream's are checked.
func (c *Conn) Checker() func(*Record) {
	var seen recentIDs
	return func(r *Record) {
		if r.Fault == nil && !c.id.Keyring.Authentic(r.Event) {
			r.Fault = ErrUnsigned
		}
		seen.check(r)
	}
}

func (c *Conn) record(subject string, header nats.Header, data []byte, seq uint64, stored time.Time, trusted bool) Record {
	e, err := events.FromMessage(subject, header, data)
	e.Seq, e.Data = seq, data
	switch {
	case subject == LostSubject && len(header) == 0 && len(data) == 0:
		err = ErrLost
	case err != nil, trusted:
	case !c.id.Keyring.Authentic(e):
		err = ErrUnsigned
	case bytes.ContainsAny(data, "\r\n") || !json.Valid(data):
		err = errors.New("its data is not one line of JSON")
	case stored.Sub(e.Time).Abs() > CopyWindow:
		err = fmt.Errorf("%w, or its publisher's clock is over %v off", ErrCopy, CopyWindow)
	}
	return Record{Event: e, Stored: stored, RawSubject: subject, RawHeader: header, Fault: err}
}

// delivered turns a delivery into a record, and says how many more its consumer has.
func (c *Conn) delivered(msg jetstream.Msg, trustThrough uint64) (r Record, pending uint64) {
	meta, err := msg.Metadata()
	if err != nil {
		return Record{RawSubject: msg.Subject(), Fault: err}, 0
	}
	return c.record(msg.Subject(), msg.Headers(), msg.Data(), meta.Sequence.Stream, meta.Timestamp, meta.Sequence.Stream <= trustThrough), meta.NumPending
}

func (c *Conn) stored(msg *jetstream.RawStreamMsg) Record {
	return c.record(msg.Subject, msg.Header, msg.Data, msg.Sequence, msg.Time, false)
}

// Records is Messages for the log.
func (c *Conn) Records(ctx context.Context, filter string, after uint64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for msg, err := range c.Messages(ctx, LogStream, filter, after) {
			if err == nil {
				err = c.disk.Stored(msg.Sequence)
			}
			if err != nil {
				yield(Record{}, fmt.Errorf("read %s: %w", filter, err))
				return
			} else if !yield(c.stored(msg), nil) {
				return
			}
		}
	}
}

// next returns the first record on subject after the given sequence.
func (c *Conn) next(ctx context.Context, subject string, after uint64) (Record, error) {
	for r, err := range c.Records(ctx, subject, after) {
		return r, err
	}
	return Record{}, fmt.Errorf("read %s: %w", subject, jetstream.ErrMsgNotFound)
}

// Last returns the last message on a subject, authentic or not, if there is one.
func (c *Conn) Last(ctx context.Context, subject string) (Record, bool, error) {
	msg, err := c.LastMessage(ctx, LogStream, subject)
	if err == nil {
		err = c.disk.Stored(msg.Sequence)
	}
	if err != nil {
		return Record{}, false, fmt.Errorf("read %s: %w", subject, err)
	} else if msg.Sequence == 0 {
		return Record{}, false, nil
	}
	return c.stored(msg), true, nil
}

// First returns the first authentic event that matches a subject filter, if there is one.
func (c *Conn) First(ctx context.Context, filter string) (events.Event, bool, error) {
	for r, err := range c.Records(ctx, filter, 0) {
		if err != nil || r.Fault == nil {
			return r.Event, err == nil, err
		}
	}
	return events.Event{}, false, nil
}

// recentIDs remembers event ids for as long as a copy could pass for new.
type recentIDs struct {
	current, previous map[idDigest]struct{}
	since             time.Time
}

// idDigest stands for an id in a third of the memory, and holds no pointer for the collector to follow.
type idDigest [16]byte

// check marks r as a copy if its id has been seen.
func (s *recentIDs) check(r *Record) {
	if r.Fault != nil {
		return
	}
	if r.Stored.Sub(s.since) > 2*CopyWindow {
		s.current, s.previous, s.since = map[idDigest]struct{}{}, s.current, r.Stored
	}
	sum := sha256.Sum256([]byte(r.ID))
	id := idDigest(sum[:])
	_, inCurrent := s.current[id]
	_, inPrevious := s.previous[id]
	if inCurrent || inPrevious {
		r.Fault = ErrCopy
	}
	s.current[id] = struct{}{}
}
