package slack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
)

const maxUnrecorded = 1024

// press is one person's answer to one approval.
type press struct {
	review.Answer
	approval string
	listed   bool // in hitl_bridge.reviewers
}

// refusal is why a press changed nothing, in words for the person who pressed.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errUnknown = refusal("This request is not known here: the server that asked may have stopped.")
	errLost    = refusal("Your answer may not have arrived. Press again, or use the console.")
)

// taker is take, for one log.
type taker func(context.Context, callback) error

// take acts on a press that is known to come from Slack. If it does not count, the person is told why, and the error is that refusal.
func (b *Bridge) take(ctx context.Context, conn *bus.Conn, c callback) error {
	p := press{approval: c.Actions[0].Value, Answer: review.Answer{Channel: events.ChannelSlack}}
	p.Choice, p.Approve = choiceOf(c.Actions[0].ActionID)
	p.Reviewer, p.listed = reviewer(b.cfg.Reviewers, c.User.ID, c.User.Username)

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := b.route(ctx, conn, p)
	if err == nil {
		return nil
	}
	why, refused := errors.AsType[refusal](err)
	if !refused {
		b.log.Error("an answer failed", "approval", p.approval, "error", err)
		why = errLost
	}
	// Slack itself shows at most a warning sign.
	if c.Channel.ID != "" && b.explanations.Allow() {
		go b.tell(context.WithoutCancel(ctx), c, why)
	}
	return why
}

func (b *Bridge) tell(ctx context.Context, c callback, why refusal) {
	if _, err := b.call(ctx, "chat.postEphemeral", object{"channel": c.Channel.ID, "user": c.User.ID, "text": string(why)}); err != nil {
		b.log.Warn("cannot tell a reviewer why their answer did not count", "error", err)
	}
}

// route takes a press to the log that has its approval.
func (b *Bridge) route(ctx context.Context, conn *bus.Conn, p press) error {
	result := b.answer(ctx, conn, p)
	if b.others == nil || !errors.Is(result, errUnknown) {
		return result
	}
	err := b.others(ctx, func(ctx context.Context, conn *bus.Conn) error {
		if errors.Is(result, errUnknown) {
			result = b.answer(ctx, conn, p)
		}
		return nil
	})
	if err != nil && errors.Is(result, errUnknown) {
		return err
	}
	return result
}

// answer refuses a press that would change nothing. That refuses a replay too, at any replica and after any restart.
func (b *Bridge) answer(ctx context.Context, conn *bus.Conn, p press) error {
	ledger, err := review.Read(ctx, conn, "*", p.approval, 0)
	if err != nil {
		return err
	}
	if len(ledger.All) == 0 {
		return errUnknown
	}
	a := *ledger.All[0]
	switch {
	case !b.Access.MayReview(a.Caller, p.Reviewer):
		return refusal("You are not one of this caller's reviewers.")
	case a.Status != approval.Pending && b.resumes(p):
		return b.record(ctx, a, p)
	case a.Status != approval.Pending:
		return tooLate(a)
	case a.Terms.Restricted() && !p.listed:
		return refusal("This rule needs a named reviewer, and your Slack user id is not in hitl_bridge.reviewers.")
	case !a.Terms.Admits(p.Reviewer) && slices.ContainsFunc(a.Terms.Approvers, events.IsAlias):
		return refusal("This rule does not name you. If you are in one of its groups, answer in the console.")
	case !a.Terms.Admits(p.Reviewer):
		return refusal("You are not one of this rule's approvers.")
	case p.Approve && approval.HasVoted(a.Votes, p.Reviewer, ""):
		return refusal("Your vote is already counted.")
	}
	if err := reach.Check(a.ApprovalRequested, p.Choice); err != nil {
		return refusal("That choice is not allowed: " + escape(err.Error()) + ".")
	}
	if a, err = review.Decide(ctx, conn, a, p.Answer); errors.Is(err, review.ErrTooLate) {
		return tooLate(a)
	} else if errors.Is(err, review.ErrGone) {
		return refusal("Not approved: " + escape(err.Error()) + ".")
	} else if err != nil || a.Status == approval.Pending {
		return err
	}
	a.Votes = append(a.Votes, events.ApprovalVoted{Reviewer: p.Reviewer, Channel: p.Channel})
	return b.record(ctx, a, p)
}

func tooLate(a approval.Approval) refusal {
	return refusal(fmt.Sprintf("Approval %s is already %s.", a.ID, a.Status))
}

func (b *Bridge) resumes(p press) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	first, found := b.unrecorded[p.approval]
	return found && first.Outcome() == p.Outcome()
}

// record writes the audit file. If that fails, the same press may try again.
func (b *Bridge) record(ctx context.Context, a approval.Approval, p press) error {
	err := b.audit.record(ctx, a)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		delete(b.unrecorded, a.ID)
		return nil
	}
	if len(b.unrecorded) < maxUnrecorded {
		b.unrecorded[a.ID] = p
	}
	b.log.Error("a decision stands, but is not in the audit file yet", "approval", a.ID, "error", err)
	return refusal("Your answer counted, but the audit file could not be written.")
}
