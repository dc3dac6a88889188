package relay

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// unmaskLimit is how long a form waits for real values.
const unmaskLimit = 5 * time.Second

// Question is an open approval, to be put to the person at the client.
type Question struct {
	Approval string
	Session  string
	Request  events.ApprovalRequested // with real values once it is asked, so only the form may be made from it
	Remark   string                   // what those values lack
	Ticket   string                   // unguessable, and good for one answer at any replica
}

// Person is how one call reaches the person at the client.
type Person struct {
	// Ask shows a question until it is answered or ctx ends, and returns the person's decision, or nil.
	// If it is nil, the question is the call's [Answer], and the client repeats the call with Ticket and Decision.
	Ask      func(context.Context, Question) *events.ApprovalRelayed
	Ticket   string
	Decision *events.ApprovalRelayed
}

// question is a Question and what has become of it.
type question struct {
	Question
	scope  events.Scope
	asked  bool
	spent  bool               // its ticket has been used
	cancel context.CancelFunc // takes it off the client's screen
}

// requested notes an approval, unless it is for the input of a person who has taken over, which the client must not see. The caller holds s.mu.
func (s *session) requested(e events.Event) {
	if r, err := events.Decode[events.ApprovalRequested](e); err == nil && !r.Effect.Withheld {
		scope := e.Next()
		scope.Approval = e.Approval
		q := Question{Approval: e.Approval, Session: e.Session, Request: r, Ticket: digest(s.conn, "form tickets", e.Session, e.Approval)}
		s.questions = append(s.questions, &question{Question: q, scope: scope, cancel: func() {}})
		close(s.questioned)
		s.questioned = make(chan struct{})
	}
}

// resolved ends an approval's question. The caller holds s.mu.
func (s *session) resolved(e events.Event) {
	if r, err := events.Decode[events.ApprovalResolved](e); err == nil && r.Outcome == events.Deferred {
		s.deferred = true
	}
	if i := slices.IndexFunc(s.questions, func(q *question) bool { return q.Approval == e.Approval }); i >= 0 {
		s.questions[i].cancel()
		s.questions = slices.Delete(s.questions, i, i+1)
	}
}

// consult involves the person in an ask_human. It returns nil if the call should go on to the browser.
func (s *session) consult(ctx context.Context, c Call) *Answer {
	switch p := c.Person; {
	case p.Ticket != "":
		if err := s.answered(ctx, p.Ticket, p.Decision); err != nil {
			return logUnavailable(err)
		}
		return nil
	case p.Ask != nil:
		return s.askDuring(ctx, c)
	case s.mayAsk():
		return s.askInResult(ctx, c)
	}
	return nil
}

// askDuring makes the call, and shows each question that is open at its start or comes up before its end.
func (s *session) askDuring(ctx context.Context, c Call) *Answer {
	questioned := s.show(c.Person)
	answered := make(chan *Answer, 1)
	go func() { answered <- s.call(ctx, c) }()
	for {
		select {
		case <-questioned:
			questioned = s.show(c.Person)
		case a := <-answered:
			if closed(questioned) {
				s.show(c.Person)
			}
			return a
		}
	}
}

// show puts the unasked question, if there is one, on the client's screen. The channel is closed when there is another.
func (s *session) show(p *Person) <-chan struct{} {
	q, questioned := s.unasked()
	if q == nil {
		return questioned
	}
	if shown, asked := s.markAsked(q); asked != nil {
		// The question outlasts this call, as a person may take longer than a call can.
		go func() {
			if s.unmask(shown, asked) {
				_ = s.answered(shown, asked.Ticket, p.Ask(shown, *asked)) // after an error, the next call asks again
			}
		}()
	}
	return questioned
}

// unmask gives a question its real values, if the session's worker agrees that the form may answer it. It reports false if the request can no longer happen.
func (s *session) unmask(ctx context.Context, q *Question) bool {
	s.mu.Lock()
	key := s.workerKey
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, unmaskLimit)
	defer cancel()
	reply, err := rpc.View(ctx, s.conn, q.Session, key, live.Request{Op: live.Values, Approval: q.Approval})
	if err != nil || reply.Effect == nil {
		q.Remark = "Values are masked and cut short: the browser service did not give the real ones."
		return reply.Gone == ""
	}
	q.Request.Effect, q.Request.Signs, q.Remark = *reply.Effect, reply.Signs, strings.Join(reply.Notices, " ")
	return true
}

// mayAsk reports whether there is a question to ask, or a quiet hold that an ask_human may turn into one.
func (s *session) mayAsk() bool {
	q, _ := s.unasked()
	s.mu.Lock()
	defer s.mu.Unlock()
	return q != nil || s.deferred && len(s.questions) == 0
}

// askInResult first makes the call without waiting, since the client may never come back with an answer:
// other reviewers get the agent's reason, and the browser keeps the outcome for the next ask_human.
func (s *session) askInResult(ctx context.Context, c Call) *Answer {
	c.Args = maps.Clone(c.Args)
	c.Args["wait_ms"] = 0
	a := s.call(ctx, c)
	var state struct {
		Pending, Approved bool
		Approval          string `json:"approval_id"`
	}
	if json.Unmarshal(a.JSON, &state) != nil || !state.Pending || state.Approved {
		return a
	}
	if q, _ := s.unasked(); q != nil && state.Approval == q.Approval {
		if _, asked := s.markAsked(q); asked != nil && s.unmask(ctx, asked) {
			return &Answer{Question: asked}
		}
	}
	return nil
}

// unasked returns the latest open approval, which is the one that ask_human waits for, unless it has been
// asked already or the rule wants particular people. The channel is closed when a later one is requested.
func (s *session) unasked() (*question, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.questions); n > 0 && !s.questions[n-1].asked && !s.questions[n-1].Request.Terms.Restricted() {
		return s.questions[n-1], s.questioned
	}
	return nil, s.questioned
}

// markAsked marks q as asked, or returns nil if another call or an outcome came first. The context ends when the approval or the session does.
func (s *session) markAsked(q *question) (context.Context, *Question) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q.asked || !slices.Contains(s.questions, q) {
		return nil, nil
	}
	q.cancel()
	shown, cancel := context.WithCancel(s.life)
	q.asked, q.spent, q.cancel = true, false, cancel
	return shown, new(q.Question)
}

// answered spends a ticket. A decision is passed on, and hitl says whether it counts.
func (s *session) answered(ctx context.Context, ticket string, decision *events.ApprovalRelayed) error {
	s.mu.Lock()
	i := slices.IndexFunc(s.questions, func(q *question) bool {
		return !q.spent && subtle.ConstantTimeCompare([]byte(q.Ticket), []byte(ticket)) == 1
	})
	if i < 0 {
		s.mu.Unlock()
		return nil
	}
	q := s.questions[i]
	q.asked, q.spent = true, true
	s.mu.Unlock()
	if decision == nil {
		return nil
	}
	_, err := s.conn.Publish(ctx, q.scope, *decision)
	s.mu.Lock()
	defer s.mu.Unlock()
	q.asked = err == nil
	return err
}
