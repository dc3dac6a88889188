package bridge

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// lingerTime is how long what a client still sends is discarded. Closing on unread bytes would reset the connection, and lose the answer.
const lingerTime = time.Second

// limitedListener hands net/http only the connections that are within the bridge's limits.
type limitedListener struct {
	*net.TCPListener
	bridge *Bridge
}

func (l limitedListener) Accept() (net.Conn, error) {
	for b := l.bridge; ; {
		tcp, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		if !b.conns.TryAcquire(1) { // too many even to refuse
			_ = tcp.Close()
			continue
		}
		b.running.Add(1)
		c := &conn{Conn: tcp, tcp: tcp, bridge: b, accepted: time.Now(), endPending: func() {}}
		c.stopWatching = context.AfterFunc(b.life, c.hurry)
		if b.pending.TryAcquire(1) {
			c.endPending = sync.OnceFunc(func() { b.pending.Release(1) })
			return c, nil
		}
		c.refusal = errTooManyRequests
		go func() { _ = c.Close() }()
	}
}

// conn is one connection, with one request. When net/http cannot read the request,
// it answers in plain text or not at all, so conn sends the bridge's JSON error instead.
type conn struct {
	net.Conn // tcp, without the methods by which net/http would bypass Write and Close

	tcp          *net.TCPConn
	bridge       *Bridge
	accepted     time.Time
	endPending   func() // gives up its place among the pending requests
	stopWatching func() bool

	started bool        // a byte has been read
	handled atomic.Bool // the request has reached the bridge's handler
	refusal *failure    // why it never will, if that is known
}

// hurry bounds how long the connection can hold up a shutdown.
func (c *conn) hurry() {
	if !c.handled.Load() {
		_ = c.SetReadDeadline(time.Now())
	}
	time.AfterFunc(c.bridge.times.Closing, func() { _ = c.tcp.Close() })
}

func (c *conn) Read(p []byte) (int, error) {
	if c.bridge.life.Err() != nil { // net/http may have replaced the deadline that hurry set
		return 0, io.EOF
	}
	n, err := c.tcp.Read(p)
	if n > 0 && !c.started && (p[0] < 'A' || p[0] > 'Z') { // such as a TLS client, which would wait in vain
		return 0, io.EOF
	}
	c.started = c.started || n > 0
	return n, err
}

// Write drops net/http's own error responses, and notes the two that are not bad_request.
func (c *conn) Write(p []byte) (int, error) {
	switch {
	case c.handled.Load():
		return c.tcp.Write(p)
	case bytes.HasPrefix(p, []byte("HTTP/1.1 431")):
		c.refusal = errHeaders
	case bytes.Contains(p, []byte("Host header")):
		c.bridge.refused.host.Add(1)
		c.refusal = errForbidden
	}
	return len(p), nil
}

// Close answers a request that was not handled, and frees the connection's places. Call it once.
func (c *conn) Close() error {
	b := c.bridge
	defer b.running.Done()
	defer b.conns.Release(1)
	defer c.stopWatching()
	if !c.handled.Load() {
		f, header := c.whyUnhandled(), http.Header{}
		body := encode(header, f)
		response := http.Response{
			ProtoMajor: 1, ProtoMinor: 1, StatusCode: f.status, Header: header, ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
		}
		_ = c.SetWriteDeadline(time.Now().Add(b.times.Closing))
		_ = response.Write(c.tcp) // the client may have gone
	}
	c.endPending()
	_ = c.tcp.CloseWrite()
	_ = c.SetReadDeadline(time.Now().Add(lingerTime))
	_, _ = io.Copy(io.Discard, c.tcp)
	return c.tcp.Close()
}

func (c *conn) whyUnhandled() *failure {
	switch {
	case c.refusal != nil:
		return c.refusal
	case c.bridge.life.Err() != nil:
		return failureOf(errStopping)
	case time.Since(c.accepted) >= c.bridge.times.Headers:
		return errSlow
	}
	return errMalformed
}
