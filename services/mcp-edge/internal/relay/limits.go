package relay

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// askedLimits reads the limits that a call asks for.
func (c Call) askedLimits() (asked events.Limits, failed *Answer) {
	if c.Tool != toolspec.Session {
		return asked, nil // get_visual has another kind of mode
	}
	mode, _ := c.Args["mode"].(string)
	asked.Mode = events.Mode(mode)
	items, given := c.Args["sites"].([]any)
	if !given {
		return asked, nil
	}
	typed := make([]string, len(items))
	for i, item := range items {
		typed[i], _ = item.(string)
	}
	var err error
	if asked.Sites, err = limits.ParseSites(typed); err != nil {
		return asked, failure("invalid_arguments", "No session was opened. sites: %v.", err)
	}
	return asked, nil
}

// checkLimits refuses a call to a session that is beyond the ceiling, and notes in c the limits that the session would widen.
// A session can always be closed, and waiting for a person widens nothing.
func (cl *Client) checkLimits(ctx context.Context, s *session, c *Call) *Answer {
	if c.Tool == toolspec.Session && c.Args["op"] == "close" {
		return nil
	}
	// A shared session can outlast the edge that opened it, and so that edge's settings.
	if !limits.Within(s.limits, limits.Narrow(cl.Ceiling, s.terms.Limits)) {
		return failure(string(events.CloseBeyondCeiling), "Nothing was done: this session is wider than the operator's ceiling, which is %s. Close it, and open another.", limits.Describe(cl.Ceiling))
	}
	if c.Tool == toolspec.AskHuman {
		return nil
	}
	read, err := cl.readUnder(ctx, *c)
	if err != nil {
		return logUnreadable(err)
	}
	c.exceeds = limits.Exceeded(s.limits, read)
	return nil
}

// readUnder lists the limits under which the client has read pages.
func (cl *Client) readUnder(ctx context.Context, c Call) ([]events.Limits, error) {
	if cl.shared != nil {
		ctx, cancel := context.WithDeadline(ctx, c.Deadline.Add(-workerMargin))
		defer cancel()
		return cl.shared.Directory.ReadUnder(ctx, cl.caller)
	}
	cl.mu.Lock()
	defer cl.mu.Unlock()
	cl.noteRead()
	return slices.Clone(cl.read), nil
}

// noteRead keeps the limits of the connection's sessions that have been used, beyond those sessions' end. The caller holds cl.mu.
func (cl *Client) noteRead() {
	for _, s := range cl.sessions {
		if !s.shared() && s.used.Load() && limits.Any(s.limits) && !slices.ContainsFunc(cl.read, s.limits.Equal) {
			cl.read = append(cl.read, s.limits)
		}
	}
}

// followWidening takes the answer to a call in s. While s waits for a person to allow its limits, an ask_human without a handle means s.
// If that is refused and s was never used, it is closed, since it can do nothing. The result says whether it was.
func (cl *Client) followWidening(ctx context.Context, s *session, c Call, a *Answer) (closed bool) {
	var state struct {
		Rule              string `json:"rule_id"`
		Pending, Approved bool
	}
	if a.Question != nil || c.Tool != toolspec.AskHuman && a.Status == events.StatusOK || json.Unmarshal(a.JSON, &state) != nil {
		return false
	}
	switch waits := a.Status == events.StatusHeld || state.Pending; {
	case state.Rule != events.WideningRule && waits:
		cl.widening.Store(nil)
	case state.Rule != events.WideningRule:
	case waits:
		cl.widening.Store(s)
	default:
		cl.widening.CompareAndSwap(s, nil)
		return !state.Approved && !s.used.Load() && cl.discard(ctx, s, c)
	}
	return false
}

// discard closes a session that the agent cannot use, and reports whether it did.
func (cl *Client) discard(ctx context.Context, s *session, c Call) bool {
	closing := Call{Tool: toolspec.Session, Args: map[string]any{"op": "close"}, Deadline: c.Deadline, Sent: func() {}, Progress: c.Progress, unasked: true}
	return cl.closeSession(context.WithoutCancel(ctx), s, closing).Status == events.StatusOK
}
