package hitl

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/hitl/internal/answers"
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
func Waiting(a Approval) bool { return a.Status == Pending && time.Now().Before(a.Expires) }

// Find returns the approvals that match accepts, oldest first. It reads the stream, and so needs no running service.
// No open session is trimmed, so that has every approval that waits.
func Find(ctx context.Context, conn *bus.Conn, match func(Approval) bool) ([]Approval, error) {
	return find(ctx, conn, approval.NewLedger(), match)
}

// FindByID is Find for the approvals whose id starts with prefix. If the stream has none, it reads the archive.
func FindByID(ctx context.Context, conn *bus.Conn, prefix string) ([]Approval, error) {
	match := func(a Approval) bool { return strings.HasPrefix(a.ID, prefix) }
	if found, err := Find(ctx, conn, match); found != nil || err != nil {
		return found, err
	}
	ledger := approval.NewLedger()
	err := archive.ScanEvents(ctx, conn, bus.Select("*", 0, review.Kinds...), func(e events.Event) {
		if strings.HasPrefix(e.Approval, prefix) {
			_, _ = ledger.Apply(e) // the audit shows one that cannot be decoded
		}
	})
	if err != nil {
		return nil, err
	}
	return explain(ctx, conn, ledger, match)
}

// find reads every approval of the stream into ledger, and returns those that match.
func find(ctx context.Context, conn *bus.Conn, ledger *approval.Ledger, match func(Approval) bool) ([]Approval, error) {
	if err := review.ReadInto(ctx, conn, bus.Select("*", 0, review.Kinds...), ledger); err != nil {
		return nil, err
	}
	return explain(ctx, conn, ledger, match)
}

// explain returns the approvals of a ledger that match, with the agent's reasons.
func explain(ctx context.Context, conn *bus.Conn, ledger *approval.Ledger, match func(Approval) bool) ([]Approval, error) {
	var found []Approval
	explained := map[string]bool{}
	for _, a := range ledger.All {
		if !match(*a) {
			continue
		}
		if !explained[a.Session] {
			explained[a.Session] = true
			if err := archive.ScanEvents(ctx, conn, bus.Select(a.Session, a.Seq, events.KindCallAccepted), func(e events.Event) { _, _ = ledger.Apply(e) }); err != nil {
				return nil, err
			}
		}
		found = append(found, *a)
	}
	return found, nil
}

// Watch calls changed for the approvals that Find would return, and then for
// each one that is requested, explained, voted on or resolved. It returns why ctx ended.
func Watch(ctx context.Context, conn *bus.Conn, match func(Approval) bool, changed func(Approval)) error {
	head, err := conn.Head(ctx)
	if err != nil {
		return err
	}
	ledger := approval.NewLedger()
	found, err := find(ctx, conn, ledger, match)
	if err != nil {
		return err
	}
	for _, a := range found {
		changed(a)
	}
	return conn.Tail(ctx, bus.Select("*", head, append(slices.Clone(review.Kinds), events.KindCallAccepted)...), func(r bus.Record) error {
		if conn.Accept(r) {
			list, _ := ledger.Apply(r.Event)
			for _, a := range list {
				changed(*a)
			}
		}
		return nil
	})
}

// Decide answers an approval that Find or Watch gave. If the outcome is not this answer, the error is ErrTooLate.
func Decide(ctx context.Context, conn *bus.Conn, a Approval, answer Answer) (Approval, error) {
	return review.Decide(ctx, conn, a, answer)
}

// Sight is what a session's worker adds to a waiting request.
type Sight = review.Sight

// Look says whether a waiting approval can still happen and, if the reviewer may answer it, puts its real values into it. They must not be stored.
func Look(ctx context.Context, conn *bus.Conn, a *Approval, reviewer string) (Sight, error) {
	e, found, err := conn.First(ctx, events.KindSessionOpened.Filter(a.Session))
	if err != nil || !found {
		return Sight{}, err
	}
	opened, err := events.Decode[events.SessionOpened](e)
	if err != nil {
		return Sight{}, err
	}
	return review.Look(ctx, conn, a, review.Viewer{Name: reviewer, WorkerKey: opened.Key}), nil
}

// IsAnswer reports whether a subject is one on which Decide sends.
func IsAnswer(subject string) bool {
	return strings.HasPrefix(subject, live.CommandPrefix+review.DecideCommand)
}

// Standing is an earlier answer that still answers for repeats: a grant, or a remembered rejection.
type Standing = approval.Standing

// FindStanding lists them. It needs no running service.
func FindStanding(ctx context.Context, conn *bus.Conn) ([]Standing, error) {
	return review.ReadStanding(ctx, conn)
}

// Lifted reports whether a rejection is among the revocations that Answers has noted.
func Lifted(noted []changes.Revocation, a Standing) bool {
	_, lifted := answers.Lifted(noted, a)
	return lifted
}

// Revoke ends one, so that a person is asked again.
func Revoke(ctx context.Context, conn *bus.Conn, approval, reviewer string) error {
	_, err := review.Give(ctx, conn, review.Order{Verb: review.Revoke, Reviewer: reviewer, Approval: approval})
	return err
}
