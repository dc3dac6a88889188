// Package liveview serves a session to the review console: pictures of the page, the facts of a held effect, and the input of a person who has taken over.
package liveview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/prose"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/takeover"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/traffic"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/picture"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/act"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

const (
	answerLimit  = 8 * time.Second // for one request
	concealLimit = 5 * time.Second // for hiding the fields that a driver has filled
)

// Server answers the live requests of one session.
type Server struct {
	Tabs     *tabs.Set
	Takeover *takeover.State
	Gate     *gate.Gate
	Traffic  *traffic.Monitor
	Runner   *runner.Runner
	Acts     *act.Tools
	Changed  *wake.Signal
	Caller   string
	Access   config.Access
	// Elicitation says that the MCP client's form may answer, and so may show real values.
	Elicitation bool

	newestTab atomic.Int64 // that the driver knows of
	upload    upload
	inputs    sync.Mutex // held to start an input, and by End
}

// Begin is called when a takeover starts.
func (s *Server) Begin() {
	if tab := s.Tabs.Newest(); tab != nil {
		s.newestTab.Store(int64(tab.Number))
	}
	s.forgetChoosers()
}

// forgetChoosers keeps the agent and the driver from answering each other's file choosers.
func (s *Server) forgetChoosers() {
	for _, tab := range s.Tabs.Tabs() {
		tab.TakeChooser()
	}
}

// End is called when a takeover has ended. It returns once the last input has, and all that was typed is masked.
func (s *Server) End(ctx context.Context) {
	s.inputs.Lock()
	defer s.inputs.Unlock()
	// Every input ends, at the latest with the session.
	_ = s.Changed.Until(context.WithoutCancel(ctx), func() bool { return !s.Runner.EndInputs() })
	s.upload.drop("")
	s.forgetChoosers()
	ctx, cancel := context.WithTimeout(ctx, concealLimit)
	defer cancel()
	s.Acts.EndDriving(ctx, s.Tabs, &s.Takeover.Typed)
}

// Answer serves a reviewer's console, and policy during a takeover.
func (s *Server) Answer(ctx context.Context, req live.Request) (live.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	if req.ForClient {
		req.Reviewer, req.Aliases = s.Caller, nil
	}
	if err := s.admit(req); err != nil {
		return live.Reply{}, err
	}
	switch req.Op {
	case live.Mask:
		return live.Reply{Text: s.maskNote(req.Text)}, nil
	case live.Look:
		return s.show(req.Reviewer, func() (live.Reply, error) { return s.look(ctx, req.Reviewer), nil })
	case live.Drive:
		return s.drive(ctx, req)
	case live.Values:
		return s.values(ctx, req)
	case live.Check:
		return s.check(ctx, req), nil
	}
	effect, waits := s.Gate.Facts(req.Approval)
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

// admit checks a reviewer against the caller's lists. A service, which names none, gets only facts and checks.
func (s *Server) admit(req live.Request) error {
	switch {
	case (req.Op == live.Facts || req.Op == live.Check) && req.Reviewer == "":
		return nil
	case req.Op == live.Drive:
		return s.Access.CheckDriver(s.Caller, req.Reviewer, req.Aliases...)
	}
	return s.Access.CheckReviewer(s.Caller, req.Reviewer, req.Aliases...)
}

// maskNote also masks what a driver has typed, since their note comes before the takeover ends.
func (s *Server) maskNote(note string) string {
	for _, value := range s.Takeover.Typed.Values() {
		s.Tabs.Masker.Withhold(value)
	}
	return prose.Mask(s.Tabs.Masker, note)
}

// show checks who may see the page both before and after a picture, which could show what a driver is typing.
func (s *Server) show(reviewer string, take func() (live.Reply, error)) (live.Reply, error) {
	if s.shows(reviewer) {
		if reply, err := take(); s.shows(reviewer) {
			return reply, err
		}
	}
	return live.Reply{}, errors.New("only its driver sees the page")
}

func (s *Server) shows(reviewer string) bool {
	driving := s.Takeover.Status().Driver
	return driving == "" || driving == reviewer
}

func (s *Server) preview(ctx context.Context, effect events.Effect) (live.Reply, error) {
	open := s.Tabs.Tabs()
	i := slices.IndexFunc(open, func(tab *driver.Tab) bool { return tab.State().Document == effect.Page.Document })
	if i < 0 {
		return live.Reply{}, errors.New("the page has gone")
	}
	target := effect.Target
	if target == nil && effect.Trigger != nil {
		target = effect.Trigger.Target
	}
	shot, err := s.Tabs.Reader(open[i]).Glance(ctx, cmp.Or(target, &events.Target{}).Key)
	if err != nil {
		return live.Reply{}, err
	}
	image, err := picture.Outline(shot.JPEG, shot.Target)
	return live.Reply{Image: image}, err
}
