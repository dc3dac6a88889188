package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/bus"
)

// stream is the backend that keeps the encrypted items on NATS, where only the browser and the operator can read them.
// Each subject has only its last message, and an empty one stands for an item that was removed.
type stream struct{ conn *bus.Conn }

func (s stream) Names(ctx context.Context, kind string) (names []string, err error) {
	prefix := bus.VaultPrefix + kind + "."
	for msg, err := range s.conn.Messages(ctx, bus.VaultStream, prefix+"*", 0) {
		if err != nil {
			return nil, fmt.Errorf("list the vault: %w", err)
		}
		// An item that is written meanwhile moves to the end, so it may come twice but is never missed.
		if name := strings.TrimPrefix(msg.Subject, prefix); len(msg.Data) > 0 && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (s stream) Read(ctx context.Context, kind, name string) ([]byte, error) {
	data, _, err := s.last(ctx, bus.VaultPrefix+kind+"."+name)
	return data, err
}

func (s stream) last(ctx context.Context, subject string) (data []byte, seq uint64, err error) {
	msg, err := s.conn.LastMessage(ctx, bus.VaultStream, subject)
	if err != nil {
		return nil, 0, fmt.Errorf("read the vault: %w", err)
	} else if len(msg.Data) == 0 {
		return nil, msg.Sequence, nil
	}
	return msg.Data, msg.Sequence, nil
}

// Change replaces an item by compare-and-set, and starts over if another writer came first.
func (s stream) Change(ctx context.Context, kind, name string, change func([]byte) ([]byte, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 2*s.conn.Timeout())
	defer cancel()
	for subject := bus.VaultPrefix + kind + "." + name; ; {
		data, seq, err := s.last(ctx, subject)
		if err == nil {
			data, err = change(data)
		}
		if err != nil {
			return err
		}
		if _, err = s.conn.Put(ctx, "", &nats.Msg{Subject: subject, Data: data}, jetstream.WithExpectLastSequencePerSubject(seq)); err == nil {
			return nil
		} else if !errors.Is(err, bus.ErrConflict) {
			return fmt.Errorf("write to the vault: %w", err)
		}
	}
}
