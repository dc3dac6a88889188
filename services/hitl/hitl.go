// Package hitl is the service that puts held effects before people, and gives each exactly one outcome.
//
// [Run] is the service; any number of replicas may run. Reviewers' tools use [Find], [Watch] and [Decide].
package hitl

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/replay"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
)

const (
	retryInterval      = time.Second // also notices a clock that has jumped
	checkpointInterval = 5 * time.Second
	finishTimeout      = 2 * time.Second
	catchUpTimeout     = 5 * time.Second
)

// Config is what the service needs.
type Config struct {
	Bus         *bus.Conn // in the hitl role
	TrustClient bool      // honour the agent's own ask_human
	Elicitation bool      // honour a person's answer to the MCP client's form
	// Channels reach people. They run while the service is ready, and an error from one stops it.
	Channels []func(context.Context, *bus.Conn) error
	Answers  *Answers // the standing ones
	Access   config.Access
	Patterns map[string]string // the operator's own kinds of personal data
	Log      *slog.Logger
	Ready    func() // optional: told once the service has caught up with the log
}

type service struct {
	Config
	trusted []string // the channels whose relayed answers count

	// answering is held from a standing approval's event until it is stored, so that the next write finds it.
	answering sync.Mutex

	reader *replay.Reader // guards state
	state  *approval.State
	sent   map[sentKey]bool // steps that are in the log but not yet in state; used by Run's goroutine only
}

type sentKey struct {
	approval string
	kind     events.Kind
}

// Run serves until ctx ends.
//
// Every replica reads every event and acknowledges none. It publishes only what
// its state says is still owed, by compare-and-set, so history, a duplicate or a
// rival replica causes no second event.
func Run(ctx context.Context, cfg Config) error {
	s := &service{Config: cfg, state: approval.NewState()}
	if cfg.TrustClient {
		s.trusted = append(s.trusted, events.ChannelAskHuman)
	}
	if cfg.Elicitation {
		s.trusted = append(s.trusted, events.ChannelElicitation)
	}
	if err := s.run(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *service) run(ctx context.Context) (err error) {
	var channels sync.WaitGroup
	defer channels.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.reader, err = replay.Start(ctx, s.Bus, replay.Config{
		Kinds: approval.Kinds, Apply: s.apply, Checkpoint: review.Checkpoint, State: s.state, SaveEvery: checkpointInterval,
	})
	if err != nil {
		return err
	}
	defer s.reader.Stop()
	if err := rpc.Serve(ctx, s.Bus, review.DecideCommand, s.decide); err != nil {
		return err
	}
	if err := rpc.Serve(ctx, s.Bus, review.OrderCommand, s.order); err != nil {
		return err
	}
	s.logLifted(ctx)
	channels.Go(func() { s.watchOpenings(ctx) })
	failed := make(chan error, len(s.Channels))
	for _, run := range s.Channels {
		channels.Go(func() {
			if err := run(ctx, s.Bus); err != nil && ctx.Err() == nil {
				failed <- err
			}
		})
	}
	if s.Ready != nil {
		s.Ready()
	}

	for {
		_, changed := s.reader.Position()
		next := s.react(ctx)
		select {
		case err := <-failed:
			return err
		case <-changed:
		case <-time.After(time.Until(next)):
		case <-ctx.Done():
			s.finish(ctx)
			return nil
		}
	}
}

func (s *service) apply(e events.Event) error {
	if e.Kind == events.KindApprovalRelayed {
		if r, err := events.Decode[events.ApprovalRelayed](e); err != nil || !slices.Contains(s.trusted, r.Channel) || !s.Access.MayReview(e.Caller, e.Caller) {
			s.Log.Warn("ignoring an answer from the MCP client, since approval.trust_client or approval.elicitation is off, or the caller is not its own reviewer", "approval", e.Approval)
			e.Data = []byte("{}") // an answer through no channel counts for nothing
		}
	}
	return s.state.Apply(e)
}

// react publishes what is due, and returns when to look again.
func (s *service) react(ctx context.Context) time.Time {
	now := time.Now()
	s.reader.Lock()
	steps, next := s.state.Due(now, s.trusted), s.state.NextExpiry(now, now.Add(retryInterval))
	s.reader.Unlock()
	sent := make(map[sentKey]bool, len(steps))
	for _, step := range steps {
		key := sentKey{step.Scope.Approval + step.Key, step.Payload.Kind()}
		if !s.sent[key] {
			if why, err := s.obstacle(ctx, step); why != "" || err != nil {
				continue // the client's approval waits until the request is withdrawn, or its worker answers
			}
			if err := s.publish(ctx, s.withStanding(ctx, step)); err != nil && !errors.Is(err, bus.ErrConflict) {
				if ctx.Err() == nil {
					s.Log.WarnContext(telemetry.Continue(ctx, step.Trace), "will try again", "approval", key.approval, "error", err)
				}
				continue
			}
		}
		sent[key] = true
	}
	s.sent = sent
	return next
}

// publish returns ErrConflict if the log already has such an event.
func (s *service) publish(ctx context.Context, step approval.Step) error {
	if r, ok := step.Payload.(events.ApprovalResolved); ok && reach.Stands(r.For) {
		return s.publishStanding(ctx, step, r)
	} else if ok && r.Outcome == events.Approved && step.Lasting != nil && reach.Stands(step.Lasting.For) {
		return s.publishFollowUp(ctx, step)
	}
	return s.append(ctx, step)
}

func (s *service) append(ctx context.Context, step approval.Step) error {
	if step.Key != "" {
		_, err := s.Bus.PublishKeyed(ctx, step.Key, step.Scope, step.Payload)
		return err
	}
	e, err := s.Bus.PublishOnce(telemetry.Continue(ctx, step.Trace), step.Scope, step.Payload)
	if errors.Is(err, bus.ErrConflict) && e.Seq < step.Seq {
		// The decision repeats one that was dealt with so long ago that the state had forgotten it.
		s.reader.Lock()
		defer s.reader.Unlock()
		delete(s.state.Holds, step.Scope.Approval)
	}
	return err
}

// decide leaves the approval with an outcome, and says whether it is the reviewer's.
func (s *service) decide(ctx context.Context, req review.DecideRequest) (review.DecideReply, error) {
	if err := req.Validate(); err != nil {
		return review.DecideReply{}, err
	}
	req.Note = s.maskNote(ctx, req.Session, req.Seq, live.Request{Reviewer: req.Reviewer, Aliases: req.Aliases, Text: req.Note})
	step, open, err := s.stepFor(ctx, req)
	if err != nil || !open {
		return review.DecideReply{}, err
	}
	if why, err := s.obstacle(ctx, step); why != "" || err != nil {
		return review.DecideReply{Gone: why}, err
	}
	if _, isVote := step.Payload.(events.ApprovalVoted); isVote {
		return s.vote(ctx, step)
	}
	err = s.publish(ctx, step)
	if errors.Is(err, bus.ErrConflict) {
		return review.DecideReply{}, nil
	}
	logged, _ := step.Payload.(events.ApprovalResolved)
	logged.Group = "" // stepFor has added it
	return review.DecideReply{Counted: err == nil && logged == req.Outcome()}, err
}

// vote records a vote, and the outcome too if that makes the quorum.
func (s *service) vote(ctx context.Context, step approval.Step) (review.DecideReply, error) {
	e, err := s.Bus.Publish(telemetry.Continue(ctx, step.Trace), step.Scope, step.Payload)
	if err == nil {
		err = s.lockAt(ctx, e.Seq)
	}
	if err != nil {
		return review.DecideReply{}, err
	}
	missing := 0
	if hold := s.state.Hold(e.Session, e.Approval); hold != nil {
		missing = hold.Quorum() - len(hold.Votes)
	}
	due := s.state.Due(time.Now(), s.trusted)
	s.reader.Unlock()
	for _, step := range due {
		if step.Scope.Approval != e.Approval {
			continue
		}
		if err := s.publish(ctx, step); err != nil && !errors.Is(err, bus.ErrConflict) {
			return review.DecideReply{}, err
		}
	}
	return review.DecideReply{Counted: true, Missing: max(missing, 0)}, nil
}

// lockAt locks the state once this replica has read the log up to seq.
func (s *service) lockAt(ctx context.Context, seq uint64) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if s.reader.Await(ctx, seq) != nil {
		return errors.New("the hitl service is behind the log: try again")
	}
	s.reader.Lock()
	return nil
}

