// Package review is a reviewer's side of the hitl service: reading approvals from the log, and giving commands.
package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
)

// Approval is a request as a reviewer sees it. All its text may come from a page or an agent.
type Approval = approval.Approval

// MaxNote bounds a reviewer's note, in characters.
const MaxNote = 2000

// ErrTooLate means that the approval got another outcome first.
var ErrTooLate = errors.New("this answer does not count")

// ErrGone means that an approval was not taken, since its effect could not follow.
var ErrGone = errors.New("can no longer happen")

// Answer is a reviewer's decision.
type Answer struct {
	Approve       bool     `json:"approve"`
	Reviewer      string   `json:"reviewer"`
	Aliases       []string `json:"aliases,omitempty"` // the reviewer's account and groups
	Channel       string   `json:"channel,omitempty"` // "" is the terminal
	Note          string   `json:"note,omitempty"`
	events.Choice          // of an approval
}

// DecideCommand names the command that takes a DecideRequest.
const DecideCommand = "approval.decide"

// DecideRequest is an answer on its way to the service.
type DecideRequest struct {
	Answer
	Session  string `json:"session"`
	Approval string `json:"approval"`
	Seq      uint64 `json:"seq"` // of the request that the reviewer saw
}

// DecideReply says what became of it.
type DecideReply struct {
	Counted bool `json:"counted"`
	Missing int  `json:"missing,omitempty"` // approvals that a quorum still needs
	// Gone says why an approval was not taken: the request can no longer happen.
	Gone string `json:"gone,omitempty"`
}

// Validate checks the answer against its limits.
func (a Answer) Validate() error {
	if a.Reviewer == "" {
		return errors.New("an answer must name its reviewer")
	}
	if utf8.RuneCountInString(a.Note) > MaxNote {
		return fmt.Errorf("a note has at most %d characters", MaxNote)
	}
	return nil
}

// Outcome is the answer as the log would have it.
func (a Answer) Outcome() events.ApprovalResolved {
	r := events.ApprovalResolved{Outcome: events.Rejected, Reviewer: a.Reviewer, Channel: cmp.Or(a.Channel, events.ChannelCLI), Note: a.Note}
	if a.Approve {
		r.Outcome, r.Choice = events.Approved, a.Choice
	}
	if r.For == events.ForOnce {
		r.For = ""
	}
	return r
}

// Logs calls visit for each of several logs, while that log is open.
type Logs func(ctx context.Context, visit func(context.Context, *bus.Conn) error) error

// Kinds are the events of an approval that people were asked for.
var Kinds = []events.Kind{events.KindApprovalRequested, events.KindApprovalVoted, events.KindApprovalResolved}

// Read returns a ledger of one approval, from the events after a sequence. The session may be "*".
func Read(ctx context.Context, conn *bus.Conn, session, id string, after uint64) (*approval.Ledger, error) {
	ledger := approval.NewLedger()
	return ledger, ReadInto(ctx, conn, Select(session, id, after), ledger)
}

// Select picks the events of one approval.
func Select(session, id string, after uint64) bus.Selection {
	selection := bus.Selection{After: after}
	for _, kind := range Kinds {
		selection.Filters = append(selection.Filters, events.Event{Kind: kind, Scope: events.Scope{Session: session, Approval: id}}.Subject())
	}
	return selection
}

// ReadInto adds the selected events to a ledger. It skips one that cannot be decoded, which the audit shows.
func ReadInto(ctx context.Context, conn *bus.Conn, selection bus.Selection, ledger *approval.Ledger) error {
	return conn.ScanEvents(ctx, selection, func(e events.Event) { _, _ = ledger.Apply(e) })
}

// Decide answers an approval that was read from the log, and returns it with its
// outcome, or still pending with Missing set. If the outcome is not this answer, the error is ErrTooLate.
func Decide(ctx context.Context, conn *bus.Conn, a Approval, answer Answer) (Approval, error) {
	var reply DecideReply
	if a.Status == approval.Pending {
		var err error
		reply, err = rpc.Command[DecideRequest, DecideReply](ctx, conn, DecideCommand, DecideRequest{answer, a.Session, a.ID, a.Seq})
		if errors.Is(err, rpc.ErrNoService) {
			return a, fmt.Errorf("hitl: %w; start it and answer again", rpc.ErrNoService)
		}
		if err != nil {
			return a, err
		}
		a.Missing = reply.Missing
		if a.Missing > 0 {
			return a, nil
		}
		// A reply is not signed, so the outcome is taken from the log.
		err = readOutcome(ctx, conn, &a)
		if reply.Gone != "" && (a.Status == approval.Pending || a.Status == string(events.Withdrawn)) {
			return a, fmt.Errorf("approval %s %w: %s", a.ID, ErrGone, termtext.Line(reply.Gone, MaxNote))
		} else if err != nil {
			return a, err
		}
	}
	if !reply.Counted || a.Status != string(answer.Outcome().Outcome) {
		return a, fmt.Errorf("approval %s is already %s: %w", a.ID, a.Status, ErrTooLate)
	}
	return a, nil
}

func readOutcome(ctx context.Context, conn *bus.Conn, a *Approval) error {
	subject := events.Event{Kind: events.KindApprovalResolved, Scope: events.Scope{Session: a.Session, Approval: a.ID}}.Subject()
	e, found, err := conn.First(ctx, subject)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("the hitl service recorded no outcome for approval %s: see its log", a.ID)
	}
	outcome, err := events.Decode[events.ApprovalResolved](e)
	if err == nil {
		a.Resolve(e, outcome)
	}
	return err
}
