package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/picture"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/typed"
)

const (
	// liveLimit bounds the answer to one live request.
	liveLimit = 8 * time.Second
	// inputReach is how long after a driver's click or Enter the page's traffic counts as theirs.
	inputReach = 3 * time.Second
)

var errNotDriving = errors.New("you are not driving this session")

// answerLive serves a reviewer's console, and policy during a takeover.
func (s *Session) answerLive(ctx context.Context, req live.Request) (live.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, liveLimit)
	defer cancel()
	switch req.Op {
	case live.Look:
		return s.show(req.Reviewer, func() (live.Reply, error) { return s.look(ctx, req.Reviewer), nil })
	case live.Drive:
		return s.drive(ctx, req)
	}
	effect, waits := s.gate.Facts(req.Approval)
	switch {
	case !waits:
		return live.Reply{}, errors.New("the effect no longer waits")
	case req.Op == live.Facts:
		return live.Reply{Effect: &effect}, nil
	case req.Op == live.Preview:
		return s.show(req.Reviewer, func() (live.Reply, error) { return s.preview(ctx, effect) })
	}
	return live.Reply{}, fmt.Errorf("this browser service cannot %q: run the same version of every service", req.Op)
}

// show checks on both sides of a picture, which could show what a driver is typing.
func (s *Session) show(reviewer string, take func() (live.Reply, error)) (live.Reply, error) {
	if s.shows(reviewer) {
		if reply, err := take(); s.shows(reviewer) {
			return reply, err
		}
	}
	return live.Reply{}, errors.New("only its driver sees the page")
}

func (s *Session) shows(reviewer string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.takeover.driver == "" || s.takeover.driver == reviewer
}

func (s *Session) preview(ctx context.Context, effect events.Effect) (live.Reply, error) {
	tabs := s.tabs.Tabs()
	i := slices.IndexFunc(tabs, func(tab *driver.Tab) bool { return tab.State().Document == effect.Page.Document })
	if i < 0 {
		return live.Reply{}, errors.New("the page has gone")
	}
	target := effect.Target
	if target == nil && effect.Trigger != nil {
		target = effect.Trigger.Target
	}
	shot, err := s.Reader(tabs[i]).Glance(ctx, cmp.Or(target, &events.Target{}).Key)
	if err != nil {
		return live.Reply{}, err
	}
	image, err := picture.Outline(shot.JPEG, shot.Target)
	return live.Reply{Image: image}, err
}

// look shows the current tab. For the driver it follows a tab that has opened, and adds what was stopped.
func (s *Session) look(ctx context.Context, reviewer string) (reply live.Reply) {
	tabs := s.tabs.Tabs()
	var opened *driver.Tab
	s.mu.Lock()
	if t := &s.takeover; t.driver != "" && t.driver == reviewer {
		if last := len(tabs) - 1; last >= 0 && tabs[last].Number > t.newestTab {
			opened, t.newestTab = tabs[last], tabs[last].Number
		}
		reply.Notices = s.traffic.takeForDriver()
	}
	s.mu.Unlock()
	if opened != nil {
		s.tabs.Switch(opened)
	}
	current := s.tabs.Current()
	for _, tab := range tabs {
		host, _ := site.Split(tab.State().URL)
		reply.Tabs = append(reply.Tabs, live.Tab{Number: tab.Number, Host: host, Current: tab == current})
	}
	if current == nil {
		return reply
	}
	state := current.State()
	if reply.URL = view.Clip(state.URL, maxFactText); state.Dialog != nil {
		reply.Dialog = &live.Dialog{Type: state.Dialog.Type, Message: view.Clip(state.Dialog.Message, maxFactText)}
	} else if shot, err := s.Reader(current).Glance(ctx, ""); err == nil {
		reply.Image = shot.JPEG
	}
	return reply
}

func (t *traffic) takeForDriver() (notices []string) {
	if t.stopped != nil {
		notices = append(notices, t.stopped.Message)
	}
	for _, what := range t.blocked {
		notices = append(notices, "Blocked: "+what)
	}
	for _, request := range t.holds {
		if request.Pending() && !request.shown {
			request.shown, notices = true, append(notices, waitsForReviewer(request.Effect))
		}
	}
	t.stopped, t.stopURL, t.blocked, t.more = nil, "", nil, 0
	return notices
}

func waitsForReviewer(e events.Effect) string {
	return "Held: " + describe(e) + " waits in the inbox. Another click or key withdraws it."
}

// drive gives inputs to the page in order, and stops at the first that is refused or held.
func (s *Session) drive(ctx context.Context, req live.Request) (live.Reply, error) {
	if len(req.Inputs) > live.MaxInputs || slices.ContainsFunc(req.Inputs, func(in live.Input) bool { return len(in.Points) > live.MaxPoints || len(in.Text) > live.MaxText }) {
		return live.Reply{}, fmt.Errorf("send at most %d inputs at once, each with at most %d points and %d bytes of text", live.MaxInputs, live.MaxPoints, live.MaxText)
	}
	for _, in := range req.Inputs {
		c := s.startInput(req.Reviewer, in)
		if c == nil {
			return live.Reply{}, errNotDriving
		}
		if notice := c.awaitInput(ctx); notice != "" {
			return live.Reply{Notices: []string{notice}}, nil
		}
	}
	return live.Reply{}, nil
}

// startInput runs an input as a call that has no agent to answer. It returns nil unless the reviewer is the driver.
func (s *Session) startInput(reviewer string, in live.Input) *Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing || reviewer == "" || s.takeover.driver != reviewer {
		return nil
	}
	c := s.newCall(s.life, toolspec.Act, s.scope, time.Now().Add(toolspec.CallLimit))
	c.silent, c.driver, c.turn = true, reviewer, s.queue.join()
	s.running.Go(func() {
		c.finish(c.run(Plan{Run: func(c *Call) (result.Object, error) { return result.New(events.StatusOK), s.cfg.Tools.Drive(c, in) }}))
	})
	return c
}

// awaitInput returns what the driver should hear of an input, or "" if it was simply done.
func (c *Call) awaitInput(ctx context.Context) string {
	for {
		changed := c.changed.Next()
		c.mu.Lock()
		final, hold := c.final, c.hold
		c.mu.Unlock()
		switch {
		case final != nil && final.Status() == events.StatusOK:
			return ""
		case final != nil:
			return strings.TrimSpace(final.Text("message"))
		case hold != nil:
			return waitsForReviewer(hold.Effect)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return "The page is slow to take your input."
		}
	}
}

// Driver is the person whose input this call gives, or "" if it is the agent's.
func (c *Call) Driver() string { return c.driver }

// Typed is what drivers have typed in the session.
func (s *Session) Typed() *typed.Record { return &s.typed }

// attribute marks traffic of a takeover, and names the driver if their input has just caused it. s.mu is held.
func (t *takeover) attribute(e *events.Effect) {
	if e.Withheld = t.veiled(); t.trigger != nil && time.Since(t.lastInput) < inputReach {
		if e.Driver = t.driver; !e.Is(events.EffectConnection) {
			e.Trigger = t.trigger
		}
	}
}
