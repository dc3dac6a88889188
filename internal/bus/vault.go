package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// VaultShelf keeps the vault's encrypted items in a stream that only the browser and the operator can read.
// Each subject has its last message alone, and an empty one stands for an item that was removed.
type VaultShelf struct{ conn *Conn }

// VaultShelf returns the shelf on the connection's server.
func (c *Conn) VaultShelf() VaultShelf { return VaultShelf{c} }

// Names lists the items of a kind.
func (v VaultShelf) Names(ctx context.Context, kind string) ([]string, error) {
	stream, err := v.conn.stream(ctx, vaultStream)
	if err != nil {
		return nil, err
	}
	prefix := vaultPrefix + kind + "."
	var names []string
	for seen, next := map[string]bool{}, uint64(1); ; {
		msg, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(prefix+"*"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return names, nil
		} else if err != nil {
			return nil, fmt.Errorf("list the vault: %w", err)
		}
		// An item that is written meanwhile moves to the end, so it may come twice but is never missed.
		if next = msg.Sequence + 1; len(msg.Data) > 0 && !seen[msg.Subject] {
			seen[msg.Subject] = true
			names = append(names, strings.TrimPrefix(msg.Subject, prefix))
		}
	}
}

// Read returns an item, or nil.
func (v VaultShelf) Read(ctx context.Context, kind, name string) ([]byte, error) {
	data, _, err := v.last(ctx, vaultPrefix+kind+"."+name)
	return data, err
}

func (v VaultShelf) last(ctx context.Context, subject string) (data []byte, seq uint64, err error) {
	stream, err := v.conn.stream(ctx, vaultStream)
	if err != nil {
		return nil, 0, err
	}
	msg, err := stream.GetLastMsgForSubject(ctx, subject)
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return nil, 0, nil
	case err != nil:
		return nil, 0, fmt.Errorf("read the vault: %w", err)
	case len(msg.Data) == 0:
		return nil, msg.Sequence, nil
	}
	return msg.Data, msg.Sequence, nil
}

// Change replaces an item by compare-and-set, and starts over if another writer came first.
func (v VaultShelf) Change(ctx context.Context, kind, name string, change func([]byte) ([]byte, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 2*v.conn.Timeout())
	defer cancel()
	for subject := vaultPrefix + kind + "." + name; ; {
		data, seq, err := v.last(ctx, subject)
		if err == nil {
			data, err = change(data)
		}
		if err != nil {
			return err
		}
		if _, err = v.conn.put(ctx, "", &nats.Msg{Subject: subject, Data: data}, jetstream.WithExpectLastSequencePerSubject(seq)); err == nil {
			return nil
		} else if !errors.Is(err, ErrConflict) {
			return fmt.Errorf("write to the vault: %w", err)
		}
	}
}
