package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/process"
)

const (
	// maxConns bounds one proxy's connections, above Chromium's own limits for
	// sockets and WebSockets together. Further ones are closed at once.
	maxConns = 1024

	acceptBackoff = 50 * time.Millisecond
)

// Hooks connect a proxy to its session. Any may be nil. They are called
// concurrently, before the browser learns the outcome, and must not call the
// proxy's Close, which waits for them.
type Hooks struct {
	// Admit is asked about every request and tunnel that the origin lists let
	// through, before any lookup. It may block, but must return once ctx ends:
	// the browser gave up, or the connection was dropped. An error refuses.
	Admit func(ctx context.Context, host string, port int) error
	// Prepare is called before any check of a request or tunnel, and may open its destination.
	Prepare func(host string, port int)
	// Refused reports a destination that was not contacted.
	Refused func(host string, port int, r *Refusal)
	// Failed reports a destination that could not be reached or did not answer.
	Failed func(host string, port int, err error)
	// Tunnel carries each tunnel in the proxy's place, and the proxy then takes nothing but tunnels.
	// Both connections are closed when it returns or ctx ends. An error is reported to Failed.
	Tunnel func(ctx context.Context, page, site net.Conn, host string, port int) error
	// OnlyHTTPS refuses a tunnel that carries anything else.
	OnlyHTTPS bool
}

// A Proxy carries one session's traffic: plain HTTP, and CONNECT tunnels for
// HTTPS and WebSockets. It relays bytes as they come, adds nothing, and never
// sends a request twice. It holds at most 1024 connections, and a request's URL
// and headers may take 3 MiB.
type Proxy struct {
	guard      *Guard
	hooks      Hooks
	listener   *net.TCPListener
	port       int
	stopped    chan struct{} // the accept loop has ended
	knowsUsers bool          // the system says who owns a socket

	mu       sync.Mutex
	clients  map[*client]struct{}
	unlisted map[target]time.Time // when a site last showed none of the operator's certificates
	writes   []*Write             // that have had no answer
}

// Listen starts a proxy on a free port of 127.0.0.1.
func (g *Guard) Listen(hooks Hooks) (*Proxy, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("starting the egress proxy on loopback: %w", err)
	}
	p := &Proxy{
		guard:    g,
		hooks:    hooks,
		listener: listener,
		port:     listener.Addr().(*net.TCPAddr).Port,
		stopped:  make(chan struct{}),
		clients:  map[*client]struct{}{},
	}
	_, p.knowsUsers = process.SocketOwner(listener.Addr().(*net.TCPAddr).AddrPort(), netip.AddrPortFrom(netip.IPv4Unspecified(), 0))
	g.proxies.Store(p.port, p)
	go p.accept()
	return p, nil
}

// Addr returns the proxy's host:port.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Close stops listening and closes every connection, so nothing passes once it
// has returned. It may be called more than once.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	<-p.stopped
	p.mu.Lock()
	clients := slices.Collect(maps.Keys(p.clients))
	p.mu.Unlock()
	for _, c := range clients {
		c.drop()
	}
	for _, c := range clients {
		<-c.done
	}
	p.guard.proxies.CompareAndDelete(p.port, p)
}

func (p *Proxy) accept() {
	defer close(p.stopped)
	for {
		conn, err := p.listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, most likely
			time.Sleep(acceptBackoff)
		case !p.admitsUser(conn):
			_ = conn.Close()
		default:
			p.start(conn)
		}
	}
}

// admitsUser keeps the machine's other users out. They could reach what the session can, or take the certificate that its WebSockets are shown.
func (p *Proxy) admitsUser(conn *net.TCPConn) bool {
	if len(p.guard.users) == 0 || !p.knowsUsers {
		return true
	}
	uid, found := process.SocketOwner(conn.RemoteAddr().(*net.TCPAddr).AddrPort(), conn.LocalAddr().(*net.TCPAddr).AddrPort())
	return found && slices.Contains(p.guard.users, uid)
}

func (p *Proxy) start(conn *net.TCPConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.clients) >= maxConns {
		_ = conn.Close()
		return
	}
	ctx, drop := context.WithCancel(context.Background())
	c := &client{opened: time.Now(), proxy: p, conn: conn, br: bufio.NewReader(conn), drop: drop, done: make(chan struct{})}
	p.clients[c] = struct{}{}
	go func() {
		defer close(c.done)
		defer drop()
		c.serve(ctx)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.clients, c)
	}()
}

// admit makes the checks that come before any lookup.
func (p *Proxy) admit(ctx context.Context, t target) error {
	if p.hooks.Prepare != nil {
		p.hooks.Prepare(t.host, t.port)
	}
	if err := p.guard.checkListed(t); err != nil || p.hooks.Admit == nil {
		return err
	}
	err := p.hooks.Admit(ctx, t.host, t.port)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r
	}
	return &Refusal{Code: CodeDenied, Reason: err.Error()}
}

// report tells the session of an error, unless the exchange was merely abandoned.
func (p *Proxy) report(ctx context.Context, t target, err error) {
	r, refused := errors.AsType[*Refusal](err)
	switch {
	case refused && p.hooks.Refused != nil:
		p.hooks.Refused(t.host, t.port, r)
	case !refused && p.hooks.Failed != nil && ctx.Err() == nil && !errors.Is(err, errRepeat):
		p.hooks.Failed(t.host, t.port, err)
	}
}
