package bus

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/dragonhead/dragon-head/pkg/events"
)

type checkpoint struct {
	Version int             `json:"version"`
	Seq     uint64          `json:"seq"`
	State   json.RawMessage `json:"state"`
}

// SaveCheckpoint stores the role's state as of event seq, so that its next start need not read the log before that.
func (c *Conn) SaveCheckpoint(ctx context.Context, version int, seq uint64, state any) error {
	return c.save(ctx, statePrefix+string(c.id.Role), version, seq, state)
}

// SaveProgress records how far one of the audit service's sinks has got.
func (c *Conn) SaveProgress(ctx context.Context, sink string, seq uint64) error {
	return c.save(ctx, progressPrefix+sink, 1, seq, nil)
}

// Progress returns what SaveProgress recorded, or 0.
func (c *Conn) Progress(ctx context.Context, sink string) (uint64, error) {
	return c.load(ctx, events.Audit, progressPrefix+sink, 1, new(any))
}

func (c *Conn) save(ctx context.Context, subject string, version int, seq uint64, state any) error {
	raw, err := json.Marshal(state)
	if err != nil {
		return err
	}
	msg, err := c.SignMessage(subject, checkpoint{version, seq, raw})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout) // a short cut is not worth waiting for an election
	defer cancel()
	if _, err := c.Put(ctx, "", msg); err != nil {
		return fmt.Errorf("save checkpoint: %w", err)
	}
	return nil
}

// LoadCheckpoint fills state from the role's checkpoint and returns its sequence. A checkpoint is
// only a short cut: if it is missing, forged or of another version, the result is 0 and state is untouched.
func (c *Conn) LoadCheckpoint(ctx context.Context, version int, state any) (uint64, error) {
	return c.LoadCheckpointOf(ctx, c.id.Role, version, state)
}

// LoadCheckpointOf is LoadCheckpoint for a reader of another role's state.
func (c *Conn) LoadCheckpointOf(ctx context.Context, owner Role, version int, state any) (uint64, error) {
	return c.load(ctx, owner, statePrefix+string(owner), version, state)
}

func (c *Conn) load(ctx context.Context, owner Role, subject string, version int, state any) (uint64, error) {
	msg, err := c.LastMessage(ctx, stateStream, subject)
	if err != nil {
		return 0, fmt.Errorf("load checkpoint: %w", err)
	} else if msg.Sequence == 0 {
		return 0, nil
	}
	var saved checkpoint
	if _, err := c.OpenMessage(owner, subject, msg.Header, msg.Data, &saved); err != nil {
		c.log.Warn("ignoring the checkpoint", "reason", err)
		return 0, nil
	}
	if saved.Version != version {
		return 0, nil
	}
	return saved.Seq, json.Unmarshal(saved.State, state)
}
