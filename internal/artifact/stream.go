package artifact

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// stream is the backend that keeps artifacts in a stream that the browser writes, and that it, the edge and the operator read.
// An artifact is two subjects: a record that the browser has signed, and its data. An empty record stands for one that was removed.
type stream struct{ conn *bus.Conn }

// subjects spells the name in hex, since it may hold dots.
func subjects(owner, name string) (record, data string) {
	key := owner + "." + hex.EncodeToString([]byte(name))
	return bus.ArtifactPrefix + "record." + key, bus.ArtifactPrefix + "data." + key
}

// signed returns a record, or nil unless the browser wrote it for that subject.
func (s stream) signed(msg *jetstream.RawStreamMsg) []byte {
	var record json.RawMessage
	if _, err := s.conn.OpenMessage(events.Browser, msg.Subject, msg.Header, msg.Data, &record); err != nil {
		return nil
	}
	return record
}

// Create takes the name by compare-and-set, and then stores the data. The record must be JSON.
func (s stream) Create(ctx context.Context, owner, name string, record, data []byte) error {
	recordSubject, dataSubject := subjects(owner, name)
	last, err := s.conn.LastMessage(ctx, bus.ArtifactStream, recordSubject)
	if err != nil {
		return err
	} else if len(last.Data) > 0 {
		return fs.ErrExist
	}
	msg, err := s.conn.SignMessage(recordSubject, json.RawMessage(record))
	if err != nil {
		return err
	}
	// A name that is taken gets its data, or is given back, even if the caller has gone.
	ctx = context.WithoutCancel(ctx)
	if _, err = s.conn.Put(ctx, "", msg, jetstream.WithExpectLastSequencePerSubject(last.Sequence)); errors.Is(err, bus.ErrConflict) {
		return fs.ErrExist
	} else if err != nil {
		return fmt.Errorf("store an artifact: %w", err)
	}
	if _, err = s.conn.Put(ctx, "", &nats.Msg{Subject: dataSubject, Data: data}); err != nil {
		return errors.Join(fmt.Errorf("store an artifact: %w", err), s.Remove(ctx, owner, name))
	}
	return nil
}

// Records lists an owner's records, or with "" everyone's.
func (s stream) Records(ctx context.Context, owner string) (records [][]byte, err error) {
	for msg, err := range s.conn.Messages(ctx, bus.ArtifactStream, bus.ArtifactPrefix+"record."+cmp.Or(owner, "*")+".*", 0) {
		if err != nil {
			return nil, err
		}
		if record := s.signed(msg); record != nil {
			records = append(records, record)
		}
	}
	return records, nil
}

// Read returns an artifact, or fs.ErrNotExist.
func (s stream) Read(ctx context.Context, owner, name string) (record, data []byte, err error) {
	recordSubject, dataSubject := subjects(owner, name)
	msg, err := s.conn.LastMessage(ctx, bus.ArtifactStream, recordSubject)
	if err != nil {
		return nil, nil, err
	}
	record = s.signed(msg)
	if record == nil {
		return nil, nil, fs.ErrNotExist
	}
	if msg, err = s.conn.LastMessage(ctx, bus.ArtifactStream, dataSubject); err != nil {
		return nil, nil, err
	}
	return record, msg.Data, nil
}

// Remove frees the name last, so that it cannot erase the data of the next artifact to have it.
func (s stream) Remove(ctx context.Context, owner, name string) error {
	recordSubject, dataSubject := subjects(owner, name)
	last, err := s.conn.LastMessage(ctx, bus.ArtifactStream, recordSubject)
	if err != nil {
		return err
	} else if len(last.Data) == 0 {
		return fs.ErrNotExist
	}
	if _, err = s.conn.Put(ctx, "", &nats.Msg{Subject: dataSubject}); err == nil {
		_, err = s.conn.Put(ctx, "", &nats.Msg{Subject: recordSubject})
	}
	return err
}
