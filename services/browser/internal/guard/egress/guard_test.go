package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
)

const publicIP = "93.184.216.34"

// fakeNet is a resolver and dialer that never leaves the test: every dial goes
// to the loopback server at backend, or fails.
type fakeNet struct {
	backend string

	mu      sync.Mutex
	names   map[string]string // addresses, separated by spaces
	lookups int
	dialled []string
}

func (n *fakeNet) LookupNetIP(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lookups++
	for s := range strings.FieldsSeq(n.names[host]) {
		addrs = append(addrs, netip.MustParseAddr(s))
	}
	if addrs == nil {
		return nil, errors.New("no such host")
	}
	return addrs, nil
}

func (n *fakeNet) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dialled = append(n.dialled, address)
	if n.backend == "" {
		return nil, errors.New("unreachable")
	}
	return new(net.Dialer).DialContext(ctx, network, n.backend)
}

func (n *fakeNet) rebind(host, addrs string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names[host] = addrs
}

func (n *fakeNet) seen() (lookups int, dialled string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.lookups, strings.Join(n.dialled, " ")
}

func newGuard(t testing.TB, cfg Config, backend string) (*Guard, *fakeNet) {
	t.Helper()
	n := &fakeNet{backend: backend, names: map[string]string{
		"a.example": publicIP, "www.a.example": publicIP, "b.example": "::ffff:" + publicIP,
		"mixed.example": publicIP + " 10.0.0.1", "wiki.corp": "10.0.0.2", "in.a.example": "10.0.0.3",
		"link.corp": "169.254.0.9", "self.example": "127.0.0.1", "nats": "10.0.0.4", "alias.corp": "10.0.0.4",
	}}
	cfg.Resolver, cfg.Dialer = n, n
	g, err := NewGuard(cfg)
	must(t, err)
	return g, n
}

func check(t *testing.T, g *Guard, want string, urls ...string) {
	t.Helper()
	for _, raw := range urls {
		if !strings.Contains(raw, "://") {
			raw = "http://" + raw
		}
		u, err := url.Parse(raw)
		must(t, err)
		_, err = g.Check(t.Context(), u)
		if got := codeOf(err); got != want {
			t.Errorf("%s: got %q, want %q", raw, got, want)
		}
	}
}

func TestOnlyPublicAddressesByDefault(t *testing.T) {
	g, _ := newGuard(t, Config{}, "")
	check(t, g, "", "a.example", "b.example", publicIP, "100.128.0.1", "172.32.0.1", "[2606:2800::1]", "[64:ff9b::5db8:d822]")
	check(t, g, CodePrivateAddress, "0", "127.1", "0x7f000001", "10.1.2.3", "100.64.0.1", "169.254.0.9", "172.31.0.1",
		"192.0.0.8", "192.0.2.1", "192.168.0.1", "198.19.0.1", "198.51.100.1", "203.0.113.1", "224.0.0.1", "255.255.255.255",
		"[::]", "[::1]", "[::ffff:"+publicIP+"]", "[::10.0.0.1]", "[64:ff9b::a00:1]", "[2001::1]", "[2001:db8::1]", "[2002:a00:1::]",
		"[fc00::1]", "[fe80::1]", "[ff02::1]", "LOCALHOST.", "app.localhost", "mixed.example", "wiki.corp")
	check(t, g, CodeUnresolved, "missing.example")
	check(t, g, CodeScheme, "ftp://a.example")
	check(t, g, CodeCredentials, "me@a.example")
}

func TestOriginLists(t *testing.T) {
	g, n := newGuard(t, Config{
		AllowedOrigins: []string{" HTTPS://A.example/ \r", "", "*.a.example", "wiki.corp", "link.corp", "mixed.example", "http://localhost:3000"},
		BlockedOrigins: []string{"https://bad.a.example"},
	}, "")
	check(t, g, "", "https://a.example", "www.a.example:81", "wiki.corp:8080", "localhost:3000")
	check(t, g, CodeOriginNotAllowed, "http://a.example", "https://a.example:444", "nota.example", "a.example.b.example", "localhost:3001")
	check(t, g, CodeOriginBlocked, "https://BAD.a.example.", "http://bad.a.example:443")
	check(t, g, CodePrivateAddress, "in.a.example", "link.corp", "mixed.example")

	n.rebind("a.example", "127.0.0.1")
	check(t, g, CodePrivateAddress, "https://a.example")

	g, _ = newGuard(t, Config{AllowPrivate: true, BlockedOrigins: []string{"10.0.0.1"}}, "")
	check(t, g, CodeOriginBlocked, "012.1", "[::ffff:a00:1]")
}

