package hitl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/answers"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
)

const (
	// lookupTimeout leaves time to ask a person before the browser gives up on hitl.
	lookupTimeout = time.Second
	// openingInterval is how soon a revocation through another server closes a private address here.
	openingInterval = time.Second
)

// Answers holds the approvals that were given for always or for a site.
type Answers = answers.Store

// StandingAnswer is one of them.
type StandingAnswer = answers.Answer

// OpenAnswers returns those that the settings describe: on conn if they name a NATS server, and otherwise in the state directory. It touches nothing.
func OpenAnswers(cfg *config.Config, conn *bus.Conn) *Answers { return answers.Open(cfg, conn) }

// withStanding returns the step that approves a request, if a standing answer covers it, and otherwise the step itself.
func (s *service) withStanding(ctx context.Context, step approval.Step) approval.Step {
	if !step.Open {
		return step
	}
	s.answering.Lock()
	defer s.answering.Unlock()
	lookup, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	a, err := s.Answers.Covering(lookup, step.Scope.Caller, step.Request)
	if a.Approval != "" {
		granted := approval.Granted(a.Approval)
		granted.GrantedBy = a.Reviewer
		step.Payload = granted
	} else if err != nil && ctx.Err() == nil {
		s.Log.Warn("going on without the standing answers", "approval", step.Scope.Approval, "error", err)
	}
	return step
}

// publishStanding logs an approval and then stores it, so that none stands which the log does not have.
func (s *service) publishStanding(ctx context.Context, step approval.Step, r events.ApprovalResolved) error {
	if err := s.Answers.CheckRoom(ctx); err != nil && r.Channel == events.ChannelElicitation {
		// A form cannot be answered twice, and the person has approved this much.
		s.Log.Warn("approving only once", "approval", step.Scope.Approval, "error", err)
		r.Choice = events.Choice{}
		step.Payload = r
		return s.append(ctx, step)
	} else if err != nil {
		return fmt.Errorf("%w; the request is still open", err)
	}
	s.answering.Lock()
	defer s.answering.Unlock()
	if err := s.append(ctx, step); err != nil {
		return err
	}
	if err := s.Answers.Add(ctx, answers.New(step.Scope, step.Request, r, time.Now())); err != nil {
		return fmt.Errorf("approval %s counts this once, but could not be remembered: %w", step.Scope.Approval, err)
	}
	return nil
}

// publishFollowUp logs that an approval for always covers another write of its step, and then stores it for that write's shape too.
func (s *service) publishFollowUp(ctx context.Context, step approval.Step) error {
	s.answering.Lock()
	defer s.answering.Unlock()
	if err := s.append(ctx, step); err != nil {
		return err
	}
	step.Scope.Approval = step.Lasting.Grant
	err := s.Answers.CheckRoom(ctx)
	if err == nil {
		err = s.Answers.Add(ctx, answers.New(step.Scope, step.Request, *step.Lasting, time.Now()))
	}
	if err != nil {
		s.Log.Warn("a follow-up write will ask again", "approval", step.Scope.Approval, "error", err)
	}
	return nil
}

// logLifted logs the revocations of rejections that were made while no server ran, which is what ends them. After a failure they stay in force.
func (s *service) logLifted(ctx context.Context) {
	if s.lockAt(ctx, 0) != nil {
		return
	}
	rejections := slices.DeleteFunc(s.state.Standing(time.Now()), func(a approval.Standing) bool { return a.Outcome != events.Rejected })
	s.reader.Unlock()
	if len(rejections) == 0 {
		return
	}
	noted, err := s.Answers.Revocations(ctx)
	for _, a := range rejections {
		if r, lifted := answers.Lifted(noted, a); lifted {
			step := revocation(a, review.Order{Approval: a.Approval, Reviewer: r.Reviewer})
			_, failure := s.Bus.PublishKeyed(ctx, step.Key, step.Scope, step.Payload)
			err = errors.Join(err, failure)
		}
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("a rejection that was revoked may still apply; revoke it again", "error", err)
	}
}

// watchOpenings logs the revocation of each standing answer that keeps a private address open in a session of this log, until ctx ends.
// The servers of one state directory share their answers but not their logs, and a session closes the address only when its own log says so.
func (s *service) watchOpenings(ctx context.Context) {
	tick := time.NewTicker(openingInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if err := s.logRevokedOpenings(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("a private address whose approval was revoked may still be open; will try again", "error", err)
		}
	}
}

func (s *service) logRevokedOpenings(ctx context.Context) error {
	s.reader.Lock()
	open := s.state.Openings()
	s.reader.Unlock()
	if len(open) == 0 {
		return nil
	}
	noted, err := s.Answers.Revocations(ctx)
	for _, r := range noted {
		if open[r.Approval] {
			err = errors.Join(err, s.append(ctx, revocation(approval.Standing{Caller: r.Caller}, review.Order{Approval: r.Approval, Reviewer: r.Reviewer})))
		}
	}
	return err
}
