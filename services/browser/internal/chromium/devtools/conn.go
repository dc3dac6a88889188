// Package devtools routes the DevTools protocol between Chromium's pipe and its many sessions.
//
// chromedp's own router drops the messages of auto-attached sessions, which
// frames, popups and workers all are, so only its transport and types are used.
package devtools

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// Why a command got no answer.
var (
	ErrClosed   = errors.New("the connection to Chromium has closed")
	ErrDetached = errors.New("the tab or frame has gone")
)

// Event is one notification from Chromium.
type Event struct {
	Session Session
	Method  string
	Params  []byte
}

// Conn is the connection to one Chromium.
type Conn struct {
	transport chromedp.Transport
	closed    chan struct{}

	mu      sync.Mutex
	lastID  int64
	waiting map[int64]*Reply
}

// NewConn wraps a transport. Nothing is read until Serve.
func NewConn(transport chromedp.Transport) *Conn {
	// The first ids are left to whoever started the process.
	return &Conn{transport: transport, closed: make(chan struct{}), lastID: 100, waiting: map[int64]*Reply{}}
}

// Serve reads until the transport ends. Each event is handled before any later
// reply is delivered, so handle must not block, nor wait for a reply.
func (c *Conn) Serve(handle func(Event)) {
	defer close(c.closed)
	for {
		var msg cdproto.Message
		if err := c.transport.Read(context.Background(), &msg); err != nil {
			return
		}
		if msg.ID == 0 {
			handle(Event{Session{c, msg.SessionID}, string(msg.Method), msg.Params})
		} else if reply := c.take(msg.ID); reply != nil {
			reply.result = msg.Result
			if msg.Error != nil {
				reply.err = fmt.Errorf("%s: %w", reply.method, msg.Error)
			}
			close(reply.done)
		}
	}
}

// Closed is closed when Serve has returned.
func (c *Conn) Closed() <-chan struct{} { return c.closed }

// Session returns the session with an id; the browser's own has none.
func (c *Conn) Session(id target.SessionID) Session { return Session{c, id} }

func (c *Conn) take(id int64) *Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply := c.waiting[id]
	delete(c.waiting, id)
	return reply
}

// Session addresses one target.
type Session struct {
	conn *Conn
	ID   target.SessionID
}

// Reply is the answer to a command that has been sent.
type Reply struct {
	session Session
	method  string
	done    chan struct{}
	result  []byte
	err     error
}

// Send writes a command at once. Commands sent in order arrive in order, so several can be in flight.
func (s Session) Send(method string, params any) *Reply {
	reply := &Reply{session: s, method: method, done: make(chan struct{})}
	msg := &cdproto.Message{SessionID: s.ID, Method: cdproto.MethodType(method)}
	var err error
	if params != nil {
		msg.Params, err = jsonv2.Marshal(params, chromedp.DefaultMarshalOptions)
	}
	c := s.conn
	c.mu.Lock()
	c.lastID++
	msg.ID = c.lastID
	c.waiting[msg.ID] = reply
	c.mu.Unlock()
	if err == nil && c.transport.Write(context.Background(), msg) != nil {
		err = ErrClosed
	}
	if err != nil && c.take(msg.ID) != nil {
		reply.err = err
		close(reply.done)
	}
	return reply
}

// Wait decodes the answer into result, which may be nil.
func (r *Reply) Wait(ctx context.Context, result any) error {
	select {
	case <-r.done:
	case <-r.session.conn.closed:
		return ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if r.err != nil || result == nil {
		return r.err
	}
	return jsonv2.Unmarshal(r.result, result, chromedp.DefaultUnmarshalOptions)
}

// Call sends a command and waits for its answer.
func (s Session) Call(ctx context.Context, method string, params, result any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return s.Send(method, params).Wait(ctx, result)
}

// Abandon fails the commands in flight on a session that has detached or crashed.
func (s Session) Abandon() {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	for id, reply := range s.conn.waiting {
		if reply.session.ID == s.ID {
			delete(s.conn.waiting, id)
			reply.err = ErrDetached
			close(reply.done)
		}
	}
}
