package hitl

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
)

const checkTimeout = 5 * time.Second

// obstacle says why a step must not approve its request: the session's worker has gone, or finds that the effect can no longer happen.
// It gives "" for any step but a person's or the client's approval.
func (s *service) obstacle(ctx context.Context, step approval.Step) (string, error) {
	r, resolves := step.Payload.(events.ApprovalResolved)
	_, votes := step.Payload.(events.ApprovalVoted)
	s.reader.Lock()
	at, hold := s.state.Sessions[step.Scope.Session], s.state.Hold(step.Scope.Session, step.Scope.Approval)
	var key string
	if at != nil && hold != nil && hold.Requested && len(hold.Votes) < hold.Quorum() {
		key = at.Key
	}
	s.reader.Unlock()
	if key == "" || !votes && (!resolves || r.Outcome != events.Approved) {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	reply, err := rpc.View(ctx, s.Bus, step.Scope.Session, key, live.Request{Op: live.Check, Approval: step.Scope.Approval})
	if errors.Is(err, rpc.ErrNoService) {
		return review.ServerGone, nil
	} else if err != nil {
		return "", fmt.Errorf("the browser service did not say that the request can still happen (%w); it is still open, so answer again", err)
	}
	return reply.Gone, nil
}
