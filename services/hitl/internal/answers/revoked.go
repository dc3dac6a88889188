package answers

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
)

// With no server running there is no log to write to, so the latest revocations are kept in one item.
const (
	revokedKind, revokedName = "revoked", "latest"
	maxRevocations           = 256
	maxDoes                  = 400 // characters
)

// Lift revokes a rejection whose server does not run. The next server on its log logs that.
func (s *Store) Lift(ctx context.Context, rejection approval.Standing, reviewer string, aliases ...string) error {
	if err := cmp.Or(s.access.CheckReviewer(rejection.Caller, reviewer, aliases...), rejection.CheckRevoker(reviewer, aliases...)); err != nil {
		return err
	}
	return s.noteRevocation(ctx, rejection, reviewer)
}

func (s *Store) noteRevocation(ctx context.Context, a approval.Standing, reviewer string) error {
	does := []rune(a.Title())
	r := changes.Revocation{
		Time: time.Now().UTC(), Approval: a.Approval, Reviewer: reviewer, Caller: a.Caller, Answer: a.Outcome, Does: string(does[:min(len(does), maxDoes)]),
	}
	return s.items.Change(ctx, revokedKind, revokedName, func(data []byte) ([]byte, error) {
		all := decodeRevocations(data)
		return json.Marshal(append(all[max(0, len(all)+1-maxRevocations):], r))
	})
}

// Revocations returns those that were noted, oldest first.
func (s *Store) Revocations(ctx context.Context) ([]changes.Revocation, error) {
	data, err := s.items.Read(ctx, revokedKind, revokedName)
	return decodeRevocations(data), err
}

// decodeRevocations takes a damaged item for an empty one, which leaves every rejection in force.
func decodeRevocations(data []byte) (all []changes.Revocation) {
	if json.Unmarshal(data, &all) != nil {
		return nil
	}
	return all
}

// Lifted returns the noted revocation of a rejection, if there is one.
func Lifted(noted []changes.Revocation, a approval.Standing) (changes.Revocation, bool) {
	i := slices.IndexFunc(noted, func(r changes.Revocation) bool { return r.Approval == a.Approval })
	if i < 0 || a.Outcome != events.Rejected {
		return changes.Revocation{}, false
	}
	return noted[i], true
}
