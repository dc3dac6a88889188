package answers

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
)

// Answer is one standing answer. Its text may come from a page.
type Answer struct {
	approval.Standing
	Shape shape.Shape `json:"shape"` // for a site, only the origin
}

// New returns the answer that an approval leaves standing.
func New(scope events.Scope, request events.ApprovalRequested, r events.ApprovalResolved, at time.Time) Answer {
	a := Answer{approval.Describe(scope, request, r, at.UTC()), reached(r.For, shape.Of(request.Effect))}
	switch {
	case r.For == events.ForSite:
		a.Action = "every change on " + a.Shape.Origin
	case request.Effect.Consent() != "":
		a.Action = plain.Consented(request.Effect)
	case a.Shape.Button != "":
		a.Action += " by " + plain.Quoted(a.Shape.Button)
	}
	return a
}

// reached is the part of a shape that a choice goes by.
func reached(choice events.Reach, s shape.Shape) shape.Shape {
	if choice == events.ForSite {
		return shape.Shape{Origin: s.Origin}
	}
	return s
}

// slot names the item that an answer is kept in. Answers that share one differ only in the fields that were changed.
func (a Answer) slot() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", []string{a.Caller, a.Rule, string(a.For), a.Shape.String()})))
}
