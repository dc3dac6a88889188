package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/services/browser/internal/guard/trust"
)

const lookupTimeout = 15 * time.Second

// A Resolver looks up a host's addresses, as [net.Resolver] does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// A Dialer opens connections, as [net.Dialer] does.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Config says where a browser may connect. The zero value admits the public
// internet and nothing else.
type Config struct {
	// AllowPrivate admits addresses that are not globally routable, except link-local ones.
	AllowPrivate bool
	// AllowedOrigins, unless empty, admits only its entries: https://host[:port],
	// host[:port], or *.host for subdomains. An entry with no wildcard also
	// admits its host on a private address, unless that host is a name which has
	// had a public address or resolves to a link-local one.
	AllowedOrigins []string
	// BlockedOrigins has the same form, and wins over everything else.
	BlockedOrigins []string
	// OwnAddrs are the host:port of our own listeners and of NATS, which no
	// setting admits. The guard's own proxies need not be named.
	OwnAddrs []string
	// Upstream is an http:// proxy, with optional credentials, through which
	// public addresses are reached. It is asked to CONNECT to the address that was
	// checked, never to a name, which it might resolve differently.
	Upstream *url.URL
	// Trust has the operator's certificates. Without it, every tunnel is carried as it is.
	Trust *trust.Store
	// Users, unless empty, are the only users of the machine who may connect to a proxy, where the system says who has.
	Users []int
	// Resolver and Dialer default to those of package net.
	Resolver Resolver
	Dialer   Dialer
}

// A Guard judges destinations. It is safe for concurrent use.
type Guard struct {
	allowPrivate     bool
	allowed, blocked []*origin
	own              []target
	upstream         *url.URL
	trust            *trust.Store
	users            []int
	resolver         Resolver
	dialer           Dialer

	proxies *sync.Map // each open *Proxy, by port
	opened  *sync.Map // the openings of one session, by target; nil if nobody can be asked
}

// NewGuard checks cfg and returns its guard. It touches no network.
func NewGuard(cfg Config) (*Guard, error) {
	allowed, allowedErr := parseOrigins("navigation.allowed_origins", cfg.AllowedOrigins)
	blocked, blockedErr := parseOrigins("navigation.blocked_origins", cfg.BlockedOrigins)
	if err := errors.Join(allowedErr, blockedErr); err != nil {
		return nil, err
	}
	if len(allowed) == 0 && len(cfg.AllowedOrigins) > 0 {
		return nil, errors.New("navigation.allowed_origins has only blank entries; name an origin, or remove the setting to allow all")
	}
	if u := cfg.Upstream; u != nil && (u.Scheme != "http" || u.Hostname() == "") {
		return nil, errors.New("the upstream proxy is not an HTTP proxy; write it as http://[user:password@]host:port")
	}
	g := &Guard{
		proxies:      &sync.Map{},
		allowPrivate: cfg.AllowPrivate,
		allowed:      allowed,
		blocked:      blocked,
		upstream:     cfg.Upstream,
		trust:        cfg.Trust,
		users:        cfg.Users,
		resolver:     cmp.Or[Resolver](cfg.Resolver, net.DefaultResolver),
		dialer:       cmp.Or[Dialer](cfg.Dialer, &net.Dialer{}),
	}
	for _, addr := range cfg.OwnAddrs {
		own, err := parseOwnAddr(addr)
		if err != nil {
			return nil, err
		}
		g.own = append(g.own, own...)
	}
	return g, nil
}

// parseOwnAddr returns every target that reaches a listener on addr.
func parseOwnAddr(addr string) ([]target, error) {
	if addr != "" && addr[0] == ':' {
		addr = "0.0.0.0" + addr
	}
	t, err := parseTarget("", addr)
	if err != nil || t.port == 0 {
		return nil, fmt.Errorf("own address %q is not of the form host:port", addr)
	}
	own := []target{t}
	if ip, err := netip.ParseAddr(t.host); err == nil && ip.IsUnspecified() {
		interfaces, err := net.InterfaceAddrs()
		if err != nil {
			return nil, fmt.Errorf("listing the addresses that %s listens on: %w", addr, err)
		}
		for _, a := range interfaces {
			if ipNet, ok := a.(*net.IPNet); ok {
				own = append(own, target{host: ipNet.IP.String(), port: t.port})
			}
		}
	}
	return own, nil
}

