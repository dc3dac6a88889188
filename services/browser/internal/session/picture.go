package session

import (
	"context"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	pictureLimit = 10 * time.Second
	// picturePatience is how long an approved action, or the session's end, waits for a picture of what was before it.
	picturePatience = 2 * time.Second
)

// The moments at which a picture is kept for the audit report.
const (
	momentHeld  = "held"
	momentAfter = "after"
)

// keepPicture logs a masked screenshot, off the call's own path. There is none if the page cannot be
// masked, as while it is frozen; and of an action that was not held, none while the last is being taken.
func (c *Call) keepPicture(moment string) {
	if c.Driven() {
		return
	}
	needed := c.hold != nil
	wanted, abandon := context.WithCancel(context.Background())
	c.mu.Lock()
	c.pictures = append(slices.DeleteFunc(c.pictures, func(p wantedPicture) bool { return p.wanted.Err() != nil }), wantedPicture{wanted, abandon})
	c.mu.Unlock()
	take := func() {
		defer abandon()
		if needed {
			c.picturing.Lock()
		} else if !c.picturing.TryLock() {
			return
		}
		defer c.picturing.Unlock()
		tab := c.tabs.Current()
		if tab == nil {
			return
		}
		helper := c.newCall(c.trace, c.tool, c.scope, time.Now().Add(pictureLimit))
		defer helper.stop()
		facts := c.PageFacts(tab, "")
		if _, err := helper.run(Plan{Run: c.cfg.Tools.Picture}); err != nil || helper.image == "" {
			c.cfg.Log.DebugContext(c.trace, "no picture for the log", "session", c.scope.Session)
			return
		}
		if wanted.Err() != nil {
			return // it may show a later moment than it claims
		}
		// The log's refusal would have stopped the picture too.
		_, _ = c.cfg.Bus.Publish(helper.ctx, c.scope, events.PageChanged{Tab: tab.Number, URL: facts.URL, Document: facts.Document, Image: helper.image, Moment: moment})
	}
	if !c.spawn(take) {
		abandon()
	}
}

// A wantedPicture is wanted until it has been taken or abandoned.
type wantedPicture struct {
	wanted  context.Context
	abandon context.CancelFunc
}

// finishPictures gives those that are being taken a moment, and abandons the rest.
func (s *Session) finishPictures() {
	s.mu.Lock()
	pictures := slices.Clone(s.pictures)
	s.mu.Unlock()
	patience, cancel := context.WithTimeout(context.Background(), picturePatience)
	defer cancel()
	for _, p := range pictures {
		select {
		case <-p.wanted.Done():
		case <-patience.Done():
			p.abandon()
		}
	}
}
