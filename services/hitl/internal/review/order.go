package review

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/replay"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
)

// OrderCommand names the command that takes an Order.
const OrderCommand = "session.order"

// What a reviewer can order.
const (
	Drive    = "drive"     // take the session over
	HandBack = "hand-back" // end a takeover, or decline the request for one
	Stop     = "stop"      // end the session
	Revoke   = "revoke"    // end a grant, or the memory of a rejection
)

// Order is a reviewer's command that is not an answer to an approval.
type Order struct {
	Verb     string   `json:"verb"`
	Reviewer string   `json:"reviewer"`
	Aliases  []string `json:"aliases,omitempty"` // the reviewer's account and groups
	Session  string   `json:"session"`
	Approval string   `json:"approval,omitempty"` // to revoke
	Note     string   `json:"note,omitempty"`
	Seen     string   `json:"seen,omitempty"` // the session's Phase, as the reviewer saw it
	Seq      uint64   `json:"seq"`            // as far as the reviewer had read the log
}

// Give has the service carry out an order, and returns the sequence of the event that records it.
func Give(ctx context.Context, conn *bus.Conn, o Order) (uint64, error) {
	seq, err := rpc.Command[Order, uint64](ctx, conn, OrderCommand, o)
	if errors.Is(err, rpc.ErrNoService) {
		err = fmt.Errorf("hitl: %w; start it and try again", rpc.ErrNoService)
	}
	return seq, err
}

// Checkpoint holds the service's approval.State.
var Checkpoint = replay.Checkpoint{Owner: events.HITL, Version: approval.Version}

// ReadStanding lists a log's grants and remembered rejections. It needs no running service.
func ReadStanding(ctx context.Context, conn *bus.Conn) ([]approval.Standing, error) {
	state := approval.NewState()
	reader, err := replay.Start(ctx, conn, replay.Config{Kinds: approval.Kinds, Apply: state.Apply, Checkpoint: Checkpoint, State: state})
	if err != nil {
		return nil, err
	}
	reader.Stop()
	return state.Standing(time.Now()), nil
}
