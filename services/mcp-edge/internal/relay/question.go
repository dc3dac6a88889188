package relay

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"maps"
	"slices"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Question is an open approval, to be put to the person at the client.
type Question struct {
	Approval string
	Request  events.ApprovalRequested
	Ticket   string // unguessable, and good for one answer at any replica
}

// Person is how one call reaches the person at the client.
type Person struct {
	// Ask shows a question until it is answered or ctx ends, and reports whether the person approves.
	// If it is nil, the question is the call's [Answer], and the client repeats the call with Ticket and Approves.
	Ask      func(context.Context, Question) bool
	Ticket   string
	Approves bool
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
		q := Question{Approval: e.Approval, Request: r, Ticket: digest(s.conn, "form tickets", e.Session, e.Approval)}
		s.questions = append(s.questions, &question{Question: q, scope: scope, cancel: func() {}})
	}
}

// resolved ends an approval's question. The caller holds s.mu.
func (s *session) resolved(approval string) {
	if i := slices.IndexFunc(s.questions, func(q *question) bool { return q.Approval == approval }); i >= 0 {
		s.questions[i].cancel()
		s.questions = slices.Delete(s.questions, i, i+1)
	}
}

// consult involves the person in an ask_human. It returns nil if the call should go on to the browser.
func (s *session) consult(ctx context.Context, c Call) *Answer {
	p := c.Person
	if p.Ticket != "" {
		if err := s.answered(ctx, p.Ticket, p.Approves); err != nil {
			return logUnavailable(err)
		}
		return nil
	}
	q := s.unasked()
	if q == nil {
		return nil
	}
	if p.Ask == nil {
		return s.askInResult(ctx, c, q)
	}
	if shown, asked := s.markAsked(q); asked != nil {
		// The question outlasts this call, as a person may take longer than a call can.
		go func() { _ = s.answered(shown, asked.Ticket, p.Ask(shown, *asked)) }() // after an error, the next call asks again
	}
	return nil
}

// askInResult first makes the call without waiting, since the client may never come back with an answer:
// other reviewers get the agent's reason, and the browser keeps the outcome for the next ask_human.
func (s *session) askInResult(ctx context.Context, c Call, q *question) *Answer {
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
	if state.Approval == q.Approval {
		if _, asked := s.markAsked(q); asked != nil {
			return &Answer{Question: asked}
		}
	}
	return nil
}

// unasked returns the latest open approval, which is the one that ask_human waits for,
// unless it has been asked already or the rule wants particular people.
func (s *session) unasked() *question {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.questions); n > 0 && !s.questions[n-1].asked && !s.questions[n-1].Request.Terms.Restricted() {
		return s.questions[n-1]
	}
	return nil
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

// answered spends a ticket. Only an approval is passed on, and hitl decides whether it counts.
func (s *session) answered(ctx context.Context, ticket string, approves bool) error {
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
	if !approves {
		return nil
	}
	_, err := s.conn.Publish(ctx, q.scope, events.ApprovalRelayed{Approve: true, Channel: events.ChannelElicitation})
	s.mu.Lock()
	defer s.mu.Unlock()
	q.asked = err == nil
	return err
}
