package bus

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

	"github.com/dragonhead/dragon-head/pkg/events"
)

// ArtifactShelf keeps artifacts in a stream that the browser writes, and that it, the edge and the operator read.
// An artifact is two subjects: a record that the browser has signed, and its data. An empty record stands for one that was removed.
type ArtifactShelf struct{ conn *Conn }

// ArtifactShelf returns the shelf on the connection's server.
func (c *Conn) ArtifactShelf() ArtifactShelf { return ArtifactShelf{c} }

// artifactSubjects spells the name in hex, since it may hold dots.
func artifactSubjects(owner, name string) (record, data string) {
	key := owner + "." + hex.EncodeToString([]byte(name))
	return artifactPrefix + "record." + key, artifactPrefix + "data." + key
}

// last returns a subject's message, which is empty if there is none.
func (a ArtifactShelf) last(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	stream, err := a.conn.stream(ctx, artifactStream)
	if err != nil {
		return nil, err
	}
	msg, err := stream.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return &jetstream.RawStreamMsg{}, nil
	}
	return msg, err
}

// signed returns a record, or nil unless the browser wrote it for that subject.
func (a ArtifactShelf) signed(msg *jetstream.RawStreamMsg) []byte {
	var record json.RawMessage
	if _, err := a.conn.openMessage(events.Browser, msg.Subject, msg.Header, msg.Data, &record); err != nil {
		return nil
	}
	return record
}

// Create takes the name by compare-and-set, and then stores the data. The record must be JSON.
func (a ArtifactShelf) Create(ctx context.Context, owner, name string, record, data []byte) error {
	recordSubject, dataSubject := artifactSubjects(owner, name)
	last, err := a.last(ctx, recordSubject)
	if err != nil {
		return err
	} else if len(last.Data) > 0 {
		return fs.ErrExist
	}
	msg, err := a.conn.signedMessage(recordSubject, json.RawMessage(record))
	if err != nil {
		return err
	}
	// A name that is taken gets its data, or is given back, even if the caller has gone.
	ctx = context.WithoutCancel(ctx)
	if _, err = a.conn.put(ctx, "", msg, jetstream.WithExpectLastSequencePerSubject(last.Sequence)); errors.Is(err, ErrConflict) {
		return fs.ErrExist
	} else if err != nil {
		return fmt.Errorf("store an artifact: %w", err)
	}
	if _, err = a.conn.put(ctx, "", &nats.Msg{Subject: dataSubject, Data: data}); err != nil {
		return errors.Join(fmt.Errorf("store an artifact: %w", err), a.Remove(ctx, owner, name))
	}
	return nil
}

// Records lists an owner's records, or with "" everyone's.
func (a ArtifactShelf) Records(ctx context.Context, owner string) (records [][]byte, err error) {
	stream, err := a.conn.stream(ctx, artifactStream)
	if err != nil {
		return nil, err
	}
	for next := uint64(1); ; {
		msg, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(artifactPrefix+"record."+cmp.Or(owner, "*")+".*"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		if record := a.signed(msg); record != nil {
			records = append(records, record)
		}
		next = msg.Sequence + 1
	}
}

// Read returns an artifact, or fs.ErrNotExist.
func (a ArtifactShelf) Read(ctx context.Context, owner, name string) (record, data []byte, err error) {
	recordSubject, dataSubject := artifactSubjects(owner, name)
	msg, err := a.last(ctx, recordSubject)
	if err != nil {
		return nil, nil, err
	}
	if record = a.signed(msg); record == nil {
		return nil, nil, fs.ErrNotExist
	}
	if msg, err = a.last(ctx, dataSubject); err != nil {
		return nil, nil, err
	}
	return record, msg.Data, nil
}

// Remove frees the name last, so that it cannot erase the data of the next artifact to have it.
func (a ArtifactShelf) Remove(ctx context.Context, owner, name string) error {
	recordSubject, dataSubject := artifactSubjects(owner, name)
	last, err := a.last(ctx, recordSubject)
	if err != nil {
		return err
	} else if len(last.Data) == 0 {
		return fs.ErrNotExist
	}
	if _, err = a.conn.put(ctx, "", &nats.Msg{Subject: dataSubject}); err == nil {
		_, err = a.conn.put(ctx, "", &nats.Msg{Subject: recordSubject})
	}
	return err
}
