package process

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

// socketID is the kernel's inet_diag_sockid.
type socketID struct {
	Ports            [2][2]byte
	Source, Peer     [16]byte
	Interface        uint32
	Cookie1, Cookie2 uint32
}

// socketQuestion is a netlink message with an inet_diag_req_v2, and socketAnswer one with an inet_diag_msg.
type (
	socketQuestion struct {
		Header                      unix.NlMsghdr
		Family, Protocol, Extras, _ uint8
		States                      uint32
		ID                          socketID
	}
	socketAnswer struct {
		Header      unix.NlMsghdr
		_           [4]byte
		ID          socketID
		_           [3]uint32
		User, Inode uint32
	}
)

// SocketOwner returns the user who has a TCP socket open on IPv4 from local to peer. A listener's peer is 0.0.0.0:0.
// It asks for that one socket, which takes microseconds where reading the kernel's table takes milliseconds.
func SocketOwner(local, peer netip.AddrPort) (uid int, found bool) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, false
	}
	defer func() { _ = unix.Close(fd) }()
	const all = ^uint32(0)
	q := socketQuestion{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: all, ID: socketID{Cookie1: all, Cookie2: all}}
	q.Header = unix.NlMsghdr{Len: uint32(binary.Size(q)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	binary.BigEndian.PutUint16(q.ID.Ports[0][:], local.Port())
	binary.BigEndian.PutUint16(q.ID.Ports[1][:], peer.Port())
	copy(q.ID.Source[:], local.Addr().Unmap().AsSlice())
	copy(q.ID.Peer[:], peer.Addr().Unmap().AsSlice())
	question, _ := binary.Append(nil, binary.NativeEndian, q) // its size is fixed
	if unix.Sendto(fd, question, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}) != nil {
		return 0, false
	}
	var a socketAnswer
	buf := make([]byte, 1024)
	n, _, err := unix.Recvfrom(fd, buf, unix.MSG_DONTWAIT) // the kernel has answered by now
	if err == nil {
		_, err = binary.Decode(buf[:n], binary.NativeEndian, &a)
	}
	// A socket that its process has closed has no inode, and no owner.
	return int(a.User), err == nil && a.Header.Type == unix.SOCK_DIAG_BY_FAMILY && a.Inode != 0 && a.ID.Ports == q.ID.Ports
}
