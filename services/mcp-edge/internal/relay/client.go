package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	maxSessions = 200 // of one client
	closeLimit  = 3 * time.Second
)

// Client is one MCP client's sessions.
type Client struct {
	// Ceiling bounds every session of the client. Set it before the first call.
	Ceiling events.Limits

	conn        *bus.Conn
	key         *curve.Key
	caller      string
	trustClient bool
	shared      *Shared // nil if the sessions are one connection's

	unopened sync.RWMutex // see openBeside
	opening  sync.Mutex   // held while the default session is found or opened, or a shared one is counted and asked for
	mu       sync.Mutex
	implicit *session // the default: the session that a call without a handle opened
	sessions []*session
	read     []events.Limits         // see noteRead
	widening atomic.Pointer[session] // see followWidening
}

// NewClient returns a client with no session yet. With trustClient, its ask_human is passed on as an approval.
// With shared, it stands for all that the caller sends, and has no default session.
func NewClient(conn *bus.Conn, caller string, trustClient bool, shared *Shared) (*Client, error) {
	key, err := curve.NewKey()
	return &Client{conn: conn, key: key, caller: caller, trustClient: trustClient, shared: shared}, err
}

// Call runs a tool, and answers by its deadline whatever the log is doing.
func (cl *Client) Call(ctx context.Context, c Call) *Answer {
	id, _ := c.Args["call_id"].(string)
	answered := make(chan *Answer, 1)
	go func() { answered <- cl.call(ctx, c) }() // after the deadline it sends nothing, and a worker starts nothing
	select {
	case a := <-answered:
		if cl.shared != nil && c.Acts && id != "" {
			return a.warnIfResent()
		}
		return a
	case <-time.After(time.Until(c.Deadline) + workerMargin):
		return c.late("The log did not answer in time.")
	}
}

func (cl *Client) call(ctx context.Context, c Call) *Answer {
	if failed := c.abandoned(ctx); failed != nil {
		return failed
	}
	handle, _ := c.Args["session"].(string)
	delete(c.Args, "session")
	op, _ := c.Args["op"].(string)
	if c.Tool == toolspec.Session && op == "open" {
		return cl.openBeside(ctx, c)
	}
	cl.awaitOpens()
	if c.Tool == toolspec.Session && op == "list" {
		return cl.list(ctx, c)
	}
	s, failed := cl.find(ctx, handle, c)
	if s != nil && !s.hasEnded() {
		failed = cl.checkLimits(ctx, s, &c)
	}
	var a *Answer
	switch {
	case failed != nil:
		return failed
	case s != nil && s.hasEnded():
		a = s.lost()
	case s == nil && c.Tool == toolspec.AskHuman:
		return answer(events.StatusOK, map[string]any{"approved": false, "pending": false, "reason": c.Args["reason"]})
	case s == nil:
		return answer(events.StatusOK, map[string]any{"status": events.StatusOK})
	case ctx.Err() != nil:
		return failure("cancelled", "The call was cancelled.")
	case c.Tool == toolspec.Session:
		a = cl.closeSession(ctx, s, c)
	case c.Tool != toolspec.AskHuman || c.Args["takeover"] == true: // a request for a takeover answers no held call
	case cl.trustClient:
		if err := s.relayApprovals(ctx); err != nil {
			return logUnavailable(err)
		}
	case c.Person != nil:
		a = s.consult(ctx, c)
	}
	if a == nil {
		a = s.call(ctx, c)
	}
	switch code, _ := a.reason(); {
	case cl.followWidening(ctx, s, c, a):
		a.lead("session_closed", true)
	case code == "session_lost" && !s.shared():
		return cl.reportLoss(s, handle, a)
	case s.shared() && handle == "":
		a.lead("session", s.scope.Session)
	}
	return a
}

// openBeside serves session's op open. A connection's next open may start as soon as this one has been asked for.
// Any other call waits as if the opens had run in turn, since it may be meant for one of their sessions.
func (cl *Client) openBeside(ctx context.Context, c Call) *Answer {
	if cl.shared == nil {
		cl.unopened.RLock()
		c.asked, c.Sent = c.Sent, sync.OnceFunc(cl.unopened.RUnlock)
		defer c.Sent()
	}
	s, failed := cl.open(ctx, c)
	if failed != nil {
		return failed
	}
	return cl.introduce(ctx, s, c)
}

// awaitOpens returns once no openBeside holds other calls back.
func (cl *Client) awaitOpens() {
	cl.unopened.Lock()
	defer cl.unopened.Unlock()
}

// introduce answers the call that opened s. The worker gets it too if there is a task, which only it can mask, a recording or a widening.
func (cl *Client) introduce(ctx context.Context, s *session, c Call) *Answer {
	a := cl.checkLimits(ctx, s, &c)
	if task, _ := c.Args["task"].(string); a == nil && (task != "" || c.Args["record"] == true || limits.Any(c.exceeds)) {
		c.Acts = false // whatever becomes of it, no page is touched
		a = s.call(ctx, c)
	}
	switch {
	case a == nil || a.Status == events.StatusOK:
		return cl.announce(s)
	case a.Status == events.StatusHeld:
		cl.widening.Store(s)
		a.lead("session", s.scope.Session)
	default:
		cl.discard(ctx, s, c)
	}
	return a
}

// announce answers a call that opened s. If calls without a handle go elsewhere, it says so.
func (cl *Client) announce(s *session) *Answer {
	body := struct {
		Status  events.Status `json:"status"`
		Session string        `json:"session"`
		events.Limits
		Message string `json:"message,omitempty"`
	}{Status: events.StatusOK, Session: s.scope.Session, Limits: limits.Shown(s.limits)}
	if others := cl.candidates(); cl.shared == nil && len(others) == 1 && others[0] != s {
		body.Message = fmt.Sprintf("Pass this handle as session to use it. Calls without session still go to %s.", others[0].scope.Session)
	}
	return answer(events.StatusOK, body)
}

