package process

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// AtTCP finds the process that has connected from remote to local, if it is on this machine and we may look into it.
// The likely ones are looked at first.
func AtTCP(remote, local netip.AddrPort, likely ...int) (pid int, found bool) {
	remote, local = unmapped(remote), unmapped(local)
	if !remote.Addr().IsLoopback() && remote.Addr() != local.Addr() {
		return 0, false
	}
	inode := ""
	if remote.Addr().Is4() {
		inode = findSocket("/proc/net/tcp", tableAddress(remote, remote.Addr().AsSlice()), tableAddress(local, local.Addr().AsSlice()))
	}
	if from, to := remote.Addr().As16(), local.Addr().As16(); inode == "" {
		inode = findSocket("/proc/net/tcp6", tableAddress(remote, from[:]), tableAddress(local, to[:]))
	}
	if inode == "" {
		return 0, false
	}
	holds := func(pid int) bool { return Holds(pid, "socket:["+inode+"]") }
	if i := slices.IndexFunc(likely, holds); i >= 0 {
		return likely[i], true
	}
	entries, _ := os.ReadDir("/proc") // what it could read is searched
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && holds(pid) {
			return pid, true
		}
	}
	return 0, false
}

func unmapped(a netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(a.Addr().Unmap().WithZone(""), a.Port())
}

// tableAddress spells an address as the kernel's tables do: in hex, each four bytes in the machine's order.
func tableAddress(a netip.AddrPort, ip []byte) (text string) {
	for word := range slices.Chunk(ip, 4) {
		text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text, a.Port())
}

func findSocket(table, from, to string) (inode string) {
	const inodeField = 9
	file, err := os.Open(table)
	if err != nil {
		return ""
	}
	defer file.Close()
	pair := ": " + from + " " + to + " "
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if !strings.Contains(lines.Text(), pair) {
			continue
		}
		if fields := strings.Fields(lines.Text()); len(fields) > inodeField && fields[inodeField] != "0" {
			return fields[inodeField]
		}
	}
	return ""
}
