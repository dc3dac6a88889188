// Package relay carries tool calls to the browser service as events, and their results back.
package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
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
	return own(events.StatusFailed, code, fmt.Sprintf(format, args...))
}

func own(status events.Status, code, message string) *Answer {
	return answer(status, struct {
		Status  events.Status `json:"status"`
		Code    string        `json:"code"`
		Message string        `json:"message"`
	}{status, code, message})
}

// answer encodes a result of the edge's own as the browser does: compact, with no HTML escaping.
func answer(status events.Status, body any) *Answer {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(body) // strings, booleans and JSON that has been parsed
	return &Answer{Status: status, JSON: bytes.TrimSpace(buf.Bytes())}
}

func logUnavailable(err error) *Answer {
	return failure("log_unavailable", "Nothing was done, because it could not be recorded: %v. Ask the operator to check NATS and its disk, then try again.", err)
}

// Call is one tool call.
type Call struct {
	Tool     string
	Args     map[string]any
	Acts     bool
	Deadline time.Time
	Sent     func()       // told once the call is in the log
	Progress func(string) // told what the call is waiting for
	Person   *Person      // nil if there is nobody to ask at the client

	unasked bool // not the agent's
}

// session is the edge's view of one browser session.
type session struct {
	conn   *bus.Conn
	key    nkeys.KeyPair
	scope  events.Scope
	life   context.Context
	stop   context.CancelFunc
	opened chan struct{}
	ended  chan struct{}

	workerKey string               // set before opened is closed
	end       events.SessionClosed // set before ended is closed
	resumed   resumption           // final once ended is closed

	mu      sync.Mutex
	waiters map[string]chan events.Event // by call id
	heard   map[string]events.Scope      // the unresolved approvals that the agent has been told of

	questions []*question // all unresolved approvals, oldest first; also under mu
}

// resumption is a held call that an approval has set going, until the agent has had the chance to hear how it ended.
type resumption struct {
	call     string
	finished bool
}

// openSession asks for a session on behalf of c, and waits until a worker has it.
func openSession(ctx context.Context, conn *bus.Conn, key nkeys.KeyPair, caller, client string, c Call) (*session, *Answer) {
	limit := min(openLimit, time.Until(c.Deadline))
	s := &session{
		conn: conn, key: key, scope: events.Scope{Session: events.NewID(), Caller: caller},
		opened: make(chan struct{}), ended: make(chan struct{}), waiters: map[string]chan events.Event{}, heard: map[string]events.Scope{},
	}
	profile, _ := c.Args["profile"].(string)
	request, err := conn.Publish(context.WithoutCancel(ctx), s.scope, events.SessionRequested{Client: client, Profile: profile, Deadline: time.Now().Add(limit - workerMargin)})
	if err != nil {
		return nil, logUnavailable(err)
	}
	s.life, s.stop = context.WithCancel(context.Background())
	// Nothing is acknowledged. An event that comes twice finds its waiter gone.
	if _, err = conn.Follow(s.life, bus.Select(s.scope.Session, request.Seq,
		events.KindSessionOpened, events.KindSessionClosed, events.KindSessionLost,
		events.KindCallAccepted, events.KindEffectStarted, events.KindCallHeld, events.KindCallCompleted,
		events.KindApprovalRequested, events.KindApprovalResolved,
	), s.handle); err != nil {
		s.stop()
		return nil, logUnavailable(err)
	}
	// A cancelled call still waits, so that no session is left open with nobody to close it.
	timeout, tick := time.NewTimer(limit), time.NewTicker(progressEvery)
	defer timeout.Stop()
	defer tick.Stop()
	for {
		select {
		case <-s.opened:
			return s, nil
		case <-s.ended:
			return nil, failure(cmp.Or(string(s.end.Reason), "session_lost"), "%s", s.end.Message)
		case <-tick.C:
			c.Progress("waiting for a browser")
		case <-timeout.C:
			s.stop()
			return nil, failure(string(events.CloseUnavailable),
				"No browser service took the session within %v: none is running, or all are full. Ask the operator, then try again.", limit.Round(time.Second))
		}
	}
}

func (s *session) handle(_ context.Context, e events.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch e.Kind {
	case events.KindSessionOpened:
		if opened, err := events.Decode[events.SessionOpened](e); err == nil && s.workerKey == "" && opened.Key != "" {
			s.workerKey = opened.Key
			close(s.opened)
		}
		return
	case events.KindSessionClosed, events.KindSessionLost:
		s.end = events.SessionClosed{Message: "The session's browser worker has gone silent, so its pages, cookies and pending approvals are lost. Navigate again to go on in a new session."}
		if closed, err := events.Decode[events.SessionClosed](e); err == nil {
			s.end = closed
		}
		s.stop() // so this is the last event
		close(s.ended)
		return
	case events.KindApprovalRequested:
		s.requested(e)
		return
	case events.KindApprovalResolved:
		delete(s.heard, e.Approval)
		s.resolved(e.Approval)
		return
	case events.KindCallHeld:
		if held, err := events.Decode[events.CallHeld](e); err == nil && held.Approval != "" {
			scope := e.Next()
			scope.Approval = held.Approval
			s.heard[held.Approval] = scope
		}
	}
	waiter := s.waiters[e.Call]
	s.resumed.follow(e, waiter != nil)
	if e.Kind == events.KindCallHeld || e.Kind == events.KindCallCompleted {
		delete(s.waiters, e.Call)
	} else if len(waiter) == cap(waiter)-1 {
		return // the last place is the answer's
	}
	if waiter != nil {
		waiter <- e
	}
}

// follow takes an event of a call; awaited says that the agent is waiting for that call.
func (r *resumption) follow(e events.Event, awaited bool) {
	if started, err := events.Decode[events.EffectStarted](e); err == nil && started.Approval != "" && !awaited {
		*r = resumption{call: e.Call}
	}
	if r.call == "" || e.Kind != events.KindCallCompleted {
		return
	}
	if e.Call == r.call {
		r.finished = true
	} else if done, err := events.Decode[events.CallCompleted](e); err == nil && r.finished && awaited &&
		(done.Tool == toolspec.AskHuman || done.Tool == toolspec.Act || done.Tool == toolspec.Navigate || done.Tool == toolspec.RunSkill) {
		*r = resumption{}
	}
}

func (s *session) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *session) endMessage() string {
	if s.end.Reason == events.CloseRequested {
		return "The session has been closed. Open a new one."
	}
	return s.end.Message
}

func (s *session) lost() *Answer {
	if s.resumed.call != "" {
		return failure("session_lost", "%s The held action had been approved and started: check whether it happened before you repeat it.", s.endMessage())
	}
	return failure("session_lost", "%s", s.endMessage())
}

// relayApprovals passes on the client's word for each approval that the agent knows of. hitl decides whether it counts.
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
