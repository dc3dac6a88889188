package egress

import (
	"net/netip"
	"slices"
	"strings"
)

var (
	loopbacks = []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}

	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")

	// specialRanges are not globally routable, after IANA's special-purpose registries.
	specialRanges = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),       // this network
		netip.MustParsePrefix("10.0.0.0/8"),      // private
		netip.MustParsePrefix("100.64.0.0/10"),   // carrier-grade NAT
		netip.MustParsePrefix("127.0.0.0/8"),     // loopback
		netip.MustParsePrefix("169.254.0.0/16"),  // link-local, with cloud metadata
		netip.MustParsePrefix("172.16.0.0/12"),   // private
		netip.MustParsePrefix("192.0.0.0/24"),    // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),    // documentation
		netip.MustParsePrefix("192.88.99.0/24"),  // 6to4 relays
		netip.MustParsePrefix("192.168.0.0/16"),  // private
		netip.MustParsePrefix("198.18.0.0/15"),   // benchmarking
		netip.MustParsePrefix("198.51.100.0/24"), // documentation
		netip.MustParsePrefix("203.0.113.0/24"),  // documentation
		netip.MustParsePrefix("224.0.0.0/3"),     // multicast, reserved, broadcast
		netip.MustParsePrefix("2001::/23"),       // protocol assignments, with Teredo
		netip.MustParsePrefix("2001:db8::/32"),   // documentation
		netip.MustParsePrefix("2002::/16"),       // 6to4
		netip.MustParsePrefix("3fff::/20"),       // documentation
	}

	// lentRanges are not private by name, but VPNs and container engines give them to people's own machines.
	lentRanges = []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("198.18.0.0/15")}

	// metadataAddrs are where clouds hand out a machine's credentials, besides the link-local ones.
	metadataAddrs = []netip.Addr{
		netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("fd20:ce::254"), netip.MustParseAddr("100.100.100.200"), netip.MustParseAddr("192.0.0.192"),
	}
)

// isGlobal reports whether addr is on the public internet. An IPv4-mapped
// address is not; a NAT64 one is judged by the IPv4 address that it carries.
func isGlobal(addr netip.Addr) bool {
	addr = behindNAT64(addr)
	return (addr.Is4() || globalIPv6.Contains(addr)) &&
		!slices.ContainsFunc(specialRanges, func(p netip.Prefix) bool { return p.Contains(addr) })
}

func behindNAT64(addr netip.Addr) netip.Addr {
	if nat64.Contains(addr) {
		return netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return addr
}

// isLinkLocal reports whether addr is link-local, or another address of a cloud's metadata service.
func isLinkLocal(addr netip.Addr) bool {
	addr = behindNAT64(addr).Unmap()
	return addr.IsLinkLocalUnicast() || slices.Contains(metadataAddrs, addr)
}

// isOpenable reports whether addr is one that a person's own server may have.
func isOpenable(addr netip.Addr) bool {
	addr = addr.Unmap()
	return !isLinkLocal(addr) && (isLocal(addr) || addr.IsPrivate() || slices.ContainsFunc(lentRanges, func(p netip.Prefix) bool { return p.Contains(addr) }))
}

// isLocal reports whether dialling addr reaches this machine's loopback.
func isLocal(addr netip.Addr) bool {
	addr = addr.Unmap()
	return addr.IsLoopback() || addr.IsUnspecified()
}

// fixedAddrs returns the addresses of a host that needs no lookup, or nil.
func fixedAddrs(host string) []netip.Addr {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}
	}
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return loopbacks
	}
	return nil
}
