package traffic

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/fields"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/sockets"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	// maxQueued bounds the messages that wait on one WebSocket. Past it, or past sockets.MaxMessage in all, the connection is closed.
	maxQueued = 2000
	// gatherTime is how long the other messages of one click have to arrive before a person is asked.
	gatherTime = 50 * time.Millisecond
	// finishTime is how long messages may stay at the gate once their page has closed its connection.
	finishTime = time.Second
)

// A conversation takes the messages of one WebSocket through the gate, in order. Only heartbeats pass one that waits.
type conversation struct {
	*Monitor
	open        context.Context
	conn        *sockets.Conn
	destination events.Request

	// Guarded by Monitor.mu.
	queue  []*message // the first is at the gate
	queued int        // bytes
}

type message struct {
	sockets.Message
	socket  *driver.Socket // nil for a worker's
	request *driver.Request
	effect  events.Effect
	carried payload
	cause   *Action
}

// converse carries a WebSocket until either side ends it.
func (m *Monitor) converse(ctx context.Context, page, site net.Conn, host string, port int) error {
	conn, err := sockets.Open(ctx, m.cfg.Guard.Trust(), page, site, host, strconv.Itoa(port))
	if err != nil {
		return fmt.Errorf("open a WebSocket: %w", err)
	}
	u, err := egress.Canonical(conn.URL.String())
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	c := &conversation{Monitor: m, open: ctx, conn: conn, destination: *m.destination(ctx, events.MethodMessage, "", u, nil, false)}
	if m.cfg.Guard.Opened(u) && !m.fromOpenedPage(&driver.Request{Headers: map[string]string{"Origin": conn.Header().Get("Origin")}}) {
		m.recordRefusal(nil, &events.Request{Host: host, Port: port}, errors.New(onlyPrivatePages))
		return nil
	}
	c.destination.URL = "ws" + strings.TrimPrefix(c.destination.URL, "http")
	if m.admitHandshake(ctx, c.destination, u.String(), conn.Header()) != nil {
		return nil //nolint:nilerr // the agent hears of it from the gate
	}
	if err := conn.Start(); err != nil {
		return fmt.Errorf("open a WebSocket: %w", err)
	}
	if !m.cfg.Tasks.Go(func() { conn.Receive(); _ = page.Close() }) {
		return nil
	}
	for count := 1; err == nil; count++ {
		var next sockets.Message
		if next, err = conn.Read(); err == nil {
			err = c.take(next, count)
		}
	}
	c.finish()
	if errors.Is(err, sockets.ErrTooLarge) || errors.Is(err, errQueueFull) {
		m.update(func() { m.block("the WebSocket to "+host, result.Fail("closed, because "+err.Error(), "")) })
	}
	return nil
}

// finish lets the last messages of a page that has gone reach their site, and tells the agent of those that do not.
func (c *conversation) finish() {
	ctx, cancel := context.WithTimeout(c.open, finishTime)
	defer cancel()
	_ = c.cfg.Changed.Until(ctx, func() bool { // what is left is listed below
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(c.queue) == 0
	})
	c.update(func() {
		if len(c.queue) > 0 && !c.queue[0].Closes() {
			c.news.dropped = appendBounded(c.news.dropped, gate.Describe(c.queue[0].effect))
		}
	})
}

var errQueueFull = fmt.Errorf("over %d messages or %d MiB were waiting", maxQueued, sockets.MaxMessage>>20)

// take gathers the facts of a connection's count'th message, while it is still known what caused it, and queues it.
func (c *conversation) take(next sockets.Message, count int) (err error) {
	c.deciding.Add(1)
	defer c.decided()
	msg := &message{Message: next, request: &driver.Request{Type: "websocket", Method: events.MethodMessage, Body: next.Data}}
	if msg.socket = c.tabs.Socket(c.conn.Key); msg.socket != nil {
		msg.request.Tab = msg.socket.Tab
		msg.socket.Arrived(count)
	}
	leaving := c.leaving(msg.request, c.destination.Host)
	if next.Closes() && leaving != nil {
		msg.Message = next.WithoutReason()
	}
	if !next.Closes() {
		request := c.destination
		// A value in the address may have become a secret since the connection opened.
		request.URL, request.Path = c.tabs.Masker.Text(request.URL, ""), c.tabs.Masker.Text(request.Path, "")
		msg.effect, msg.cause = c.effect(msg.request, &request, events.EffectRequest)
		msg.effect.Leaving = leaving
		msg.carried = c.describe(&msg.effect, msg.cause, msg.request)
		if shape.IsHeartbeat(&request) {
			c.beat(msg)
			return nil
		}
	}
	c.update(func() {
		if len(c.queue) >= maxQueued || c.queued+len(next.Data) > sockets.MaxMessage {
			err = errQueueFull
			return
		}
		c.queue, c.queued = append(c.queue, msg), c.queued+len(msg.Data)
		if len(c.queue) == 1 {
			c.passNext()
		}
		c.urge()
	})
	return err
}

