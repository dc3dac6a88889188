package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxDone bounds the steps that one call logs, to keep its last event within the log's limit.
const maxDone = 1024

func stillRunning() result.Object {
	return result.New(events.StatusRunning).With("message", result.Clean{Value: "The skill is still running. Repeat this call to wait for it; that does not start it again."})
}

// outlast answers "running" for the call if it has no other answer as its time runs out. s.mu is held.
func (c *Call) outlast(deadline time.Time) {
	c.calls.long = append(c.calls.long, c)
	time.AfterFunc(time.Until(deadline)-replyMargin, func() {
		c.spawn(func() {
			c.mu.Lock()
			due := c.final == nil && !c.answered
			c.answered = c.answered || due
			c.mu.Unlock()
			if due {
				c.reply(stillRunning())
			}
		})
	})
}

// Attempt is how one step of a long call went.
type Attempt struct {
	Failure *result.Failure // nil if it succeeded
	Started bool            // it touched the page, so it must not be tried again
	Final   bool            // and no other step may follow either
}

// Step runs one step of a long call, with the time of a whole call. A request that the page has had held meanwhile holds it first.
func (c *Call) Step(run func() error) (a Attempt) {
	cancelled := func() bool { return errors.Is(c.ctx.Err(), context.Canceled) || c.life.Err() != nil }
	if !cancelled() {
		c.renew()
	}
	if cancelled() {
		return Attempt{Failure: gate.Cancelled(c.ctx), Final: true}
	}
	before := c.effects
	c.settled = true
	err := c.Heed()
	if err == nil {
		err = run()
	}
	if a.Started = c.effects > before; err != nil {
		a.Failure = c.explain(err)
		a.Final = cancelled() || slices.Contains([]events.Status{events.StatusRejected, events.StatusExpired, events.StatusVoid, events.StatusUnknown}, a.Failure.Status)
	}
	return a
}

// Did has a step logged with the call's result.
func (c *Call) Did(step events.DoneStep) {
	if len(c.done) < maxDone {
		c.done = append(c.done, step)
	}
}

// HandOff asks for a person to take the page over, and does not wait for one.
func (c *Call) HandOff(reason string) error {
	c.adjust(func(*traffic) { c.takeover.ended = nil })
	return c.wish(reason)
}
