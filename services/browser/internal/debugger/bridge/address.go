package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Address says where the bridge listens, and by which name debuggers know it.
type Address struct {
	listen     netip.AddrPort
	advertised *url.URL // nil if there is none; with no scheme, the listener's port is meant
}

// ParseAddress checks the flags of the same names. It looks up no name.
func ParseAddress(listen, advertise string, allowRemote bool) (a Address, err error) {
	host, port, _ := net.SplitHostPort(strings.TrimSpace(listen))
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if a.listen, err = netip.ParseAddrPort(net.JoinHostPort(cmp.Or(host, "0.0.0.0"), port)); err != nil {
		return a, errors.New("--listen: expected an IP address and a port, such as 127.0.0.1:9222")
	}
	advertise = strings.TrimSpace(advertise)
	if advertise != "" {
		if a.advertised, err = parseAdvertised(advertise); err != nil {
			return a, fmt.Errorf("--advertise: %w", err)
		}
	}
	if !a.listen.Addr().IsLoopback() && (!allowRemote || a.advertised == nil) {
		return a, errors.New("--listen is not a loopback address, so it needs both --allow-remote and --advertise with the host that debuggers will use")
	}
	return a, nil
}

func parseAdvertised(text string) (*url.URL, error) {
	text = strings.ToLower(text)
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Scheme != "" && defaultPorts[u.Scheme] == "" || u.User != nil || u.Path != "" || strings.ContainsAny(text, "?#") {
		return nil, errors.New("expected HOST[:PORT], or http:// or https:// before it, and nothing else")
	}
	if n, err := strconv.ParseUint(cmp.Or(u.Port(), "1"), 10, 16); err != nil || n == 0 {
		return nil, errors.New("expected a port from 1 to 65535")
	}
	ip, err := netip.ParseAddr(u.Hostname())
	named := err != nil && u.Hostname() != "" && strings.Trim(u.Hostname(), "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
	if !named && (err != nil || ip.IsUnspecified() || ip.Zone() != "") {
		return nil, errors.New("expected a host that a debugger can connect to: a name in ASCII, or one address")
	}
	return u, nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Remote reports whether the bridge is offered beyond this machine.
func (a Address) Remote() bool {
	if !a.listen.Addr().IsLoopback() {
		return true
	}
	if a.advertised == nil {
		return false
	}
	ip, _ := netip.ParseAddr(a.advertised.Hostname())
	return !ip.IsLoopback() && a.advertised.Hostname() != "localhost"
}

// names are the spellings of a listening bridge.
type names struct {
	public url.URL  // the scheme and host in the URLs that it hands out
	hosts  []string // each host:port that a request may name, the public one first
}

func (a Address) names(port uint16) names {
	bound, portText := netip.AddrPortFrom(a.listen.Addr(), port), strconv.Itoa(int(port))
	n := names{public: url.URL{Scheme: "http", Host: bound.String()}}
	switch u := a.advertised; {
	case u == nil:
	case u.Scheme == "":
		n.public.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), portText))
	default:
		n.public = url.URL{Scheme: u.Scheme, Host: u.Host}
	}
	n.hosts = []string{n.withPort(n.public.Host)}
	if bound.Addr().IsLoopback() {
		n.hosts = append(n.hosts, bound.String(), "localhost:"+portText)
	}
	return n
}

func (n names) withPort(host string) string {
	if _, _, err := net.SplitHostPort(host); err != nil {
		host += ":" + defaultPorts[n.public.Scheme]
	}
	return strings.ToLower(host)
}