func TestAPersonOpensOneHostAndPortAtTheAddressesThatTheySaw(t *testing.T) {
	shared, n := newGuard(t, Config{OwnAddrs: []string{"127.0.0.1:700"}}, "")
	g := shared.ForSession()
	for host, want := range map[string]bool{
		"localhost:3000": true, "0:3000": true, "wiki.corp": true, "192.168.1.5": true, "100.64.0.1": true, "[fc00::1]": true,
		"localhost:700": false, "mixed.example": false, "link.corp": false, "169.254.169.254": false, "[::ffff:a9fe:a9fe]": false, "[64:ff9b::a9fe:a9fe]": false,
		"[fe80::1]": false, "[fd00:ec2::254]": false, "100.100.100.200": false, "224.0.0.1": false,
	} {
		_, err := g.Check(t.Context(), &url.URL{Scheme: "http", Host: host})
		if refusal, ok := errors.AsType[*Refusal](err); !ok || (refusal.Openable != nil) != want {
			t.Errorf("%s: got %+v", host, refusal)
		}
	}
	g.Open(t.Context(), "wiki.corp", 80, []netip.Addr{netip.MustParseAddr("10.0.0.2")})
	check(t, g, "", "wiki.corp")
	check(t, g, CodePrivateAddress, "wiki.corp:81", "10.0.0.2")
	check(t, shared.ForSession(), CodePrivateAddress, "wiki.corp")
	n.rebind("wiki.corp", "10.0.0.9")
	check(t, g, CodePrivateAddress, "wiki.corp")

	g, _ = newGuard(t, Config{AllowPrivate: true}, "")
	check(t, g, CodePrivateAddress, "link.corp", "169.254.169.254", "[fd00:ec2::254]")
}

func TestCheckListedLooksNothingUp(t *testing.T) {
	g, n := newGuard(t, Config{OwnAddrs: []string{"nats:80"}}, "")
	for host, want := range map[string]string{"wiki.corp": "", "10.0.0.1": CodePrivateAddress, "x.localhost": CodePrivateAddress} {
		if got := codeOf(g.CheckListed(&url.URL{Scheme: "http", Host: host})); got != want {
			t.Errorf("%s: got %q, want %q", host, got, want)
		}
	}
	if lookups, _ := n.seen(); lookups > 0 {
		t.Errorf("%d lookups", lookups)
	}
}

func TestOwnPortsAreNeverAdmitted(t *testing.T) {
	g, _ := newGuard(t, Config{AllowPrivate: true, OwnAddrs: []string{"127.0.0.1:700", ":701", "nats:422"}}, "")
	p, err := g.Listen(Hooks{})
	must(t, err)
	defer p.Close()
	check(t, g, CodeOwnPort, "localhost:700", "127.9:700", "0:700", "[::1]:700", "[::ffff:7f00:1]:700", "self.example:700",
		"localhost:701", "nats:422", "10.0.0.4:422", "alias.corp:422", p.Addr())
	check(t, g, "", "localhost:702", "a.example:700", "wiki.corp:422")
	p.Close()
	check(t, g, "", p.Addr())
}

func TestBadConfig(t *testing.T) {
	configs := []Config{{OwnAddrs: []string{"nats"}}, {Upstream: &url.URL{Scheme: "socks5", Host: "proxy"}}}
	for _, entry := range []string{" ", "*", "a.*.example", "*.1.2.3.4", "ftp://a.example", "https://a.example/path", "a.example:x", "a b", "https://me:secret@a.example"} {
		configs = append(configs, Config{AllowedOrigins: []string{entry}})
	}
	for _, cfg := range configs {
		if _, err := NewGuard(cfg); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", cfg, err)
		}
	}
}
