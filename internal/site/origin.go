package site

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

var (
	hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?$`)
	// As a browser reads a name, which unlike a registrar allows an underscore.
	browserNames = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
)

// ParseOrigin returns the origin of a URL, spelt as a browser does. With no scheme it is https.
func ParseOrigin(raw string) (string, error) {
	invalid := errors.New("expected one http or https origin, such as https://login.example.com, with no wildcard or user name")
	raw = strings.TrimSpace(raw)
	if !strings.Contains(raw, "://") {
		raw = "https://" + raw
	}
	u, err := url.Parse(raw)
	if err != nil {
		return "", invalid
	}
	usual, web := map[string]uint64{"http": 80, "https": 443}[u.Scheme]
	host, err := browserNames.ToASCII(u.Hostname())
	if addr, notAddr := netip.ParseAddr(u.Hostname()); notAddr == nil && addr.Is6() && addr.Zone() == "" {
		host = "[" + addr.String() + "]"
	} else if err != nil || !hostName.MatchString(host) {
		return "", invalid
	}
	port := usual
	if u.Port() != "" {
		port, _ = strconv.ParseUint(u.Port(), 10, 64) // url.Parse saw digits, and too many give the largest number
	}
	if !web || u.User != nil || port == 0 || port > 65535 {
		return "", invalid
	} else if port != usual {
		host += ":" + strconv.FormatUint(port, 10)
	}
	return u.Scheme + "://" + host, nil
}
