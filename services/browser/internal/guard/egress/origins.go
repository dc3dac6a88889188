package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
)

// An origin is one entry of an origin list. An empty scheme or a zero port matches any.
type origin struct {
	target
	wildcard bool // matches the subdomains of host, and not host itself

	// seenPublic is set once the host has resolved to a public address.
	seenPublic atomic.Bool
}

// parseOrigins reads a list as people type it: case, surrounding space, a final
// slash and blank entries make no difference.
func parseOrigins(setting string, entries []string) ([]*origin, error) {
	var origins []*origin
	for i, entry := range entries {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		o, err := parseOrigin(entry)
		if err != nil {
			name := fmt.Sprintf("%.100q", entry)
			if strings.Contains(entry, "@") { // it may hold a password
				name = fmt.Sprint(i + 1)
			}
			return nil, fmt.Errorf("%s: entry %s %w; write https://host[:port], host[:port] or *.host", setting, name, err)
		}
		origins = append(origins, o)
	}
	return origins, nil
}

func parseOrigin(entry string) (*origin, error) {
	scheme, rest, hasScheme := strings.Cut(entry, "://")
	scheme = strings.ToLower(scheme)
	if !hasScheme {
		scheme, rest = "", entry
	} else if defaultPorts[scheme] == 0 {
		return nil, errors.New("has a scheme other than http or https")
	}
	rest, wildcard := strings.CutPrefix(strings.TrimSuffix(rest, "/"), "*.")
	if strings.ContainsAny(rest, "/?#@") {
		return nil, errors.New("has a path, query or user name")
	}
	t, err := parseTarget(scheme, rest)
	if err != nil {
		return nil, err
	}
	if _, err := netip.ParseAddr(t.host); err == nil && wildcard {
		return nil, errors.New("has a wildcard before an address")
	}
	t.host = unmapHost(t.host)
	return &origin{target: t, wildcard: wildcard}, nil
}

// covers reports whether the entry has the target's host and port.
func (o *origin) covers(t target) bool {
	if o.port != 0 && o.port != t.port {
		return false
	}
	if o.wildcard {
		return strings.HasSuffix(t.host, "."+o.host)
	}
	return unmapHost(t.host) == o.host
}

// matches is covers, and also compares the scheme where both have one.
func (o *origin) matches(t target) bool {
	return o.covers(t) && (o.scheme == "" || t.scheme == "" || o.scheme == t.scheme)
}

// unmapHost gives an IPv4-mapped address its IPv4 spelling.
func unmapHost(host string) string {
	if v4, ok := strings.CutPrefix(host, "::ffff:"); ok && strings.Contains(v4, ".") {
		return v4
	}
	return host
}
