package httpserve

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// minIdle is the time that a connection always gets to send its first request, or to take the end of an answer.
	minIdle = time.Second
	// roomPoll is how often a full listener looks for room.
	roomPoll = 10 * time.Millisecond
)

// Limit returns a listener that keeps at most limit connections. At the limit, a new one replaces
// the one that has gone longest without a request marked by [Busy], and waits if all have one.
// The server's ConnContext must call [ConnContext].
func Limit(listener net.Listener, limit int) net.Listener {
	return &limited{Listener: listener, limit: limit}
}

type limited struct {
	net.Listener
	limit int

	mu     sync.Mutex
	closed bool
	open   int
	idle   list.List // of *conn, the longest idle first
}

type conn struct {
	net.Conn
	of *limited

	// These are under of.mu.
	closed   bool
	requests int
	since    time.Time
	place    *list.Element // in of.idle, if it is there
}

func (l *limited) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, of: l}
	for {
		admitted, err := l.admit(c)
		if err != nil {
			_ = accepted.Close()
			return nil, err
		}
		if admitted {
			return c, nil
		}
		time.Sleep(roomPoll)
	}
}

// admit counts c, if there is room or room can be made.
func (l *limited) admit(c *conn) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false, net.ErrClosed
	}
	if l.open >= l.limit {
		if l.idle.Len() == 0 {
			return false, nil
		}
		oldest, _ := l.idle.Front().Value.(*conn)
		if time.Since(oldest.since) < minIdle {
			return false, nil
		}
		oldest.forget()
		_ = oldest.Conn.Close() // its server sees that, and lets go of it
	}
	l.open++
	c.count(0)
	return true, nil
}

func (l *limited) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	return l.Listener.Close()
}

// count changes the number of requests in flight, and keeps c in the idle list exactly while it is open with none. The caller holds c.of.mu.
func (c *conn) count(change int) {
	c.requests += change
	if c.place != nil {
		c.of.idle.Remove(c.place)
		c.place = nil
	}
	if c.requests == 0 && !c.closed {
		c.since, c.place = time.Now(), c.of.idle.PushBack(c)
	}
}

// forget frees c's place. The caller holds c.of.mu.
func (c *conn) forget() {
	if !c.closed {
		c.closed = true
		c.of.open--
		c.count(0)
	}
}

func (c *conn) Close() error {
	c.of.mu.Lock()
	c.forget()
	c.of.mu.Unlock()
	return c.Conn.Close()
}

type connKey struct{}

// ConnContext lets [Busy] find a request's connection.
func ConnContext(ctx context.Context, c net.Conn) context.Context {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return context.WithValue(ctx, connKey{}, c)
}

// Busy keeps a request's connection from being replaced until done is called. Call it only for a known caller's request.
func Busy(r *http.Request) (done func()) {
	c, ok := r.Context().Value(connKey{}).(*conn)
	if !ok {
		return func() {}
	}
	count := func(change int) {
		c.of.mu.Lock()
		defer c.of.mu.Unlock()
		c.count(change)
	}
	count(1)
	return func() { count(-1) }
}
