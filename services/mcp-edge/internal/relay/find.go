package relay

import (
	"context"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/toolspec"
)

// maxNamed is how many sessions a message lists.
const maxNamed = 10

// find returns the session that a call is for. That session may have ended.
//
// A call without a handle goes to the default session, or else to the only session, and fails if there are several.
// If there is none, a call that needs a page opens the default session, and any other call gets nil.
func (cl *Client) find(ctx context.Context, handle string, c Call) (*session, *Answer) {
	switch {
	case cl.shared != nil:
		return cl.findShared(ctx, handle, c)
	case handle != "":
		cl.mu.Lock()
		defer cl.mu.Unlock()
		if s := cl.known(handle); s != nil {
			return s, nil
		}
		return nil, notFound()
	}
	if s := cl.widening.Load(); s != nil && c.Tool == toolspec.AskHuman && !s.retired.Load() {
		return s, nil
	}
	cl.opening.Lock()
	defer cl.opening.Unlock()
	candidates := cl.candidates()
	// The agent may mean a session that has ended, so it hears of that before the call goes to any other.
	if i := slices.IndexFunc(candidates, (*session).hasEnded); i >= 0 {
		return candidates[i], nil
	}
	switch {
	case len(candidates) == 1:
		return candidates[0], nil
	case len(candidates) > 1:
		return nil, failure("session_required", "Nothing was done: several sessions are open. Pass the one you mean as session: %s.", listed(candidates, (*session).label))
	case c.Tool == toolspec.AskHuman || c.Tool == toolspec.Session:
		return nil, nil
	}
	s, failed := cl.open(ctx, c)
	cl.mu.Lock()
	defer cl.mu.Unlock()
	cl.implicit = s
	return s, failed
}

// candidates returns the sessions that a call without a handle may mean: the default
// session if there is one, and otherwise all that are open as far as the agent knows.
func (cl *Client) candidates() []*session {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	if cl.implicit != nil && !cl.implicit.retired.Load() {
		return []*session{cl.implicit}
	}
	return slices.DeleteFunc(slices.Clone(cl.sessions), func(s *session) bool { return s.retired.Load() || !closed(s.opened) })
}

// reportLoss retires s, whose loss a reports. For a call without a handle, it adds where the next such call will go.
func (cl *Client) reportLoss(s *session, handle string, a *Answer) *Answer {
	s.retired.Store(true)
	if handle != "" {
		return a
	}
	code, message := a.reason()
	var open []*session
	for _, other := range cl.candidates() {
		switch {
		case !other.hasEnded():
			open = append(open, other)
		case other.terms.Profile == "" && other.resumed.call == "":
			other.retired.Store(true) // one crash ends many sessions, and this one has nothing more to tell
		}
	}
	if len(open) == 0 {
		return a
	}
	return withReason(a.Status, code, message+" That was session "+s.scope.Session+
		". For a new one call session with op open: a call without session opens none while others are still open: "+listed(open, (*session).label)+".")
}

func (s *session) label() string { return label(s.scope.Session, s.terms.Profile) }

func label(handle, profile string) string {
	if profile == "" {
		return handle
	}
	return handle + " (profile " + profile + ")"
}

// listed names sessions for a message.
func listed[S any](sessions []S, label func(S) string) string {
	var labels []string
	for _, s := range sessions[:min(len(sessions), maxNamed)] {
		labels = append(labels, label(s))
	}
	if len(sessions) > maxNamed {
		labels = append(labels, "and more that session with op list shows")
	}
	return strings.Join(labels, ", ")
}
