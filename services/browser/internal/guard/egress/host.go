package egress

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

const maxHostBytes = 253

var (
	errHost = errors.New("has no valid host")
	errPort = errors.New("has a port that is not a number from 1 to 65535")

	// browserIDNA has the options that the WHATWG URL standard prescribes.
	browserIDNA = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.Transitional(false),
		idna.StrictDomainName(false), idna.CheckHyphens(false))

	namePattern  = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// A target is a destination with a canonical host. Its scheme is empty when
// unknown, as for a tunnel.
type target struct {
	scheme string
	host   string
	port   int
}

// String writes the target as an origin that the origin lists accept.
func (t target) String() string {
	s := t.host
	if strings.Contains(s, ":") {
		s = "[" + s + "]"
	}
	if t.port != 0 && t.port != defaultPorts[t.scheme] {
		s += ":" + strconv.Itoa(t.port)
	}
	if t.scheme != "" {
		s = t.scheme + "://" + s
	}
	return s
}

// parseTarget reads host[:port]. The port is 0 if neither it nor the scheme is given.
func parseTarget(scheme, authority string) (target, error) {
	port := defaultPorts[scheme]
	if i := strings.LastIndexByte(authority, ':'); i > strings.LastIndexByte(authority, ']') {
		if digits := authority[i+1:]; digits != "" {
			n, err := strconv.ParseUint(digits, 10, 16)
			if err != nil || n == 0 {
				return target{}, errPort
			}
			port = int(n)
		}
		authority = authority[:i]
	}
	host, err := canonicalHost(authority)
	return target{scheme, host, port}, err
}

func canonicalHost(host string) (string, error) {
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		addr, err := netip.ParseAddr(host[1 : len(host)-1])
		if err != nil || !addr.Is6() || addr.Zone() != "" {
			return "", errHost
		}
		return addr.String(), nil
	}
	if len(host) > 4*maxHostBytes { // Punycode takes quadratic time
		return "", errHost
	}
	// Mapping comes first: it turns full-width digits and dots into an IPv4 address.
	name, err := browserIDNA.ToASCII(strings.ToValidUTF8(host, " "))
	name = strings.TrimRight(name, ".")
	if err != nil || len(name) > maxHostBytes || !namePattern.MatchString(name) {
		return "", errHost
	}
	if endsInNumber.MatchString(name) {
		return canonicalIPv4(name)
	}
	return name, nil
}

// canonicalIPv4 reads one to four decimal, octal or hexadecimal numbers, the
// last of which fills the bytes that remain.
func canonicalIPv4(name string) (string, error) {
	parts := strings.Split(name, ".")
	if len(parts) > 4 {
		return "", errHost
	}
	var value uint64
	for i, part := range parts {
		base, bits := 10, 8
		if digits, ok := strings.CutPrefix(part, "0x"); ok {
			base, part = 16, "0"+digits
		} else if part[0] == '0' {
			base = 8
		}
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(part, base, bits)
		if err != nil {
			return "", errHost
		}
		value = value<<bits | n
	}
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint64(nil, value)[4:])).String(), nil
}
