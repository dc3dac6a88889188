package relay

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/dragonhead/dragon-head/internal/blob"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// call sends one call and waits for its answer. It never retries.
func (s *session) call(ctx context.Context, c Call) *Answer {
	if failed := c.abandoned(ctx); failed != nil {
		return failed
	}
	scope := s.scope
	scope.Call = events.NewID()
	inbox := make(chan events.Event, 8)
	s.mu.Lock()
	s.waiters[scope.Call] = inbox
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiters, scope.Call)
	}()

	record := context.WithoutCancel(ctx)
	request := events.CallRequested{Tool: c.Tool, Key: s.key.Public(), Deadline: c.Deadline.Add(-workerMargin), Unasked: c.unasked, Exceeds: c.exceeds}
	args, err := json.Marshal(c.Args)
	if err == nil {
		request.Args, err = s.key.Seal(args, s.workerKey)
	}
	if err != nil {
		return failure("invalid_arguments", "The arguments could not be encrypted: %v.", err)
	}
	sent, err := s.conn.Publish(record, scope, request)
	c.Sent()
	giveUp := func(why *Answer) *Answer {
		_, _ = s.conn.Publish(record, sent.Next(), events.CallCancelled{}) // the deadline cancels it too
		return why
	}
	if err != nil && (!c.Acts || errors.Is(err, bus.ErrRefused)) {
		return logUnavailable(err)
	} else if err != nil {
		return giveUp(unknown("log_unavailable", "The log did not confirm the call ("+err.Error()+")."))
	}
	return s.await(ctx, c, inbox, giveUp)
}

// abandoned answers a call that nobody waits for any more, and that has not been sent.
func (c Call) abandoned(ctx context.Context) *Answer {
	switch {
	case ctx.Err() != nil:
		return failure("cancelled", "The call was cancelled, and nothing was done.")
	case time.Until(c.Deadline) <= workerMargin:
		return failure("timeout", "Nothing was done: the call ran out of time behind earlier ones. Try again.")
	}
	return nil
}

// late answers a call whose time is up, and that may have been sent.
func (c Call) late(cause string) *Answer {
	if c.Acts {
		return unknown("timeout", cause)
	}
	return failure("timeout", "%s Try again, or ask the operator whether it is running.", cause)
}

func unknown(code, cause string) *Answer {
	return withReason(events.StatusUnknown, code, cause+" The action may or may not have happened: check before you repeat it.")
}

func (s *session) await(ctx context.Context, c Call, inbox <-chan events.Event, giveUp func(*Answer) *Answer) *Answer {
	deadline, tick, writable := time.After(time.Until(c.Deadline)), time.Tick(progressEvery), s.conn.Writable()
	for started := false; ; {
		ended, unwritable := s.ended, writable.Done()
		if len(inbox) > 0 {
			ended, unwritable = nil, nil // what came before the end is read first
		}
		select {
		case e := <-inbox:
			switch e.Kind {
			case events.KindCallAccepted:
				c.Progress("the browser has the call")
			case events.KindEffectStarted:
				started = true
				c.Progress("allowed and started")
			default:
				return s.answer(ctx, e)
			}
		case <-tick:
			c.Progress("still waiting")
		case <-ended:
			// The log takes no effect.started after the end, so one that has not come never will.
			switch {
			case len(inbox) > 0:
			case started && c.Acts:
				return unknown("session_lost", s.endMessage())
			case s.resumed.call != "" && (c.Acts || c.Tool == toolspec.AskHuman): // it may have been waiting for that action
				return unknown("session_lost", s.endMessage())
			default:
				return s.lost()
			}
		case <-unwritable:
			if c.Acts {
				return giveUp(unknown("log_unavailable", "The result could not be recorded ("+context.Cause(writable).Error()+")."))
			}
			return logUnavailable(context.Cause(writable))
		case <-ctx.Done():
			if c.Acts {
				return giveUp(unknown("cancelled", "The call was cancelled."))
			}
			return giveUp(failure("cancelled", "The call was cancelled."))
		case <-deadline:
			return giveUp(c.late("The browser service did not answer in time."))
		}
	}
}

func (s *session) answer(ctx context.Context, e events.Event) *Answer {
	var reply events.Reply
	if err := json.Unmarshal(e.Data, &reply); err != nil {
		return unknown("bad_reply", "The browser service's answer could not be read.")
	}
	a := &Answer{Status: reply.Status, JSON: reply.Result}
	if plain, err := s.key.Open(reply.Plain, s.workerKey); reply.Plain != nil && err == nil {
		a.JSON = plain
	}
	if reply.Image != "" {
		var err error
		if a.Image, err = blob.Get(ctx, s.conn, reply.Image); err != nil {
			return failure("log_unavailable", "The picture could not be fetched: %v.", err)
		}
	}
	return a
}

// LogReport is the answer of a tool that the edge reads from the log by itself.
func LogReport(report any, err error) *Answer {
	if err != nil {
		return logUnreadable(err)
	}
	return answer(events.StatusOK, report)
}

func logUnreadable(err error) *Answer {
	return failure("log_unavailable", "The log could not be read: %v. Ask the operator to check NATS.", err)
}

// Refusal is the answer to a call that the edge does not pass on.
func Refusal(code, message string) *Answer { return withReason(events.StatusFailed, code, message) }
