// Package relay carries tool calls to the browser service as events, and their results back.
package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/directory"
)

const (
	openLimit     = 20 * time.Second
	progressEvery = 5 * time.Second
	// workerMargin is how much earlier than the edge the worker is told to give up.
	workerMargin = 500 * time.Millisecond
)

// Answer is a call's result.
type Answer struct {
	Status events.Status
	JSON   json.RawMessage
	Image  []byte // a PNG

	Question *Question // if set, there is no result yet: see [Person]
}

func failure(code, format string, args ...any) *Answer {
	return withReason(events.StatusFailed, code, fmt.Sprintf(format, args...))
}

func withReason(status events.Status, code, message string) *Answer {
	return answer(status, struct {
		Status  events.Status `json:"status"`
		Code    string        `json:"code"`
		Message string        `json:"message"`
	}{status, code, message})
}

// answer encodes a result of the edge's own as the browser does: compact, with no HTML escaping.
func answer(status events.Status, body any) *Answer {
	text, _ := plainjson.Marshal(body) // strings, booleans and JSON that has been parsed
	return &Answer{Status: status, JSON: text}
}

// lead puts a member first in an answer, which is an object with others.
func (a *Answer) lead(key string, value any) {
	member, _ := plainjson.Marshal(map[string]any{key: value}) // a string or a boolean
	a.JSON = fmt.Appendf(nil, "%s,%s", member[:len(member)-1], a.JSON[1:])
}

// reason returns the code and message of an answer that has them.
func (a *Answer) reason() (code, message string) {
	var body struct{ Code, Message string }
	if a.Status != events.StatusOK {
		_ = json.Unmarshal(a.JSON, &body) // ignore the error: both stay empty
	}
	return body.Code, body.Message
}

// warnIfResent adds to session_lost that an earlier sending of the call may have acted. Only the lost worker knew whether it did.
func (a *Answer) warnIfResent() *Answer {
	if code, message := a.reason(); a.Status == events.StatusFailed && code == "session_lost" {
		return failure(code, "%s If you have sent this call before, it may have acted then: check before you repeat it.", message)
	}
	return a
}

func logUnavailable(err error) *Answer {
	return failure("log_unavailable", "Nothing was done, because it could not be recorded: %v. Ask the operator to check NATS and its disk, then try again.", err)
}

// Call is one tool call.
type Call struct {
	Client   string // its own name for itself
	Tool     string
	Args     map[string]any
	Acts     bool
	Deadline time.Time
	Sent     func()       // told once the call is in the log
	Progress func(string) // told what the call is waiting for
	Person   *Person      // nil if there is nobody to ask at the client

	asked   func()        // if set, told once the call's session has been asked for and counts as the client's
	unasked bool          // the edge made the call, not the agent
	exceeds events.Limits // see events.CallRequested
}

// session is the edge's view of one browser session.
type session struct {
	conn     *bus.Conn
	key      *curve.Key
	scope    events.Scope
	terms    events.SessionRequested
	asked    time.Time
	follower *bus.Follower
	life     context.Context
	stop     context.CancelFunc
	opened   chan struct{}
	ended    chan struct{}

	workerKey string               // set before opened is closed
	limits    events.Limits        // likewise
	end       events.SessionClosed // set before ended is closed
	resumed   resumption           // final once ended is closed

	retired atomic.Bool // the agent has closed it or heard of its end, so no call without a handle means it
	used    atomic.Bool // an effect has started in it, so the agent may have read a page

	mu      sync.Mutex
	waiters map[string]chan events.Event // by call id
	heard   map[string]events.Scope      // the unresolved approvals that the agent has been told of

	questions  []*question   // all unresolved approvals, oldest first; also under mu
	questioned chan struct{} // closed and replaced when one is added
	deferred   bool          // a write has been held quietly
}

// resumption is a held call that an approval has set going, until the agent has had the chance to hear how it ended.
type resumption struct {
	call     string
	finished bool
}

// sessionRequest is what c asks of a worker.
func (cl *Client) sessionRequest(c Call) (events.SessionRequested, *Answer) {
	profile, _ := c.Args["profile"].(string)
	asked, failed := c.askedLimits()
	return events.SessionRequested{
		Client: c.Client, Profile: profile, Limits: asked, Ceiling: cl.Ceiling, Deadline: time.Now().Add(min(openLimit, time.Until(c.Deadline)) - workerMargin),
	}, failed
}

// follow returns a view of the session that a session.requested asks for. It may not be open yet, or any more.
func follow(conn *bus.Conn, key *curve.Key, request events.Event, fresh bool) (*session, *Answer) {
	s := &session{
		conn: conn, key: key, scope: events.Scope{Session: request.Session, Caller: request.Caller}, asked: request.Time,
		questioned: make(chan struct{}), opened: make(chan struct{}), ended: make(chan struct{}), waiters: map[string]chan events.Event{}, heard: map[string]events.Scope{},
	}
	var err error
	if s.terms, err = events.Decode[events.SessionRequested](request); err != nil {
		return nil, logUnavailable(err)
	}
	s.life, s.stop = context.WithCancel(context.Background())
	selection := bus.Select(s.scope.Session, request.Seq,
		events.KindSessionOpened, events.KindSessionClosed, events.KindSessionLost,
		events.KindCallAccepted, events.KindEffectStarted, events.KindCallHeld, events.KindCallCompleted,
		events.KindApprovalRequested, events.KindApprovalResolved,
	)
	selection.NoHistory = fresh
	// Nothing is acknowledged. An event that comes twice finds its waiter gone.
	if s.follower, err = conn.Follow(s.life, selection, s.handle); err != nil {
		s.stop()
		return nil, logUnavailable(err)
	}
	return s, nil
}

