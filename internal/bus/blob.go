package bus

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Blobs have a plain stream rather than a JetStream object store, whose writers must be allowed to erase.

// MaxBlobBytes bounds one blob.
const MaxBlobBytes = MaxEventBytes - 1024

// PutBlob stores data and returns its name, the hex SHA-256.
func (c *Conn) PutBlob(ctx context.Context, data []byte) (string, error) {
	name := blobName(data)
	if _, err := c.put(ctx, name, &nats.Msg{Subject: blobPrefix + name, Data: data}); err != nil {
		return "", fmt.Errorf("the log did not accept a blob of %d bytes: %w", len(data), err)
	}
	return name, nil
}

// Blob returns the data stored under name, after checking it against the name.
func (c *Conn) Blob(ctx context.Context, name string) ([]byte, error) {
	if !events.ValidID(name) {
		return nil, fmt.Errorf("%q is not a blob's name", name)
	}
	stream, err := c.stream(ctx, blobStream)
	if err != nil {
		return nil, err
	}
	for seq := uint64(1); ; {
		msg, err := stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(blobPrefix+name))
		if err != nil {
			return nil, fmt.Errorf("read blob %s: %w", name, err)
		}
		if blobName(msg.Data) == name {
			return msg.Data, nil
		}
		seq = msg.Sequence + 1
	}
}

func blobName(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
