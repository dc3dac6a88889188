package tools

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dragonhead/dragon-head/internal/prose"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	defaultWait = 25 * time.Second
	// loadAge is how long ago the driver may have begun a load for the report to say that it is unfinished.
	loadAge = 30 * time.Second
	// loadWait is how long the report waits for such a load.
	loadWait = 5 * time.Second
)

// planAsk plans an ask_human, which is about either a takeover or a hold. The machine answers the second kind.
func (s *Set) planAsk(args toolspec.AskArgs) (runner.Plan, error) {
	args.Reason = prose.Mask(s.Masker, args.Reason)
	wait := defaultWait
	if args.WaitMS != nil {
		wait = time.Duration(*args.WaitMS) * time.Millisecond
	}
	t := s.Takeover.Status()
	held, sinceTakeover := s.Runner.Askable()
	if args.Takeover || t.Active || t.Requested && !held || t.Ended != nil && !sinceTakeover {
		return runner.Plan{Run: func(c *runner.Call) (result.Object, error) { return s.awaitTakeover(c, args, wait) }}, nil
	}
	plan := runner.Plan{Request: calls.Request{Kind: calls.Ask, Reason: args.Reason, WithContext: args.Context}, Wait: wait, Run: s.followRequest}
	if !held && s.Traffic.HasUnsent() {
		plan.First = s.Traffic.AskForUnsent
	}
	return plan, nil
}

// followRequest reports what became of the page after an approved request that no call had caused.
func (s *Set) followRequest(c *runner.Call) (result.Object, error) {
	viewer := s.Reads.For(c)
	r, err := viewer.Tab()
	if err == nil && errors.Is(c.Settle(r.Tab, "", c.Since), runner.ErrHeldAgain) {
		return result.New(events.StatusOK), nil
	}
	o := result.New(events.StatusOK).With("message", result.Clean{Value: "The page's request was sent. Any call that was turned back meanwhile has not run."})
	return o.Join(viewer.Announce(viewer.Report(c.Since, nil))), nil
}

// awaitTakeover asks for a driver if the agent wants one and there is none, and waits for the page to come back.
func (s *Set) awaitTakeover(c *runner.Call, args toolspec.AskArgs, wait time.Duration) (result.Object, error) {
	if args.Takeover {
		if err := c.RequestTakeover(args.Reason); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(c.Context(), wait)
	defer cancel()
	for c.Changed.Until(ctx, s.agentHasPage) == nil {
		if o := s.afterTakeover(c); o != nil {
			return o, nil
		}
	}
	switch {
	case errors.Is(c.Context().Err(), context.Canceled):
		return nil, c.Context().Err()
	case s.Takeover.Active():
		return stillWaiting("A person has the page."), nil
	}
	return stillWaiting("Nobody has taken over yet. Tell your user that it waits in Dragon Head's inbox."), nil
}

func (s *Set) agentHasPage() bool {
	t := s.Takeover.Status()
	return !t.Active && !t.Requested
}

func stillWaiting(why string) result.Object {
	return result.New(events.StatusRunning).With("approved", false).With("pending", true).With("message", result.Clean{Value: why + " Repeat this call to keep waiting."})
}

// afterTakeover says how the last takeover ended, and what the page now shows. It returns nil if another has begun meanwhile.
func (s *Set) afterTakeover(c *runner.Call) result.Object {
	began, ended := time.Now(), s.Takeover.TakeEnded()
	if ended == nil { // another call has heard it
		return result.Object{}.With("approved", false).With("pending", false)
	}
	status := cmp.Or(map[events.TakeoverOutcome]events.Status{events.TakeoverDone: events.StatusOK, events.TakeoverExpired: events.StatusExpired}[ended.Outcome], events.StatusRejected)
	o := result.New(status).With("approved", status == events.StatusOK).With("pending", false).With("takeover", result.Clean{Value: ended.Outcome}).WithText("note", ended.Note)
	if ended.Outcome == events.TakeoverDeclined {
		return o
	}
	if ended.Outcome == events.TakeoverInterrupted {
		o = o.With("message", result.Clean{Value: "Another reviewer ended the takeover before the driver had handed back, so their work may be unfinished. Check the page."})
	}
	awaitLoad(c)
	c.Tabs.TakeNews() // the tabs and downloads were the driver's
	o = o.Join(s.Reads.For(c).Report(began.Add(-loadAge), nil))
	if s.Takeover.During(began, time.Now()) {
		return nil
	}
	return o
}

// awaitLoad waits for a load that the driver has begun, since people hand back as soon as they have pressed Sign in.
func awaitLoad(c *runner.Call) {
	ctx, cancel := context.WithTimeout(c.Context(), loadWait)
	defer cancel()
	_ = c.Changed.Until(ctx, func() bool { // at the limit, the report says that it is loading
		tab := c.Tabs.Current()
		return tab == nil || !tab.State().Loading || tab.State().Stalled != nil
	})
}
