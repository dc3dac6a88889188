package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const defaultWait = 25 * time.Second

// Pass takes an effect of this call through the gate. If a person must decide,
// the agent is answered now, and Pass returns when the person has.
func (c *Call) Pass(effect events.Effect, recheck func(held bool) error, do func(context.Context) error) error {
	effect.Driver, effect.Withheld = c.driver, c.driver != ""
	return c.gate.Pass(c.ctx, gate.Passage{
		Scope: c.scope, Effect: effect, Recheck: recheck,
		Held: func(h *gate.Hold) { c.await(h) },
		Do: func(permit gate.Permit) error {
			c.acted, c.settled, c.effects = true, false, c.effects+1
			c.becomeActor(effect, permit)
			// Input that has begun is finished, even if the client gives up.
			deadline, _ := c.ctx.Deadline()
			ctx, cancel := context.WithDeadline(c.trace, deadline)
			defer cancel()
			return do(ctx)
		},
	})
}

// await answers the agent that the call is held, frees the queue, and returns when the call has its turn again.
func (c *Call) await(h *gate.Hold) {
	c.mu.Lock()
	c.hold, c.told = h, c.driver != "" // a driver's hold is none of the agent's business
	c.answered = true
	c.calls.addHeld(c)
	c.mu.Unlock()
	if !c.silent {
		c.reply(c.seal(heldResult(h, false)))
	}
	c.leaveQueue()
	c.changed.Notify()
	if c.cfg.PictureHeld {
		c.keepPicture(momentHeld)
	}

	<-h.Resolved()
	c.renew()
	if outcome, _ := h.Outcome(); outcome == events.Withdrawn {
		return // it will not touch the page again
	}
	c.mu.Lock()
	if c.turn == nil {
		c.turn = c.queue.join()
	}
	t := c.turn
	c.mu.Unlock()
	<-t.ready
	c.finishPictures()
	c.renew()
	c.resumed = time.Now()
}

// renew gives the call the time of a whole call again, unless a takeover has stopped it.
func (c *Call) renew() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop()
	c.ctx, c.stop = context.WithTimeout(c.trace, toolspec.CallLimit-replyMargin)
	if c.abort = c.stop; c.ousted {
		c.stop()
	}
}

// requeueResolved runs in log order, so a call that was approved goes ahead of any that came after the approval.
func (s *Session) requeueResolved() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls.held {
		if outcome, _ := c.hold.Outcome(); c.final == nil && c.turn == nil && outcome != "" && outcome != events.Withdrawn {
			c.turn = s.queue.join()
		}
	}
}

// Supersede withdraws every hold, because this call is about to give the page other input.
func (c *Call) Supersede() {
	c.mu.Lock()
	c.calls.moveOn(c)
	var holds []*gate.Hold
	for _, held := range c.calls.held {
		if held != c && held.hold.Withdraw("another call changed the page first") {
			held.told, held.replayed = true, true
			holds = append(holds, held.hold)
		}
	}
	requests := slices.Clone(c.traffic.holds)
	c.mu.Unlock()
	for _, request := range requests {
		if request.Withdraw("another call changed the page first") {
			holds = append(holds, request.Hold)
		}
		<-request.done // a tab thaws only then
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range holds {
		c.traffic.note(fmt.Sprintf("approval %s was withdrawn by this call: %s was not done", h.ID, describe(h.Effect)))
	}
}

// describe puts an effect into a few words.
func describe(e events.Effect) string {
	switch {
	case e.Verb == events.VerbDownload && e.Value != nil:
		return fmt.Sprintf("the download of %q", clipURL(e.Value.Files[0]))
	case e.Request != nil && e.Request.URL != "":
		return e.Request.Method + " " + clipURL(e.Request.URL)
	case e.Request != nil:
		return fmt.Sprintf("a connection to %s:%d", e.Request.Host, e.Request.Port)
	case e.Target != nil && e.Target.Name != "":
		return fmt.Sprintf("%s on %q", e.Verb, clipURL(e.Target.Name))
	}
	return e.Verb
}

func heldResult(h *gate.Hold, unprompted bool) result.Object {
	what := "Held for a person: " + describe(h.Effect) + "."
	if unprompted {
		what = "This call did nothing, because the page has sent something that is held for a person: " + describe(h.Effect) + "."
	}
	return result.New(events.StatusHeld).Join(h.Terms()).WithText("reason", h.Decision.Reason).
		With("message", what).
		With("next", result.Clean{Value: "Call ask_human to wait; approval resumes it. " + whereToDecide(h) + " Other input withdraws it."}).
		Untrusted()
}

func whereToDecide(h *gate.Hold) string {
	return "A person decides in `dragon-head console` or with `dragon-head approvals approve " + h.ID + "` (or reject)."
}

// askHuman waits for the latest held call that the agent has not heard the end of.
func (c *Call) askHuman(args toolspec.AskArgs) (result.Object, error) {
	answer := func(approved, pending bool) result.Object {
		return result.Object{}.With("approved", approved).With("pending", pending).With("reason", args.Reason)
	}
	wait := defaultWait
	if args.WaitMS != nil {
		wait = time.Duration(*args.WaitMS) * time.Millisecond
	}
	patience := time.NewTimer(wait)
	defer patience.Stop()
	if !args.Takeover && !c.Driven() {
		c.adoptUnheard("")
	}
	if c.concernsTakeover(args) {
		return c.awaitTakeover(args, patience.C)
	}
	held := c.untold()
	if held == nil {
		return answer(false, false).Join(c.lateNotes()), nil
	}
	c.mu.Lock()
	h := held.hold
	c.mu.Unlock()
	select {
	case <-h.Resolved():
	case <-patience.C:
	case <-c.ctx.Done():
	}
	terms := h.Terms()
	outcome, note := h.Outcome()
	if outcome == "" {
		return answer(false, true).Join(terms).With("next", result.Clean{Value: "Nobody has decided yet; call ask_human again to wait. " + whereToDecide(h)}), nil
	}
	if args.Context && h.Effect.Target != nil {
		terms = terms.With("context", result.Object{}.With("action", result.Clean{Value: h.Effect.Verb}).With("target_signature", result.Clean{Value: h.Effect.Target.Key}))
	}
	terms = terms.WithText("note", note)
	for approved := outcome == events.Approved; ; {
		changed := c.changed.Next()
		c.mu.Lock()
		final, next := held.final, held.hold
		held.told = held.told || final != nil && c.ctx.Err() == nil
		c.mu.Unlock()
		switch {
		case final != nil:
			return answer(approved && final.Status() != events.StatusVoid, false).Join(terms).With("result", final).Join(c.lateNotes()).Untrusted(), nil
		case next != h && next.Pending():
			return answer(approved, true).Join(terms).With("result", heldResult(next, false)).Untrusted(), nil
		}
		select {
		case <-changed:
		case <-c.ctx.Done():
			return answer(approved, true).Join(terms), nil
		}
	}
}

// untold returns the held call that ask_human is about: of those whose end the agent has not heard,
// the latest that still waits, or else the latest.
func (s *Session) untold() (latest *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls.held {
		if !c.told && (latest == nil || c.hold.Pending() || !latest.hold.Pending()) {
			latest = c
		}
	}
	return latest
}

// Superseded reports whether another call has withdrawn this one's hold, and so has the page now.
func (c *Call) Superseded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hold != nil && c.turn == nil
}
