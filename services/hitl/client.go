package hitl

import (
	"context"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
)

type (
	// Approval is a request as a reviewer sees it. All its text may come from a page or an agent.
	Approval = approval.Approval
	// Answer is a reviewer's decision.
	Answer = review.Answer
)

const (
	// Pending is the Status of an approval that has no outcome yet.
	Pending = approval.Pending
	// MaxNote bounds a reviewer's note, in characters.
	MaxNote = review.MaxNote
)

// ErrTooLate means that the approval got another outcome first.
var ErrTooLate = review.ErrTooLate

// Waiting reports whether a can still be answered.
func Waiting(a Approval) bool { return review.Waiting(a) }

// Find returns the approvals that match accepts, oldest first. It needs no running service.
func Find(ctx context.Context, conn *bus.Conn, match func(Approval) bool) ([]Approval, error) {
	return review.Find(ctx, conn, match)
}

// Watch calls changed for the approvals that Find would return, and then for each change, until ctx ends.
func Watch(ctx context.Context, conn *bus.Conn, match func(Approval) bool, changed func(Approval)) error {
	return review.Watch(ctx, conn, match, changed)
}

// Decide answers an approval that Find or Watch gave. If the outcome is not this answer, the error is ErrTooLate.
func Decide(ctx context.Context, conn *bus.Conn, a Approval, answer Answer) (Approval, error) {
	return review.Decide(ctx, conn, a, answer)
}

// Standing is an earlier answer that still answers for repeats: a grant, or a remembered rejection.
type Standing = approval.Standing

// FindStanding lists them.
func FindStanding(ctx context.Context, conn *bus.Conn) ([]Standing, error) {
	state, err := review.Current(ctx, conn)
	if err != nil {
		return nil, err
	}
	return state.Standing(time.Now()), nil
}

// Revoke ends one, so that a person is asked again.
func Revoke(ctx context.Context, conn *bus.Conn, approval, reviewer string) error {
	_, err := review.Give(ctx, conn, review.Order{Verb: review.Revoke, Reviewer: reviewer, Approval: approval})
	return err
}
