// Package site says where a URL belongs, in the same way for every service.
package site

import (
	"net/netip"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// Split takes apart a URL that Chromium has normalised. net/url would refuse
// some of them: a stray percent sign, or a placeholder for the user.
func Split(u string) (host, path string) {
	if end := strings.IndexAny(u, "?#"); end >= 0 {
		u = u[:end]
	}
	scheme, rest, ok := strings.Cut(strings.TrimPrefix(u, "blob:"), "://")
	if !ok || strings.ContainsAny(scheme, ":/") {
		return "", ""
	}
	host, path, _ = strings.Cut(rest, "/")
	host = host[strings.LastIndexByte(host, '@')+1:]
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return NormalHost(host), "/" + path
}

// NormalHost is a host in lower case, without brackets or trailing dots.
func NormalHost(host string) string {
	return strings.ToLower(strings.TrimRight(strings.Trim(host, "[]"), "."))
}

// Of is the site of a URL, or "" if it has no host.
func Of(u string) string {
	host, _ := Split(u)
	return OfHost(host)
}

// OfHost is the registrable domain of a host, or the host itself if it has none.
func OfHost(host string) string {
	host = NormalHost(host)
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	if site, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil {
		return site
	}
	return host
}

// Origin is the scheme, host and port of a URL that Chromium has normalised, or "" if it has no host. A WebSocket has that of its server's pages.
func Origin(u string) string {
	if host, _ := Split(u); host == "" {
		return ""
	}
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(u, "blob:"), "://")
	rest = rest[:strings.IndexAny(rest+"/", "/?#")]
	return strings.Replace(scheme, "ws", "http", 1) + "://" + strings.ToLower(rest[strings.LastIndexByte(rest, '@')+1:])
}

// WithoutFragment is a URL up to its #.
func WithoutFragment(u string) string {
	u, _, _ = strings.Cut(u, "#")
	return u
}
