package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
)

// saveTimeout is shorter than a cluster's election, since a checkpoint only saves time.
const saveTimeout = 5 * time.Second

// Checkpoint names the place where a service stores its state, so that its next start need not read the whole log.
type Checkpoint struct {
	Owner   bus.Role // the only role that may save it
	Name    string   // "" is the owner's name
	Version int      // of the state's format
}

type stored struct {
	Version int             `json:"version"`
	Seq     uint64          `json:"seq"`
	State   json.RawMessage `json:"state"`
}

func (c Checkpoint) subject() string { return bus.StatePrefix + cmp.Or(c.Name, string(c.Owner)) }

// Save stores the JSON of the state as of event seq.
func (c Checkpoint) Save(ctx context.Context, conn *bus.Conn, seq uint64, state json.RawMessage) error {
	msg, err := conn.SignMessage(c.subject(), stored{c.Version, seq, state})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	if _, err := conn.Put(ctx, "", msg); err != nil {
		return fmt.Errorf("save checkpoint: %w", err)
	}
	return nil
}

// Load fills state and returns its sequence. If the checkpoint is missing,
// forged, of another version or ahead of the log, the result is 0 and state is untouched.
func (c Checkpoint) Load(ctx context.Context, conn *bus.Conn, state any) (uint64, error) {
	msg, err := conn.LastMessage(ctx, bus.StateStream, c.subject())
	if err != nil {
		return 0, fmt.Errorf("load checkpoint: %w", err)
	} else if msg.Sequence == 0 {
		return 0, nil
	}
	var saved stored
	if _, err := conn.OpenMessage(c.Owner, c.subject(), msg.Header, msg.Data, &saved); err != nil {
		conn.Log().Warn("ignoring the checkpoint", "reason", err)
		return 0, nil
	}
	// A power cut can leave a checkpoint of events that it took from the log.
	if head, err := conn.Head(ctx); err != nil || saved.Version != c.Version || saved.Seq > head {
		return 0, err
	}
	return saved.Seq, json.Unmarshal(saved.State, state)
}
