// Package blob stores the pictures that events refer to, by their SHA-256.
//
// They are in a plain stream rather than a JetStream object store, whose writers must be allowed to erase.
package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Put stores data and returns its name, the hex SHA-256.
func Put(ctx context.Context, conn *bus.Conn, data []byte) (string, error) {
	name := nameOf(data)
	if _, err := conn.Put(ctx, name, &nats.Msg{Subject: bus.BlobPrefix + name, Data: data}); err != nil {
		return "", fmt.Errorf("the log did not accept a blob of %d bytes: %w", len(data), err)
	}
	return name, nil
}

// Get returns the data stored under name, after checking it against the name.
func Get(ctx context.Context, conn *bus.Conn, name string) ([]byte, error) {
	if !events.ValidID(name) {
		return nil, fmt.Errorf("%q is not a blob's name", name)
	}
	for msg, err := range conn.Messages(ctx, bus.BlobStream, bus.BlobPrefix+name, 0) {
		if err != nil {
			return nil, fmt.Errorf("read blob %s: %w", name, err)
		}
		if nameOf(msg.Data) == name {
			return msg.Data, nil
		}
	}
	return nil, fmt.Errorf("read blob %s: %w", name, jetstream.ErrMsgNotFound)
}

// Trim removes the blobs that no event stored from a moment on can refer to, once keep has taken each. It needs the Setup role.
func Trim(ctx context.Context, conn *bus.Conn, from time.Time, keep func(name string, data []byte) error) error {
	var through uint64
	for msg, err := range conn.Messages(ctx, bus.BlobStream, bus.BlobPrefix+">", 0) {
		if err != nil {
			return err
		}
		// A blob is stored before its event, and once for all the events of the next minutes.
		if msg.Time.After(from.Add(-bus.CopyWindow)) {
			break
		}
		if name := nameOf(msg.Data); msg.Subject == bus.BlobPrefix+name {
			if err := keep(name, msg.Data); err != nil {
				return err
			}
		}
		through = msg.Sequence
	}
	if through == 0 {
		return nil
	}
	return conn.Trim(ctx, bus.BlobStream, through)
}

func nameOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
