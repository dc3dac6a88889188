package relay

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/directory"
)

// Shared describes sessions that belong to a caller and to no connection or replica.
type Shared struct {
	Directory   *directory.Directory
	MaxSessions int
	Idle        time.Duration
}

// digest is the same at every replica for the same parts, and cannot be computed or reversed without the edge's key.
func digest(conn *bus.Conn, purpose string, parts ...any) string {
	mac := hmac.New(sha256.New, conn.Secret(purpose))
	_ = json.NewEncoder(mac).Encode(parts) // strings, and what was JSON before
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// findShared never picks a session for a call without a handle: a caller's agents share its sessions, and the call may be another agent's.
func (cl *Client) findShared(ctx context.Context, handle string, c Call) (s *session, failed *Answer) {
	switch {
	case handle != "":
		s, failed = cl.attach(ctx, handle, c)
	case c.Tool == toolspec.Navigate:
		s, failed = cl.openShared(ctx, c)
	default:
		entries, _ := cl.entries(ctx, c) // the refusal stands without the list
		return nil, handleRequired(entries)
	}
	switch {
	case s == nil && failed == nil:
		return nil, notFound()
	case s != nil && s.hasEnded() && handle == "":
		return nil, unknown("session_lost", "An earlier call with this call_id opened a session, which has ended. Another call_id opens a new one.")
	}
	return s, failed
}

// handleRequired refuses a call without a handle, and lists the caller's sessions.
func handleRequired(entries []directory.Entry) *Answer {
	if len(entries) == 0 {
		return failure("session_required", "Pass session: the handle that navigate returns when it is called without one.")
	}
	return failure("session_required", "Nothing was done. Pass as session the handle that you got from navigate or session, or call session with op open for a new one. Open now: %s.",
		listed(entries, func(e directory.Entry) string { return label(e.Session, e.Profile) }))
}

// attach returns the caller's shared session of a handle, whichever replica opened it, or nothing if it has none.
func (cl *Client) attach(ctx context.Context, handle string, c Call) (*session, *Answer) {
	cl.mu.Lock()
	s := cl.known(handle)
	cl.mu.Unlock()
	if s != nil {
		if failed := s.awaitOpen(c); failed != nil {
			return nil, failed
		}
		return s, nil
	}
	if !events.ValidID(handle) {
		return nil, nil
	}
	request, found, err := cl.conn.First(ctx, events.KindSessionRequested.Filter(handle))
	if err != nil {
		return nil, logUnreadable(err)
	}
	if terms, _ := events.Decode[events.SessionRequested](request); !found || request.Caller != cl.caller || terms.IdleMS == 0 {
		cl.shared.Directory.Forget(cl.caller, handle) // retention may have taken its events
		return nil, nil
	}
	return cl.join(request, false, c)
}

func (cl *Client) entries(ctx context.Context, c Call) ([]directory.Entry, error) {
	ctx, cancel := context.WithDeadline(ctx, c.Deadline.Add(-workerMargin))
	defer cancel()
	return cl.shared.Directory.Of(ctx, cl.caller)
}

// attachAll makes a view of each of the caller's open sessions.
func (cl *Client) attachAll(ctx context.Context, c Call) *Answer {
	entries, err := cl.entries(ctx, c)
	if err != nil {
		return logUnreadable(err)
	}
	for _, e := range entries {
		if e.Deadline.IsZero() {
			if _, failed := cl.attach(ctx, e.Session, c); failed != nil {
				return failed
			}
		}
	}
	return nil
}

// openShared opens a session for c, or returns the one that an earlier sending of c has opened.
func (cl *Client) openShared(ctx context.Context, c Call) (*session, *Answer) {
	terms, failed := cl.sessionRequest(c)
	if failed != nil {
		return nil, failed
	}
	terms.IdleMS = cl.shared.Idle.Milliseconds()
	if id, _ := c.Args["call_id"].(string); id != "" {
		terms.Once = digest(cl.conn, "resent calls", cl.caller, c.Args)
	}
	for key := terms.Once; ; {
		scope := cl.newScope()
		request, failed := cl.requestSession(ctx, c, key, scope, terms)
		if failed != nil {
			return nil, failed
		}
		s, failed := cl.join(request, request.Session == scope.Session, c)
		if failed == nil || request.Session == scope.Session || c.abandoned(ctx) != nil {
			return s, failed
		}
		// An earlier sending may have got no session. All that follow it then agree on the next key.
		if _, opened, err := cl.conn.First(ctx, events.KindSessionOpened.Filter(request.Session)); opened || err != nil || time.Now().After(terms.Deadline) {
			return nil, failed
		}
		key = terms.Once + "." + request.Session
	}
}

// requestSession returns the request for c's session. The directory knows an earlier sending's for as
// long as the session lasts, and the key decides a race between replicas.
func (cl *Client) requestSession(ctx context.Context, c Call, key string, scope events.Scope, terms events.SessionRequested) (events.Event, *Answer) {
	cl.opening.Lock()
	defer cl.opening.Unlock()
	entries, err := cl.entries(ctx, c)
	if err != nil {
		return events.Event{}, logUnreadable(err)
	}
	if i := slices.IndexFunc(entries, func(e directory.Entry) bool { return e.Once != "" && e.Once == terms.Once }); i >= 0 {
		if request, found, err := cl.conn.First(ctx, events.KindSessionRequested.Filter(entries[i].Session)); err != nil {
			return request, logUnreadable(err)
		} else if found {
			return request, nil
		}
	}
	if c.Tool == toolspec.Navigate && slices.ContainsFunc(entries, func(e directory.Entry) bool { return e.Profile != "" }) {
		return events.Event{}, handleRequired(entries) // the agent may mean the signed-in session, and a new one would be signed out
	}
	if len(entries) >= cl.shared.MaxSessions {
		return events.Event{}, tooMany(cl.shared.MaxSessions)
	}
	request, err := cl.conn.PublishOrJoin(context.WithoutCancel(ctx), key, scope, terms)
	if err != nil {
		return request, logUnavailable(err)
	}
	return request, nil
}

func (s *session) awaitEnd() {
	select {
	case <-s.ended:
	case <-time.After(closeLimit):
	}
}
