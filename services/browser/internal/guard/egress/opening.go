package egress

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
)

// Which private addresses are open: by a setting, or because a person has opened them to a session.

// ForSession returns a guard with the same settings, to which a person can open private addresses.
func (g *Guard) ForSession() *Guard {
	session := *g
	session.opened = &sync.Map{}
	return &session
}

// An opening admits one host and port until its context ends.
type opening struct {
	life  context.Context
	addrs []netip.Addr
}

// Open admits a host and port at the addresses of a [Refusal.Openable], and at no others.
// When life ends they are refused again, and the connections to them are closed.
func (g *Guard) Open(life context.Context, host string, port int, addrs []netip.Addr) {
	g.opened.Store(target{host: host, port: port}, opening{life, addrs})
}

// Opened reports whether a person has opened a URL's host and port.
func (g *Guard) Opened(u *url.URL) bool {
	t, err := targetOf(u)
	return err == nil && g.openedAt(t) != nil
}

// openingOf returns the latest opening of t, which may have ended, or the zero value.
func (g *Guard) openingOf(t target) (o opening) {
	if g.opened != nil {
		found, _ := g.opened.Load(target{host: t.host, port: t.port})
		o, _ = found.(opening)
	}
	return o
}

func (g *Guard) openedAt(t target) []netip.Addr {
	o := g.openingOf(t)
	if o.life == nil || o.life.Err() != nil {
		return nil
	}
	return o.addrs
}

// closeWithOpening ties a new connection to the opening that admitted it, if one did.
func (g *Guard) closeWithOpening(conn net.Conn, t target, addr netip.Addr) net.Conn {
	o := g.openingOf(t)
	if !slices.Contains(o.addrs, addr) {
		return conn
	}
	return openedConn{conn, o.life, context.AfterFunc(o.life, func() { _ = conn.Close() })}
}

type openedConn struct {
	net.Conn
	life context.Context
	stop func() bool
}

// Write sends nothing once the opening has ended, although the connection is closed a moment later.
func (c openedConn) Write(p []byte) (int, error) {
	if c.life.Err() != nil {
		return 0, net.ErrClosed
	}
	return c.Conn.Write(p)
}

func (c openedConn) Close() error {
	c.stop()
	return c.Conn.Close()
}

func (g *Guard) checkPrivate(t target, addrs []netip.Addr) error {
	var named *origin
	if i := slices.IndexFunc(g.allowed, func(o *origin) bool { return !o.wildcard && o.matches(t) }); i >= 0 {
		named = g.allowed[i]
		if slices.ContainsFunc(addrs, isGlobal) {
			named.seenPublic.Store(true)
		}
	}
	opened := g.openedAt(t)
	for _, addr := range addrs {
		switch {
		case isGlobal(addr), named != nil && fixedAddrs(t.host) != nil:
		case isLinkLocal(addr):
			return refuse(CodePrivateAddress, "%s is a link-local address or a cloud's metadata service, which nobody can approve", t.host)
		case g.allowPrivate, slices.Contains(opened, addr), named != nil && !named.seenPublic.Load():
		case named != nil, slices.ContainsFunc(addrs, isGlobal):
			// A public site's DNS must not point us at the local network.
			return refuse(CodePrivateAddress, "%s resolves to a private address as well as a public one; "+
				"if that is intended, set navigation.allow_private_network", t.host)
		case g.opened != nil && !slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return !isOpenable(addr) }):
			refusal := refuse(CodePrivateAddress, "%s is a private address, which a page may not reach; to ask a person for it, navigate to it", t)
			refusal.Openable = addrs
			return refusal
		default:
			return refuse(CodePrivateAddress, "%s is not a public address; to admit it, add %s to navigation.allowed_origins "+
				"or set navigation.allow_private_network", t.host, t)
		}
	}
	return nil
}
