package hitl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/hitl/internal/answers"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
)

var errRepeated = errors.New("the order has been carried out already")

// order records a reviewer's order, and returns once this replica has read it back.
func (s *service) order(ctx context.Context, o review.Order) (uint64, error) {
	if err := (review.Answer{Reviewer: o.Reviewer, Note: o.Note}).Validate(); err != nil {
		return 0, err
	}
	o.Note = s.maskNote(ctx, o.Session, o.Seq, live.Request{Reviewer: o.Reviewer, Aliases: o.Aliases, Text: o.Note})
	if err := s.lockAt(ctx, o.Seq); err != nil {
		return 0, err
	}
	step, err := stepForOrder(s.state, s.Access, o, time.Now())
	seq := s.state.Seq
	s.reader.Unlock()
	if errors.Is(err, errRepeated) {
		return seq, nil
	}
	if errors.Is(err, answers.ErrNotFound) {
		var a answers.Answer
		a, err = s.Answers.Revoke(ctx, o.Approval, o.Reviewer, o.Aliases...)
		step = revocation(approval.Standing{Caller: a.Caller}, o) // its session may be in another log
	}
	if err != nil {
		return 0, err
	}
	e, err := s.Bus.PublishKeyed(ctx, step.Key, step.Scope, step.Payload)
	if err != nil || o.Verb == review.Stop {
		return e.Seq, err
	}
	if err := s.lockAt(ctx, e.Seq); err != nil {
		return 0, err
	}
	defer s.reader.Unlock()
	if o.Verb == review.Drive && s.state.Sessions[o.Session].Driver() != o.Reviewer {
		return 0, errors.New("somebody else took the session over first")
	}
	return e.Seq, nil
}

func revocation(a approval.Standing, o review.Order) approval.Step {
	scope := events.Scope{Session: a.Session, Caller: a.Caller}
	return approval.Step{Scope: scope, Key: o.Approval, Payload: events.GrantRevoked{Approval: o.Approval, Reviewer: o.Reviewer}}
}

func stepForOrder(state *approval.State, access config.Access, o review.Order, now time.Time) (approval.Step, error) {
	if o.Verb == review.Revoke {
		all := state.Standing(now)
		i := slices.IndexFunc(all, func(a approval.Standing) bool { return a.Approval == o.Approval })
		if i < 0 {
			return approval.Step{}, answers.ErrNotFound
		}
		if err := all[i].CheckRevoker(o.Reviewer, o.Aliases...); err != nil {
			return approval.Step{}, err
		}
		return revocation(all[i], o), access.CheckReviewer(all[i].Caller, o.Reviewer, o.Aliases...)
	}
	at := state.Sessions[o.Session]
	if at == nil || at.Key == "" {
		return approval.Step{}, errors.New("the session is not running")
	}
	check := access.CheckReviewer
	if o.Verb == review.Drive {
		check = access.CheckDriver
	}
	if err := check(at.Scope.Caller, o.Reviewer, o.Aliases...); err != nil {
		return approval.Step{}, err
	}
	switch {
	case o.Verb == review.Stop:
		return approval.Step{Scope: at.Scope, Key: o.Session, Payload: events.SessionStopped{Reviewer: o.Reviewer, Note: o.Note}}, nil
	case o.Verb == review.Drive && at.Driver() == o.Reviewer:
		return approval.Step{}, errRepeated
	case o.Verb == review.Drive && at.Drive != nil:
		return approval.Step{}, fmt.Errorf("%s is already driving", at.Driver())
	case o.Verb == review.Drive:
		return at.Step(events.TakeoverStarted{Driver: o.Reviewer, Expires: now.Add(approval.DriveLimit)}), nil
	case o.Verb == review.HandBack && o.Seen != "" && o.Seen != at.Phase():
		return approval.Step{}, errors.New("the takeover has begun or ended since your page showed it, so nothing was done: look again")
	case o.Verb == review.HandBack && at.Drive != nil && at.Driver() != o.Reviewer:
		return at.Step(events.TakeoverEnded{Outcome: events.TakeoverInterrupted, Reviewer: o.Reviewer, Note: o.Note}), nil
	case o.Verb == review.HandBack && at.Drive != nil:
		return at.Step(events.TakeoverEnded{Outcome: events.TakeoverDone, Reviewer: o.Reviewer, Note: o.Note}), nil
	case o.Verb == review.HandBack && at.Asked != nil:
		return at.Step(events.TakeoverEnded{Outcome: events.TakeoverDeclined, Reviewer: o.Reviewer, Note: o.Note}), nil
	case o.Verb == review.HandBack:
		return approval.Step{}, errors.New("the agent already has the session")
	}
	return approval.Step{}, fmt.Errorf("this hitl service knows no order %q: run the same version of everything", o.Verb)
}