// stepFor waits until this replica has seen as much of the log as the reviewer had.
func (s *service) stepFor(ctx context.Context, req review.DecideRequest) (step approval.Step, open bool, err error) {
	if err := s.lockAt(ctx, req.Seq); err != nil {
		return step, false, err
	}
	defer s.reader.Unlock()
	hold := s.state.Hold(req.Session, req.Approval)
	if hold == nil {
		return step, false, nil
	}
	if err := s.Access.CheckReviewer(hold.Scope.Caller, req.Reviewer, req.Aliases...); err != nil {
		return step, false, err
	}
	if terms := hold.Request.Terms; !terms.Admits(req.Reviewer, req.Aliases...) {
		return step, false, fmt.Errorf("rule %q lets only these answer: %s", hold.Request.Rule, strings.Join(terms.Approvers, ", "))
	}
	if err := reach.Check(hold.Request, req.Choice); err != nil && req.Approve {
		return step, false, fmt.Errorf("%w; the request is still open", err)
	}
	var approvers []string
	if terms := hold.Request.Terms; terms != nil {
		approvers = terms.Approvers
	}
	outcome := req.Outcome()
	outcome.Group = events.AdmittingGroup(req.Aliases, approvers, s.Access[hold.Scope.Caller].Reviewers)
	return hold.Answer(outcome, events.Account(req.Aliases), time.Now(), s.trusted), true, nil
}

// finish publishes what the last events call for, such as the approvals of sessions that closed at shutdown.
func (s *service) finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	if s.reader.CatchUp(ctx) == nil { // otherwise the next start does it
		s.react(ctx)
	}
}
