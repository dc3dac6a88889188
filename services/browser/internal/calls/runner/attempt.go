package runner

import (
	"slices"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxDone bounds the steps that one call logs, to keep its last event within the log's limit.
const maxDone = 1024

// Attempt is how one step of a skill went.
type Attempt struct {
	Failure *result.Failure // nil if it succeeded
	Started bool            // it touched the page, so it must not be tried again
	Final   bool            // and no other step may follow either
}

// Attempt runs one step of a skill, with the time of a whole call. A request that the page has had held meanwhile holds it first.
func (c *Call) Attempt(run func() error) (a Attempt) {
	c.renew()
	if c.work.Err() != nil {
		return Attempt{Failure: gate.Cancelled(c.ctx), Final: true}
	}
	before := c.effects
	c.settled = true
	err := c.Watch()
	if err == nil {
		err = run()
	}
	a.Started = c.effects > before
	if err != nil {
		a.Failure = c.explain(err)
		a.Final = c.work.Err() != nil || slices.Contains([]events.Status{events.StatusRejected, events.StatusExpired, events.StatusVoid, events.StatusUnknown}, a.Failure.Status)
	}
	return a
}

// LogStep has a step logged with the call's result.
func (c *Call) LogStep(step events.DoneStep) {
	if len(c.done) < maxDone {
		c.done = append(c.done, step)
	}
}
