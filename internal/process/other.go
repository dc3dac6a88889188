//go:build !linux

package process

import "net/netip"

// Streams is known only on Linux.
func Streams(int) (in, out string, known bool) { return "", "", false }

// Holds is known only on Linux.
func Holds(int, string) bool { return false }

// AtTCP is known only on Linux.
func AtTCP(_, _ netip.AddrPort, _ ...int) (pid int, found bool) { return 0, false }

// SocketOwner is known only on Linux.
func SocketOwner(_, _ netip.AddrPort) (uid int, found bool) { return 0, false }
