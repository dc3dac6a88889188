package egress

import (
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

// Open admits a host and port at the addresses of a [Refusal.Openable], and at no others.
func (g *Guard) Open(host string, port int, addrs []netip.Addr) {
	g.opened.Store(target{host: host, port: port}, addrs)
}

// Opened reports whether a person has opened a URL's host and port.
func (g *Guard) Opened(u *url.URL) bool {
	t, err := targetOf(u)
	return err == nil && g.openedAt(t) != nil
}

func (g *Guard) openedAt(t target) []netip.Addr {
	if g.opened == nil {
		return nil
	}
	found, _ := g.opened.Load(target{host: t.host, port: t.port})
	addrs, _ := found.([]netip.Addr)
	return addrs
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
