package egress

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/dragonhead/dragon-head/services/browser/internal/guard/trust"
)

const (
	// unlistedTime is how long a site is remembered to have none of the operator's certificates, which saves a handshake for each connection.
	unlistedTime = time.Minute
	maxUnlisted  = 1000
)

// Trust is the certificates that the guard accepts and shows.
func (g *Guard) Trust() *trust.Store { return g.trust }

// standingIn returns what a tunnel should lead to. If the site has one of the operator's certificates, which Chromium
// does not know, the proxy checks it and ends Chromium's TLS. Any other site gets Chromium's bytes as they are.
func (p *Proxy) standingIn(ctx context.Context, t target, site net.Conn) net.Conn {
	p.mu.Lock()
	unlisted := time.Since(p.unlisted[t]) < unlistedTime
	p.mu.Unlock()
	if unlisted || !p.guard.trust.Any() {
		return site
	}
	ctx, cancel := context.WithCancel(ctx)
	near, far := net.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer far.Close()
		defer site.Close()
		defer context.AfterFunc(ctx, func() { _ = site.Close() })()
		if err := p.carry(ctx, t, far, site); err != nil {
			p.report(ctx, t, err)
		}
	}()
	return relayed{near, cancel, done}
}

// relayed is a connection whose other end is a goroutine. Nothing more reaches the site once Close has returned.
type relayed struct {
	net.Conn
	cancel context.CancelFunc
	done   chan struct{}
}

func (r relayed) Close() error {
	r.cancel()
	err := r.Conn.Close()
	<-r.done
	return err
}

func (p *Proxy) carry(ctx context.Context, t target, page, site net.Conn) error {
	hello, protocols, err := readHello(page, page)
	page = rewound{page, io.MultiReader(bytes.NewReader(hello), page)}
	if err != nil { // a debugger's WebSocket
		join(ctx, page, site)
		return nil //nolint:nilerr // it is carried as it is
	}
	handshaking, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	secured, err := p.guard.trust.SecureListed(handshaking, site, t.host, protocols)
	if err == nil {
		join(ctx, p.guard.trust.StandIn(page, secured.ConnectionState().NegotiatedProtocol), secured)
		return nil
	}
	if _, refused := errors.AsType[*trust.Refusal](err); refused {
		return err
	}
	if errors.Is(err, trust.ErrNotListed) {
		p.mu.Lock()
		if p.unlisted == nil || len(p.unlisted) >= maxUnlisted {
			p.unlisted = map[target]time.Time{}
		}
		p.unlisted[t] = time.Now()
		p.mu.Unlock()
	}
	_ = site.Close()
	if site, err = p.guard.dial(ctx, t); err != nil {
		return err
	}
	join(ctx, page, site)
	return nil
}

// join copies both ways until the site or ctx ends, and closes both. A site may answer before it has read all of a request.
func join(ctx context.Context, page, site net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = site.Close() })()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(site, page) // the other direction ends too
	}()
	_, _ = io.Copy(page, site) // the browser sees the connection end
	_, _ = page.Close(), site.Close()
	<-sent
}

// rewound is a connection whose first bytes have been read already.
type rewound struct {
	net.Conn
	from io.Reader
}

func (r rewound) Read(b []byte) (int, error) { return r.from.Read(b) }
