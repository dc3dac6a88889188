package items

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/bus"
)

// Stream is the Store of a cluster.
// Each subject has only its last message, and an empty one stands for an item that was removed.
type Stream struct {
	Conn         *bus.Conn
	Name, Prefix string // of the stream, and of its subjects
	Title        string // what errors call it
}

// Names implements Store.
func (s Stream) Names(ctx context.Context, kind string) (names []string, err error) {
	prefix, seen := s.Prefix+kind+".", map[string]bool{}
	for msg, err := range s.Conn.Messages(ctx, s.Name, prefix+"*", 0) {
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", s.Title, err)
		}
		// An item that is written meanwhile moves to the end, so it may come twice but is never missed.
		if name := strings.TrimPrefix(msg.Subject, prefix); len(msg.Data) > 0 && !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names, nil
}

// Read implements Store.
func (s Stream) Read(ctx context.Context, kind, name string) ([]byte, error) {
	data, _, err := s.last(ctx, s.Prefix+kind+"."+name)
	return data, err
}

func (s Stream) last(ctx context.Context, subject string) (data []byte, seq uint64, err error) {
	msg, err := s.Conn.LastMessage(ctx, s.Name, subject)
	if err != nil {
		return nil, 0, fmt.Errorf("read %s: %w", s.Title, err)
	} else if len(msg.Data) == 0 {
		return nil, msg.Sequence, nil
	}
	return msg.Data, msg.Sequence, nil
}

// Change replaces an item by compare-and-set, and starts over if another writer came first.
func (s Stream) Change(ctx context.Context, kind, name string, change func([]byte) ([]byte, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 2*s.Conn.Timeout())
	defer cancel()
	for subject := s.Prefix + kind + "." + name; ; {
		data, seq, err := s.last(ctx, subject)
		if err == nil {
			data, err = change(data)
		}
		if err != nil {
			return err
		}
		if _, err = s.Conn.Put(ctx, "", &nats.Msg{Subject: subject, Data: data}, jetstream.WithExpectLastSequencePerSubject(seq)); err == nil {
			return nil
		} else if !errors.Is(err, bus.ErrConflict) {
			return fmt.Errorf("write to %s: %w", s.Title, err)
		}
	}
}