// Check applies the origin lists to u, then looks its host up and judges every
// address. public says that all are globally routable. The error is a [*Refusal] unless ctx ended.
func (g *Guard) Check(ctx context.Context, u *url.URL) (public bool, err error) {
	t, err := targetOf(u)
	if err != nil {
		return false, err
	}
	if err := g.checkListed(t); err != nil {
		return false, err
	}
	addrs, err := g.resolve(ctx, t)
	return err == nil && !slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return !isGlobal(addr) }), err
}

// CheckListed is Check without any lookup: it applies the origin lists, and
// judges the host if that is an address or localhost. The error is a [*Refusal].
func (g *Guard) CheckListed(u *url.URL) error {
	t, err := targetOf(u)
	if err != nil {
		return err
	}
	return g.checkListed(t)
}

// targetOf does not trust u to have come from Canonical.
func targetOf(u *url.URL) (target, error) {
	if defaultPorts[u.Scheme] == 0 {
		return target{}, refuse(CodeScheme, "only http:// and https:// URLs can be opened")
	}
	t, err := parseTarget(u.Scheme, u.Host)
	if err != nil {
		return target{}, refuse(CodeInvalidURL, "the URL %v; write it like https://example.com/", err)
	}
	if u.User != nil {
		return target{}, errCredentials
	}
	return t, nil
}

func (g *Guard) checkListed(t target) error {
	if slices.ContainsFunc(g.blocked, func(o *origin) bool { return o.covers(t) }) {
		return refuse(CodeOriginBlocked, "%s is in navigation.blocked_origins; only the operator can remove it", t)
	}
	if len(g.allowed) > 0 && !slices.ContainsFunc(g.allowed, func(o *origin) bool { return o.matches(t) }) {
		return refuse(CodeOriginNotAllowed, "%s is not in navigation.allowed_origins; the operator can add it there", t)
	}
	addrs := fixedAddrs(t.host)
	if g.isOwn(t, addrs) {
		return ownPort(t)
	}
	return g.checkPrivate(t, addrs)
}

// resolve returns the addresses of a target that passed checkListed, all checked.
func (g *Guard) resolve(ctx context.Context, t target) ([]netip.Addr, error) {
	addrs, err := g.lookup(ctx, t.host)
	if err != nil {
		return nil, err
	}
	if g.isOwn(t, addrs) {
		return nil, ownPort(t)
	}
	// A service of ours that is known by name may have other names too.
	for _, own := range g.own {
		if own.port != t.port {
			continue
		}
		ownAddrs, err := g.lookup(ctx, own.host)
		if err != nil || overlap(addrs, ownAddrs) {
			return nil, cmp.Or[error](ctx.Err(), ownPort(t))
		}
	}
	return addrs, g.checkPrivate(t, addrs)
}

func (g *Guard) lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	if addrs := fixedAddrs(host); addrs != nil {
		return addrs, nil
	}
	lookupCtx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found, err := g.resolver.LookupNetIP(lookupCtx, "ip", host)
	if err != nil || len(found) == 0 {
		return nil, cmp.Or[error](ctx.Err(), refuse(CodeUnresolved, "%s could not be resolved; check its spelling and the network", host))
	}
	addrs := make([]netip.Addr, len(found))
	for i, addr := range found {
		addrs[i] = addr.Unmap() // package net returns some IPv4 answers in mapped form
	}
	return addrs, nil
}

// isOwn reports whether t, at addrs, is known without a lookup to be a port of ours.
func (g *Guard) isOwn(t target, addrs []netip.Addr) bool {
	if _, ok := g.proxies.Load(t.port); ok && overlap(addrs, loopbacks) {
		return true
	}
	return slices.ContainsFunc(g.own, func(own target) bool {
		return own.port == t.port && (own.host == t.host || overlap(addrs, fixedAddrs(own.host)))
	})
}

// overlap reports whether the lists share an address, taking all local ones as one.
func overlap(as, bs []netip.Addr) bool {
	for _, a := range as {
		for _, b := range bs {
			if a.Unmap() == b.Unmap() || isLocal(a) && isLocal(b) {
				return true
			}
		}
	}
	return false
}

func ownPort(t target) *Refusal {
	return refuse(CodeOwnPort, "%s is one of Dragon Head's own ports, which no setting opens to a page", t)
}
