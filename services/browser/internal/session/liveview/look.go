package liveview

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

// scriptLimit is how long a busy page holds up a picture.
const scriptLimit = 2 * time.Second

// look shows the current tab. For the driver it follows a tab that has opened, and adds what was stopped and what the page asks for.
func (s *Server) look(ctx context.Context, reviewer string) (reply live.Reply) {
	driving := s.drives(reviewer)
	if driving {
		if tab := s.Tabs.Newest(); tab != nil && int64(tab.Number) > s.newestTab.Load() {
			s.newestTab.Store(int64(tab.Number))
			s.Tabs.Switch(tab)
		}
		reply.Notices, reply.Held = s.news()
	}
	current := s.Tabs.Current()
	for _, tab := range s.Tabs.Tabs() {
		host, _ := site.Split(tab.State().URL)
		reply.Tabs = append(reply.Tabs, live.Tab{Number: tab.Number, Host: host, Current: tab == current})
	}
	if current == nil {
		return reply
	}
	r := s.Tabs.Reader(current)
	// A tab that waits for its next document answers nothing.
	if current.State().Dialog == nil && (!current.Navigating() || errors.Is(current.State().Stalled, driver.ErrFrozen)) {
		reply.Popup = driving && findFocus(ctx, r).PopupOpen()
		if shot, err := r.Glance(ctx, ""); err == nil {
			reply.Image = shot.JPEG
		}
		if driving && !current.Navigating() {
			focus := findFocus(ctx, r)
			reply.Popup, reply.Picker, reply.Secret = reply.Popup || focus.PopupOpen(), focus.Picker, focus.Secret
			reply.Chooser = findChooser(ctx, r)
		}
	}
	state := current.State()
	reply.URL, reply.Dialog = view.Clip(state.URL, tabs.MaxFactText), dialog(state)
	reply.Loading = state.Loading && state.Stalled == nil
	if !reply.Loading {
		reply.Problem = problem(state, s.Traffic.NetworkFailure())
	}
	if state.Status >= http.StatusBadRequest && !reply.Loading && !state.Failed && state.Challenge == nil {
		reply.Status = state.Status
	}
	return reply
}

// news is what has been blocked or held since the driver last looked.
func (s *Server) news() (notices, held []string) {
	refusals, effects := s.Traffic.TakeForDriver()
	for _, refusal := range refusals {
		notices = append(notices, withoutAdvice(refusal))
	}
	for _, effect := range effects {
		held = append(held, calls.DriverNotice(gate.Describe(effect)))
	}
	return notices, held
}

func findFocus(ctx context.Context, r *reader.Reader) reader.Focus {
	ctx, cancel := context.WithTimeout(ctx, scriptLimit)
	defer cancel()
	focus, err := r.FindFocus(ctx)
	if err != nil {
		return reader.Focus{} // each click looks for a popup itself
	}
	return focus
}

func findChooser(ctx context.Context, r *reader.Reader) *live.Chooser {
	open := r.Tab.State().Chooser
	if open == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, scriptLimit)
	defer cancel()
	if _, chooser, err := r.Chooser(ctx, open); err == nil {
		return &chooser
	}
	return nil
}

func dialog(state driver.State) *live.Dialog {
	if d := state.Dialog; d != nil {
		return &live.Dialog{Type: d.Type, Message: view.Clip(d.Message, tabs.MaxFactText), Default: view.Clip(d.DefaultPrompt, live.MaxText)}
	}
	c := state.Challenge
	if c == nil {
		return nil
	}
	d := &live.Dialog{Type: events.DialogSignIn, Message: "Sign in to " + c.Origin}
	if c.Refused {
		d.Message += ", which refused the last user name and password"
	}
	if !c.Reloads {
		d.Message += ". Then repeat your last step"
	}
	return d
}