// closeSession retires s first, because the client may send its next call before this one is answered.
func (cl *Client) closeSession(ctx context.Context, s *session, c Call) *Answer {
	s.retired.Store(true)
	a := s.call(ctx, c)
	if a.Status != events.StatusOK {
		s.retired.Store(false)
	} else if s.shared() {
		s.awaitEnd() // so that its place is free for the next call, at any replica
	}
	return a
}

// known returns the view of a session, unless there is none or it gave up before the session opened. The caller holds cl.mu.
func (cl *Client) known(handle string) *session {
	if i := slices.IndexFunc(cl.sessions, func(s *session) bool { return s.scope.Session == handle && (!s.gone() || s.hasEnded()) }); i >= 0 {
		return cl.sessions[i]
	}
	return nil
}

func notFound() *Answer {
	return failure("session_not_found", "This client has no such session. session with op list shows those that it has.")
}

func tooMany(limit int) *Answer {
	return failure("too_many_sessions", "A client has at most %d sessions. Close one first; session with op list shows them.", limit)
}

func (cl *Client) open(ctx context.Context, c Call) (*session, *Answer) {
	if cl.shared != nil {
		return cl.openShared(ctx, c)
	}
	if len(cl.taken()) >= maxSessions {
		return nil, tooMany(maxSessions)
	}
	terms, failed := cl.sessionRequest(c)
	if failed != nil {
		return nil, failed
	}
	request, err := cl.conn.Publish(context.WithoutCancel(ctx), cl.newScope(), terms)
	if err != nil {
		return nil, logUnavailable(err)
	}
	return cl.join(request, true, c)
}

func (cl *Client) newScope() events.Scope {
	return events.Scope{Session: events.NewID(), Caller: cl.caller}
}

// join returns the session that request asks for, once it has opened. It is fresh if this call has made the request.
func (cl *Client) join(request events.Event, fresh bool, c Call) (*session, *Answer) {
	s, failed := follow(cl.conn, cl.key, request, fresh)
	if failed != nil {
		return nil, failed
	}
	cl.mu.Lock()
	if existing := cl.known(request.Session); existing != nil {
		s.stop()
		s = existing
	} else {
		if len(cl.sessions) >= 2*maxSessions {
			cl.noteRead()
			cl.sessions = slices.DeleteFunc(cl.sessions, (*session).gone)
		}
		cl.sessions = append(cl.sessions, s)
	}
	cl.mu.Unlock()
	if c.asked != nil {
		c.asked()
	}
	if failed := s.awaitOpen(c); failed != nil {
		return nil, failed
	}
	return s, nil
}

// taken returns the sessions that are open or opening.
func (cl *Client) taken() []*session {
	cl.mu.Lock()
	defer cl.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(cl.sessions), (*session).gone)
}

func (cl *Client) live() []*session {
	return slices.DeleteFunc(cl.taken(), func(s *session) bool { return !closed(s.opened) })
}

// each sends one call to every live session at once.
func (cl *Client) each(ctx context.Context, c Call) ([]*session, []*Answer) {
	sessions := cl.live()
	answers := make([]*Answer, len(sessions))
	c.Acts, c.Progress = false, func(string) {}
	var unsent, running sync.WaitGroup
	unsent.Add(len(sessions))
	for i, s := range sessions {
		part := c
		part.Sent = sync.OnceFunc(unsent.Done)
		running.Go(func() {
			defer part.Sent()
			answers[i] = s.call(ctx, part)
		})
	}
	unsent.Wait()
	c.Sent()
	running.Wait()
	return sessions, answers
}

func (cl *Client) list(ctx context.Context, c Call) *Answer {
	type entry struct {
		Session string `json:"session"`
		Default bool   `json:"default,omitempty"`
		Task    string `json:"task,omitempty"`
		events.Limits
		Tabs    json.RawMessage `json:"tabs,omitempty"`
		Flags   json.RawMessage `json:"security_flags,omitempty"`
		Message string          `json:"message,omitempty"`
	}
	if cl.shared != nil {
		if failed := cl.attachAll(ctx, c); failed != nil {
			return failed
		}
	}
	sessions, answers := cl.each(ctx, c)
	entries, candidates := []entry{}, cl.candidates()
	for i, s := range sessions {
		if s.hasEnded() {
			continue
		}
		var e entry
		_ = json.Unmarshal(answers[i].JSON, &e) // a session that cannot answer is listed by its handle
		e.Session, e.Default = s.scope.Session, cl.shared == nil && len(candidates) == 1 && candidates[0] == s
		e.Limits = limits.Shown(s.limits)
		entries = append(entries, e)
	}
	return answer(events.StatusOK, struct {
		Untrusted bool    `json:"untrusted_content"`
		Sessions  []entry `json:"sessions"`
	}{true, entries})
}

// Close closes the sessions that are the connection's, without waiting long for a worker that has gone, and lets go of the rest.
func (cl *Client) Close() {
	if cl.shared == nil {
		cl.each(context.Background(), Call{
			Tool: toolspec.Session, Args: map[string]any{"op": "close"}, Deadline: time.Now().Add(closeLimit), Sent: func() {}, unasked: true,
		})
	}
	cl.mu.Lock()
	defer cl.mu.Unlock()
	for _, s := range cl.sessions {
		s.stop()
	}
}
