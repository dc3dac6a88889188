package session

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	wishLimit = 15 * time.Minute
	// takeoverGrace is how long after its expiry a takeover ends without hitl's word, in case hitl has gone.
	takeoverGrace = 5 * time.Second
	// handBackLimit bounds hiding the fields that the driver filled.
	handBackLimit = 5 * time.Second
)

// takeover is who has the session. It is guarded by Session.mu.
type takeover struct {
	wished   bool
	driver   string
	leaving  int                   // hand-backs that are still masking what was typed
	ended    *events.TakeoverEnded // the last, until the agent has heard of it
	backstop *time.Timer
	spans    []span

	newestTab int
	lastInput time.Time       // of the driver's latest click or Enter
	trigger   *events.Trigger // that input
}

// veiled reports whether the page is not the agent's to see.
func (t *takeover) veiled() bool { return t.driver != "" || t.leaving > 0 }

// Driven reports whether a person has the session.
func (s *Session) Driven() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.takeover.veiled()
}

// Running is the result of a call that a takeover has turned back.
func Running() result.Object {
	return result.New(events.StatusRunning).With("message", result.Clean{Value: "A person has taken over the page, so this call did nothing. Call ask_human to wait until they hand it back."})
}

// expireAt ends the present takeover, or the wish for one, unless something else does first. s.mu is held.
func (s *Session) expireAt(at time.Time) {
	s.takeover.backstop.Reset(time.Until(at) + takeoverGrace)
}

// takeOver withdraws what the agent has waiting, and stops what it has running.
func (s *Session) takeOver(started events.TakeoverStarted) {
	tabs := s.tabs.Tabs()
	s.adjust(func(t *traffic) {
		if s.takeover.driver != "" {
			return
		}
		s.takeover.driver, s.takeover.ended = started.Driver, nil
		s.takeover.beginSpan()
		for _, tab := range tabs {
			s.takeover.newestTab = tab.Number
		}
		s.expireAt(started.Expires)
		const why = "a person took over the page"
		for _, c := range s.calls.held {
			c.overtaken = true
		}
		following := slices.DeleteFunc(slices.Clone(s.calls.held), func(c *Call) bool { return !c.silent || c.final != nil })
		for _, c := range slices.AppendSeq(following, maps.Values(s.calls.live)) {
			if withdrawn := c.hold != nil && c.hold.Withdraw(why); !withdrawn && (c.silent || c.tool != toolspec.AskHuman) {
				c.ousted = true
				c.abort()
			}
		}
		for _, request := range t.holds {
			request.Withdraw(why)
		}
		for _, p := range s.pictures {
			p.abandon()
		}
	})
}

// handBack gives the page to the agent again, once all that was typed is masked.
func (s *Session) handBack(ended events.TakeoverEnded) {
	defer s.changed.Notify()
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &s.takeover
	t.backstop.Stop()
	if t.driver == "" || s.closing {
		if t.wished {
			t.wished, t.ended = false, &ended
		}
		return
	}
	t.driver, t.trigger = "", nil
	t.leaving++
	for _, c := range s.calls.held {
		if c.driver != "" {
			c.hold.Withdraw("the takeover ended")
		}
	}
	turn := s.queue.join()
	s.running.Go(func() {
		<-turn.ready
		defer turn.leave()
		ctx, cancel := context.WithTimeout(s.life, handBackLimit)
		defer cancel()
		s.cfg.Tools.HandBack(ctx, s)
		s.touched()
		s.adjust(func(traffic *traffic) {
			t.leaving--
			t.endSpan()
			t.wished, t.ended = false, &ended
			traffic.stopped, traffic.notices = nil, notices{notes: []string{"a person had taken over the page, and has handed it back"}}
			s.calls.held = slices.DeleteFunc(s.calls.held, func(c *Call) bool { return c.driver != "" })
		})
	})
}

// forgetTakeover is for an agent that acts without asking how the last takeover ended, which must not answer its next wish. s.mu is held.
func (s *Session) forgetTakeover() {
	if ended := s.takeover.ended; ended != nil && ended.Note != "" {
		s.traffic.note("the person's note on the takeover: " + ended.Note)
	}
	s.takeover.ended = nil
}

// concernsTakeover reports whether an ask_human is about a takeover rather than an approval.
func (c *Call) concernsTakeover(args toolspec.AskArgs) bool {
	held := c.untold()
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &c.takeover
	return args.Takeover || t.veiled() || t.wished && held == nil || t.ended != nil && (held == nil || held.overtaken)
}

// awaitTakeover asks for a driver if the agent wants one and there is none, and waits for the page to come back.
func (c *Call) awaitTakeover(args toolspec.AskArgs, patience <-chan time.Time) (result.Object, error) {
	if args.Takeover {
		if err := c.wish(args.Reason); err != nil {
			return nil, err
		}
	}
	for waiting := true; ; {
		changed := c.changed.Next()
		c.mu.Lock()
		t := c.takeover
		if waiting && !t.veiled() {
			c.takeover.ended = nil
		}
		c.mu.Unlock()
		switch {
		case c.life.Err() != nil:
			return nil, gate.Cancelled(c.life)
		case waiting && !t.veiled() && !t.wished:
			return c.afterTakeover(t.ended), nil
		case !waiting:
			message := "Nobody has taken over yet. A person does so in the review console (`dragon-head console`). Repeat this call to keep waiting."
			if t.veiled() || !t.wished {
				message = "A person has the page. Repeat this call to keep waiting."
			}
			return result.New(events.StatusRunning).With("approved", false).With("pending", true).With("message", result.Clean{Value: message}), nil
		}
		select {
		case <-changed:
		case <-patience:
			waiting = false
		case <-c.ctx.Done():
			waiting = false
		}
	}
}

func (c *Call) wish(reason string) error {
	expires := time.Now().Add(wishLimit)
	c.mu.Lock()
	t := &c.takeover
	needed := !t.wished && !t.veiled() && t.ended == nil
	if needed {
		t.wished = true
		c.expireAt(expires)
	}
	c.mu.Unlock()
	if !needed {
		return nil
	}
	request := events.TakeoverRequested{Reason: c.masker.Text(reason, ""), Expires: expires}
	if tab := c.tabs.Current(); tab != nil {
		request.URL = view.Clip(c.PageFacts(tab, "").URL, maxFactText)
	}
	if _, err := c.cfg.Bus.Publish(context.WithoutCancel(c.trace), c.scope, request); err != nil {
		c.adjust(func(*traffic) { t.wished = false })
		return gate.LogUnavailable(err)
	}
	return nil
}

// afterTakeover tells how it ended. ended is nil if another call has heard that already.
func (c *Call) afterTakeover(ended *events.TakeoverEnded) result.Object {
	if ended == nil {
		return result.Object{}.With("approved", false).With("pending", false)
	}
	status := map[events.TakeoverOutcome]events.Status{events.TakeoverDone: events.StatusOK, events.TakeoverDeclined: events.StatusRejected, events.TakeoverExpired: events.StatusExpired}[ended.Outcome]
	o := result.New(status).With("approved", status == events.StatusOK).With("pending", false).With("takeover", result.Clean{Value: ended.Outcome}).WithText("note", ended.Note)
	if ended.Outcome == events.TakeoverDeclined {
		return o
	}
	return o.Join(c.cfg.Tools.Report(c))
}