// beat takes a heartbeat through the gate. If a rule holds it, it is dropped: nobody is asked.
func (c *conversation) beat(msg *message) {
	e := msg.effect
	e.Quiet, e.Trigger = true, nil
	if e.Request.Cause != events.CauseLoad {
		e.Request.Cause, e.Request.Edits, e.Request.Pressed = events.CauseTimer, nil, nil
		e.Changed, e.MoreChanged = nil, 0
	}
	c.noteRoutine(e.Request)
	c.deciding.Add(1)
	mock := func(d events.Decision) error { return c.mock([]*message{msg}, e, d) }
	c.pass(outbound{effect: e, mock: mock, send: func(permit gate.Permit) error {
		err := c.conn.Send(msg.Message)
		if err == nil {
			c.recordUnanswerable(e, permit)
		}
		return err
	}}, func(err error, _ bool) {
		if err != nil {
			c.refused(e, nil, err)
		}
	})
}

// passNext takes the first of the queue through the gate, and then the next. c.mu is held.
func (c *conversation) passNext() {
	if len(c.queue) == 0 || c.open.Err() != nil {
		return
	}
	batch, e := []*message{c.queue[0]}, c.queue[0].effect
	last := func() *message { return batch[len(batch)-1] }
	ended := func(err error, wasHeld bool) {
		if err != nil && !wasHeld {
			c.refused(e, last().cause, err)
		}
		for _, msg := range batch {
			c.queued -= len(msg.Data)
		}
		c.queue = slices.Delete(c.queue, 0, len(batch))
		c.passNext()
	}
	o := outbound{effect: e, real: last().carried.real, request: last().request, open: c.open, parked: c.urge}
	o.effect.Quiet = !e.Withheld // if it needs a person, it is proposed again with those behind it
	o.revise = func() (events.Effect, gate.Real) {
		time.Sleep(gatherTime)
		c.mu.Lock()
		defer c.mu.Unlock()
		batch, e = c.batch()
		whole := last().carried.real
		whole.Fields = nil
		for _, msg := range batch {
			whole.Fields = append(whole.Fields, msg.carried.real.Fields...)
		}
		return e, whole
	}
	o.send = func(permit gate.Permit) error { return c.send(batch, e, permit) }
	o.mock = func(d events.Decision) error { return c.mock(batch, e, d) }
	c.deciding.Add(1)
	c.cfg.Tasks.Go(func() {
		if !last().Closes() {
			c.pass(o, ended)
			return
		}
		defer c.decided()
		_ = c.conn.Send(last().Message) // the connection ends either way
		c.update(func() { ended(nil, false) })
	})
}

// batch joins the first of the queue with those like it that follow, up to the last that one click or key sent.
// A terminal or an editor sends each keystroke by itself, and a person is to see them as one write. c.mu is held.
func (c *conversation) batch() ([]*message, events.Effect) {
	first, n := c.queue[0].effect.Request, 1
	all := slices.Clone(first.Fields)
	for ; n < len(c.queue) && (c.queue[n-1].effect.Request.Cause != events.CauseClick || c.queue[n-1].cause == c.queue[n].cause); n++ {
		next := c.queue[n].effect.Request
		if next == nil || !reflect.DeepEqual(c.queue[n].effect.Leaving, c.queue[0].effect.Leaving) || next.Unread != first.Unread || c.queue[n].effect.Withheld != c.queue[0].effect.Withheld ||
			len(all)+len(next.Fields) > fields.MaxFields || shape.Outline(next) != shape.Outline(first) {
			break
		}
		all = append(all, next.Fields...)
	}
	e := c.queue[n-1].effect
	request := *e.Request
	request.Fields, request.Routine, e.Request = all, request.Routine && first.Routine, &request
	return slices.Clone(c.queue[:n]), e
}

// urge brings a message that is held quietly to a person, if a click sent it or one behind it. c.mu is held.
func (c *conversation) urge() {
	if !slices.ContainsFunc(c.queue, func(msg *message) bool { return !msg.Closes() && !msg.effect.Quiet }) {
		return
	}
	if i := slices.IndexFunc(c.unsent, func(u *unsent) bool { return u.request == c.queue[0].request }); i >= 0 {
		c.release(c.unsent[i], true)
	}
}

func (c *conversation) send(batch []*message, e events.Effect, permit gate.Permit) error {
	last := batch[len(batch)-1]
	if permit.Approval != "" {
		c.resumeEarly(last.cause)
	}
	if last.socket != nil && (permit.Approval != "" || e.Request.Cause == events.CauseClick) {
		last.socket.AwaitAnswer()
	}
	forget := c.noteWrite(last.request, e, last.carried, last.cause, permit)
	for i, msg := range batch {
		if c.open.Err() == nil && c.conn.Send(msg.Message) == nil {
			continue
		}
		if i > 0 {
			return result.Fail("connection_closed", "The page's WebSocket closed after %d of %d messages. Read the page to see where it stands.", i, len(batch))
		}
		forget()
		return &result.Failure{Status: events.StatusVoid, Message: "The page's WebSocket had closed, so the message was not sent."}
	}
	c.recordUnanswerable(e, permit)
	c.update(func() { c.sent(e, last.cause, permit.Decision) })
	return nil
}
