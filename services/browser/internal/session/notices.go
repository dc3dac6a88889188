package session

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	maxNotices = 8
	maxQuoted  = 200 // bytes of a URL or a name in a message
)

// notices is what the agent has yet to be told.
type notices struct {
	notes   []string
	blocked []string
	more    int // blocked beyond those listed
}

func (n *notices) note(text string) {
	if len(n.notes) < maxNotices && !slices.Contains(n.notes, text) {
		n.notes = append(n.notes, text)
	}
}

func (n *notices) block(what string, why *result.Failure) {
	line := fmt.Sprintf("%s (%s)", what, cmp.Or(why.Details.Text("rule_id"), why.Code))
	switch {
	case slices.Contains(n.blocked, line):
	case len(n.blocked) < maxNotices:
		n.blocked = append(n.blocked, line)
	default:
		n.more++
	}
}

func clipURL(masked string) string { return view.Clip(masked, maxQuoted) }

// TakeNotices returns the traffic that was blocked, and the holds that ended, since the agent was last told.
func (c *Call) TakeNotices() (blocked, notes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, held := range c.calls.held {
		if held != c && held.final != nil && !held.told && !c.silent && c.hold == nil {
			held.told = true
			c.traffic.note(fmt.Sprintf("approval %s (%s) has ended with status %s", held.hold.ID, describe(held.hold.Effect), held.final.Status()))
		}
	}
	n := c.traffic.notices
	c.traffic.notices = notices{}
	if n.more > 0 {
		n.blocked = append(n.blocked, fmt.Sprintf("and %d more", n.more))
	}
	return n.blocked, n.notes
}

// lateNotes tells a call that reports no page how other holds have ended.
func (c *Call) lateNotes() result.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	notes := c.traffic.notes
	if c.traffic.notes = nil; notes == nil {
		return nil
	}
	return result.Object{}.With("notices", notes).Untrusted()
}

// interrupted returns what the agent must hear before this call may run: a held request, or a blocked navigation.
func (c *Call) interrupted() (result.Object, error) {
	c.mu.Lock()
	// While an action settles, what the page sends is that action's to report.
	busy := c.traffic.actor != nil
	// An agent that moves on from one hold moves on from all, or a page could stop it for ever.
	movingOn := c.repeatOf != "" && slices.ContainsFunc(c.traffic.holds, func(h *heldRequest) bool { return h.heard && h.Pending() })
	c.mu.Unlock()
	if busy {
		return nil, nil
	}
	if stopped := c.takeStopped(); stopped != nil {
		c.releaseCallID()
		return nil, stopped.After("This call did nothing.")
	}
	if movingOn {
		return nil, nil
	}
	if request := c.adoptUnheard(c.repeatOf); request != nil {
		c.releaseCallID()
		return heldResult(request.Hold, true), nil
	}
	return nil, nil
}

// releaseCallID lets a call that was turned back be sent again.
func (c *Call) releaseCallID() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls.byID[c.callID] == c {
		delete(c.calls.byID, c.callID)
	}
}

func (s *Session) takeStopped() *result.Failure {
	s.mu.Lock()
	defer s.mu.Unlock()
	stopped := s.traffic.stopped
	s.traffic.stopped = nil
	return stopped
}

// takeUnheard returns a held request that the agent has not heard of, and counts it as heard. s.mu is held.
func (s *Session) takeUnheard() *heldRequest {
	for _, request := range s.traffic.holds {
		if !request.heard && request.Pending() {
			request.heard = true
			return request
		}
	}
	return nil
}

// adoptUnheard gives a held request that no call caused a silent call of its own, which ask_human can wait for.
func (s *Session) adoptUnheard(repeatOf string) *heldRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing || s.traffic.actor != nil {
		return nil
	}
	request := s.takeUnheard()
	if request == nil {
		return nil
	}
	c := s.newCall(s.life, toolspec.AskHuman, s.scope, time.Now().Add(toolspec.CallLimit))
	c.silent, c.repeatOf, c.hold = true, repeatOf, request.Hold
	s.calls.addHeld(c)
	s.running.Go(func() {
		if err := c.awaitRequest(request); err != nil {
			c.finish(nil, err)
			return
		}
		c.finish(s.cfg.Tools.Follow(c, request.since))
	})
	return request
}

// awaitRequest holds the call for as long as a request is held, and returns why the request was not sent, if it was not.
func (c *Call) awaitRequest(request *heldRequest) error {
	c.mu.Lock()
	trigger := c.traffic.trigger
	c.mu.Unlock()
	c.await(request.Hold)
	<-request.done
	if request.err == nil && !c.silent {
		c.adjust(func(t *traffic) { t.actor, t.trigger = c, trigger })
	}
	return request.err
}