// awaitOpen waits until a worker has the session, or says why none ever will.
// A cancelled call still waits, so that no session is left open with nobody to close it.
func (s *session) awaitOpen(c Call) *Answer {
	select {
	case <-s.follower.CaughtUp():
	case <-s.life.Done():
	case <-time.After(time.Until(c.Deadline) - workerMargin):
		return failure("timeout", "Nothing was done: the session's history is still being read. Try again.")
	}
	giveUp := s.terms.Deadline.Add(workerMargin)
	timeout, tick, writable := time.After(time.Until(giveUp)), time.Tick(progressEvery), s.conn.Writable()
	for !closed(s.opened) {
		select {
		case <-s.opened:
		case <-s.ended:
			if !closed(s.opened) {
				return failure(cmp.Or(string(s.end.Reason), "session_lost"), "%s", s.end.Message)
			}
		case <-tick:
			c.Progress("waiting for a browser")
		case <-writable.Done():
			s.stop()
			return logUnavailable(context.Cause(writable))
		case <-timeout:
			s.stop()
			return failure(string(events.CloseUnavailable),
				"No browser service took the session within %v: none is running, or all are busy. Ask the operator, then try again.", giveUp.Sub(s.asked).Round(time.Second))
		}
	}
	return nil
}

func (s *session) handle(_ context.Context, e events.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch e.Kind {
	case events.KindSessionOpened:
		if opened, err := events.Decode[events.SessionOpened](e); err == nil && s.workerKey == "" && opened.Key != "" {
			s.workerKey, s.limits = opened.Key, opened.Limits
			close(s.opened)
		}
		return
	case events.KindSessionClosed, events.KindSessionLost:
		s.end = events.SessionClosed{Message: "The session's browser worker has gone silent, so its pages, cookies and pending approvals are lost. Navigate again to go on in a new session."}
		if closed, err := events.Decode[events.SessionClosed](e); err == nil {
			s.end = closed
		}
		close(s.ended)
		s.stop() // so this is the last event
		return
	case events.KindApprovalRequested:
		s.requested(e)
		return
	case events.KindApprovalResolved:
		delete(s.heard, e.Approval)
		s.resolved(e)
		return
	case events.KindEffectStarted:
		if directory.Uses(e) {
			s.used.Store(true)
		}
	case events.KindCallHeld:
		if held, err := events.Decode[events.CallHeld](e); err == nil && held.Approval != "" {
			scope := e.Next()
			scope.Approval = held.Approval
			s.heard[held.Approval] = scope
		}
	}
	waiter := s.waiters[e.Call]
	s.resumed.follow(e, waiter != nil, s.shared())
	if e.Kind == events.KindCallHeld || e.Kind == events.KindCallCompleted {
		delete(s.waiters, e.Call)
	} else if len(waiter) == cap(waiter)-1 {
		return // keep the channel's last place for the answer
	}
	if waiter != nil {
		waiter <- e
	}
}

// follow takes an event of a call; awaited says that the agent is waiting for that call here, and shared that it may be at another replica.
func (r *resumption) follow(e events.Event, awaited, shared bool) {
	if started, err := events.Decode[events.EffectStarted](e); err == nil && started.Approval != "" && !awaited && directory.Uses(e) {
		*r = resumption{call: e.Call}
	}
	if r.call == "" || e.Kind != events.KindCallCompleted {
		return
	}
	if e.Call == r.call {
		r.finished = true
	} else if done, err := events.Decode[events.CallCompleted](e); err == nil && r.finished && (awaited || shared) &&
		(done.Tool == toolspec.AskHuman || done.Tool == toolspec.Act || done.Tool == toolspec.Navigate || done.Tool == toolspec.RunSkill) {
		*r = resumption{}
	}
}

func (s *session) hasEnded() bool { return closed(s.ended) }

// gone reports whether the session has ended or never opened.
func (s *session) gone() bool { return s.life.Err() != nil }

func (s *session) shared() bool { return s.terms.IdleMS > 0 }

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (s *session) endMessage() string {
	switch {
	case s.end.Reason == events.CloseRequested:
		return "The session has been closed. Open a new one."
	case s.end.Reason == events.CloseStopped:
	case limits.Any(s.terms.Limits) && s.terms.Profile == "":
		return s.end.Message + " Call session with op open and the same mode and sites first: a wider session needs a person."
	case s.terms.Profile != "":
		return s.end.Message + " A new session is signed out, unless you call session with op open and profile " + s.terms.Profile + "."
	case s.shared():
		return s.end.Message + " navigate opens one if you leave session out."
	}
	return s.end.Message
}

func (s *session) lost() *Answer {
	if s.resumed.call != "" {
		return failure("session_lost", "%s The held action had been approved and started: check whether it happened before you repeat it.", s.endMessage())
	}
	return failure("session_lost", "%s", s.endMessage())
}

// relayApprovals approves, in the client's name, each approval that the agent knows of. hitl decides whether it counts.
func (s *session) relayApprovals(ctx context.Context) error {
	s.mu.Lock()
	heard := maps.Clone(s.heard)
	s.mu.Unlock()
	for _, scope := range heard {
		if _, err := s.conn.Publish(ctx, scope, events.ApprovalRelayed{Approve: true, Channel: events.ChannelAskHuman}); err != nil {
			return err
		}
	}
	return nil
}
