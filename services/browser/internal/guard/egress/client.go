package egress

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	headTimeout   = 30 * time.Second // from a request's first byte to the end of its headers
	lingerTimeout = time.Second

	tunnelOpen = "HTTP/1.1 200 Connection established\r\n\r\n"

	// networkFailure is invalid on purpose. A valid error would be shown as the
	// site's page, and if a used connection just closed Chromium would send the
	// request again, even a POST. Conflicting lengths are an error that it neither
	// shows nor retries.
	networkFailure = "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nContent-Length: 1\r\nConnection: close\r\n\r\n"
)

// longAgo is a deadline that interrupts a blocked read or write.
var longAgo = time.Unix(1, 0)

// A client is one connection from the browser. It carries a series of plain
// requests, one at a time, or one tunnel.
type client struct {
	opened time.Time
	proxy  *Proxy
	conn   *net.TCPConn
	br     *bufio.Reader
	drop   context.CancelFunc
	done   chan struct{}

	hangUp context.CancelFunc // ends the series of requests
	link   *link              // the current connection to a site, or nil

	// Guarded by proxy.mu.
	target   target    // of its latest request
	reply    int       // bytes from the site since the browser last spoke
	heard    time.Time // when the last of them came
	answered time.Time // when they became more than a farewell
	ended    bool
}

// serve runs the connection until either side ends it or dropped is done.
func (c *client) serve(dropped context.Context) {
	defer c.conn.Close()
	ctx, hangUp := context.WithCancel(dropped)
	c.hangUp = func() {
		c.noteEnd()
		hangUp()
	}
	interrupted := make(chan struct{})
	context.AfterFunc(ctx, func() {
		_ = c.conn.CloseRead() // unlike a deadline, this cannot be undone by a later one
		_ = c.conn.SetWriteDeadline(longAgo)
		close(interrupted)
	})

	failed := c.relay(ctx)
	c.hangUp()
	<-interrupted
	if c.unlink() || failed {
		_ = c.conn.SetWriteDeadline(time.Now().Add(lingerTimeout))
		_, _ = io.WriteString(c.conn, networkFailure)
	}
}

// relay serves requests, and reports whether the last one was refused or failed.
func (c *client) relay(ctx context.Context) (failed bool) {
	for {
		if _, err := c.br.Peek(1); err != nil || ctx.Err() != nil {
			return false
		}
		if c.link != nil && !c.link.park() {
			return false
		}
		_ = c.conn.SetReadDeadline(time.Now().Add(headTimeout))
		req, err := readRequest(c.br)
		_ = c.conn.SetReadDeadline(time.Time{})
		if req == nil {
			return true
		}
		if err == nil && c.proxy.hooks.Tunnel != nil {
			return c.handOver(ctx, req)
		}
		if err == nil {
			err = c.connect(ctx, req)
		}
		if err == nil && req.method != http.MethodConnect {
			err = c.forward(ctx, req, true)
		}
		if err != nil {
			c.proxy.report(ctx, req.target, err)
			c.discardBody(req)
			return true
		}
		if req.method == http.MethodConnect {
			c.tunnel(ctx, req)
			return false
		}
		if err := req.send(c.link, c.br); err != nil {
			return false
		}
	}
}

// connect admits req and leaves c.link ready for it.
func (c *client) connect(ctx context.Context, req *request) error {
	defer c.watchForHangUp()()
	if err := c.proxy.admit(ctx, req.target); err != nil {
		return err
	}
	if err := c.forward(ctx, req, false); err != nil {
		return err
	}
	// A site may close an idle connection just as a request sets out, and then
	// nobody knows whether it arrived. Only safe requests run that risk.
	if c.link != nil && c.link.target == req.target && req.safe() && c.link.reuse() {
		return nil
	}
	c.unlink()
	site, err := c.proxy.guard.dial(ctx, req.target)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		_ = site.Close()
		return err
	}
	if req.method == http.MethodConnect {
		_, _ = io.WriteString(c.conn, tunnelOpen) // a failure shows in the next read
		site = c.proxy.standingIn(ctx, req.target, site)
	}
	c.link = newLink(ctx, c, req, site)
	return nil
}

// handOver opens a tunnel for Hooks.Tunnel to carry, and reports whether it was refused or could not be opened.
// The browser waits for the tunnel before it speaks, so nothing is left in c.br.
func (c *client) handOver(ctx context.Context, req *request) (failed bool) {
	if req.method != http.MethodConnect {
		return true
	}
	stop := c.watchForHangUp()
	var site net.Conn
	err := c.proxy.admit(ctx, req.target)
	if err == nil {
		site, err = c.proxy.guard.dial(ctx, req.target)
	}
	stop()
	if err != nil {
		c.proxy.report(ctx, req.target, err)
		return true
	}
	defer site.Close()
	defer context.AfterFunc(ctx, func() { _ = site.Close() })()
	_, _ = io.WriteString(c.conn, tunnelOpen) // a failure shows in the next read
	if err := c.proxy.hooks.Tunnel(ctx, c.conn, site, req.target.host, req.target.port); err != nil {
		c.proxy.report(ctx, req.target, err)
	}
	return false
}

// watchForHangUp notices, until stop is called, that the browser has given up,
// so that a request is not sent after its page has gone.
func (c *client) watchForHangUp() (stop func()) {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for c.br.Buffered() < c.br.Size() {
			if _, err := c.br.Peek(c.br.Buffered() + 1); err != nil {
				if !errors.Is(err, os.ErrDeadlineExceeded) {
					c.hangUp()
				}
				return
			}
		}
	}()
	return func() {
		_ = c.conn.SetReadDeadline(longAgo)
		<-stopped
		_ = c.conn.SetReadDeadline(time.Time{})
	}
}

// discardBody reads what the browser is still uploading. Closing on unread
// bytes would reset the connection, which invites a retry.
func (c *client) discardBody(req *request) {
	_ = c.conn.SetReadDeadline(time.Now().Add(lingerTimeout))
	_ = req.send(io.Discard, c.br)
}

// tunnel passes the browser's bytes to the site until either has gone.
func (c *client) tunnel(ctx context.Context, req *request) {
	from := io.Reader(c.br)
	if c.proxy.hooks.OnlyHTTPS {
		hello, _, err := readHello(c.conn, c.br)
		if errors.Is(err, errNotHTTPS) {
			c.proxy.report(ctx, req.target, err)
		}
		if err != nil {
			return
		}
		from = io.MultiReader(bytes.NewReader(hello), c.br)
	}
	for buf := make([]byte, copyBytes); ; {
		n, err := from.Read(buf)
		if err != nil || c.forward(ctx, req, true) != nil {
			return
		}
		if _, err := c.link.Write(buf[:n]); err != nil {
			return
		}
	}
}

// unlink closes the connection to the site, and reports whether the browser is
// owed a failure for a request that was sent on it.
func (c *client) unlink() (unanswered bool) {
	if c.link == nil {
		return false
	}
	defer func() { c.link = nil }()
	return c.link.close()
}
