package limits

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// MaxSites bounds one list of sites.
	MaxSites = 20
	// maxSiteBytes has room for the longest host name, a scheme and a port.
	maxSiteBytes = 300
)

var (
	errNoOrigin = errors.New("expected one http or https origin, such as https://example.com or http://localhost:3000")
	// A browser reads a host that ends in a number as an IPv4 address, however it is spelt.
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// ParseSites returns the origins that were typed, sorted and each once. An error gives the item's number, and never its text.
func ParseSites(typed []string) ([]string, error) {
	if len(typed) == 0 || len(typed) > MaxSites {
		return nil, fmt.Errorf("expected 1 to %d origins; leave it out for any site", MaxSites)
	}
	origins := make([]string, len(typed))
	for i, text := range typed {
		var err error
		if origins[i], err = parseSite(text); err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	slices.Sort(origins)
	return slices.Compact(origins), nil
}

func parseSite(text string) (string, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "//" + strings.TrimPrefix(text, "//")
	}
	u, err := url.Parse(text)
	switch {
	case strings.Contains(text, "*"):
		return "", errors.New("a wildcard is no origin: list each host")
	case strings.ContainsAny(text, ", "):
		return "", errors.New("expected one origin, with no comma or space: give each by itself")
	case err != nil || u.User != nil || u.Hostname() == "" || strings.HasSuffix(u.Host, ":"):
		return "", errNoOrigin
	case strings.Trim(u.Path, "/") != "" || strings.ContainsAny(text, "?#"):
		return "", errors.New("a limit covers a whole origin, so leave out the path and the query")
	}
	scheme := webScheme(u.Scheme)
	if scheme == "" {
		scheme = usualScheme(site.NormalHost(u.Hostname()), u.Port())
	}
	if scheme == "" {
		return "", errors.New("this could be http or https: start it with http:// or https://")
	}
	host := u.Host
	// The first pass maps a name to ASCII, which can bring out a final dot.
	for range 2 {
		origin, err := site.ParseOrigin(scheme + "://" + host)
		if err != nil || len(origin) > maxSiteBytes {
			return "", errNoOrigin
		}
		_, host, _ = strings.Cut(origin, "://")
		host = strings.Replace(strings.TrimSuffix(host, "."), ".:", ":", 1)
	}
	name, _ := site.Split(scheme + "://" + host)
	if _, err := netip.ParseAddr(name); err != nil && endsInNumber.MatchString(name) {
		return "", errors.New("expected an IPv4 address as four decimal numbers")
	}
	return scheme + "://" + host, nil
}

// webScheme counts a WebSocket as part of its server's pages.
func webScheme(scheme string) string {
	if scheme == "ws" || scheme == "wss" {
		return strings.Replace(scheme, "ws", "http", 1)
	}
	return scheme
}

// usualScheme is the scheme that a host without one means, or "" if it could be either.
func usualScheme(host, port string) string {
	addr, notAddr := netip.ParseAddr(host)
	switch {
	case port == "443":
		return "https"
	case port == "80", addr.IsLoopback(), strings.HasSuffix("."+host, ".localhost"):
		return "http"
	case port == "" && notAddr != nil && strings.Contains(host, "."):
		return "https"
	}
	return ""
}

// OriginOf is where a request goes, spelt as ParseSites does, or "" if that is no web origin.
// It goes by the host and the port, since masking may have hidden part of the URL.
func OriginOf(r *events.Request) string {
	scheme, _, _ := strings.Cut(strings.TrimPrefix(r.URL, "blob:"), "://")
	host := net.JoinHostPort(site.NormalHost(r.Host), strconv.Itoa(r.Port))
	origin, _ := site.ParseOrigin(webScheme(scheme) + "://" + host) // "" is on no list
	return origin
}
