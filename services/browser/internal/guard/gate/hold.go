package gate

import (
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Hold is an effect that waits for a person.
type Hold struct {
	ID       string // of the approval
	Effect   events.Effect
	Decision events.Decision
	Expires  time.Time

	once     sync.Once
	end      resolution // set before resolved is closed
	resolved chan struct{}
}

type resolution struct {
	outcome    events.Outcome
	note       string
	event      string // the approval.resolved, if it was that
	withdrawn  string // why, if the browser gave up
	remembered bool   // an earlier rejection answered it
}

// settle decides the race between the reviewer and a withdrawal: the first wins.
func (h *Hold) settle(end resolution) (won bool) {
	h.once.Do(func() {
		h.end, won = end, true
		close(h.resolved)
	})
	return won
}

// Withdraw gives the effect up, unless it is resolved already.
func (h *Hold) Withdraw(reason string) bool {
	return h.settle(resolution{outcome: events.Withdrawn, withdrawn: reason})
}

// Resolved is closed when the hold has an outcome.
func (h *Hold) Resolved() <-chan struct{} { return h.resolved }

// Outcome returns the outcome, or "" while there is none, and the reviewer's note.
func (h *Hold) Outcome() (outcome events.Outcome, note string) {
	select {
	case <-h.resolved:
		return h.end.outcome, h.end.note
	default:
		return "", ""
	}
}

// Pending reports whether the hold has no outcome yet.
func (h *Hold) Pending() bool {
	outcome, _ := h.Outcome()
	return outcome == ""
}
