package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// maxSocketPath is the longest address of a Unix socket on macOS; Linux allows four bytes more.
const maxSocketPath = 103

// socket lets this user's other processes reach a running store. They must still log in.
type socket struct {
	path     string
	listener *net.UnixListener
	owner    string
	connect  func() (net.Conn, error)
	log      *slog.Logger
}

// listen needs the store's lock, which proves that any socket already in dir is a dead process's.
func listen(dir string, connect func() (net.Conn, error), log *slog.Logger) (*socket, error) {
	owner, err := ownUser()
	if err != nil {
		return nil, err
	}
	s := &socket{path: filepath.Join(dir, socketFile), owner: owner, connect: connect, log: log}
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if s.listener, err = atSocket(dir, net.ListenUnix); err != nil {
		return nil, err
	}
	s.listener.SetUnlinkOnClose(false) // its address may be a link that is gone
	if err := os.Chmod(s.path, 0o600); err != nil {
		s.close()
		return nil, err
	}
	go s.accept()
	return s, nil
}

func dial(dir string) (*net.UnixConn, error) {
	return atSocket(dir, func(network string, addr *net.UnixAddr) (*net.UnixConn, error) {
		return net.DialUnix(network, nil, addr)
	})
}

// atSocket calls use with the address of dir's socket. If that is too long, the address leads through a short-lived link.
func atSocket[T any](dir string, use func(network string, addr *net.UnixAddr) (T, error)) (none T, err error) {
	if len(filepath.Join(dir, socketFile)) > maxSocketPath {
		if runtime.GOOS == "windows" { // where making a link takes a privilege
			return none, errors.New("the path is too long for a Unix socket")
		}
		short, err := os.MkdirTemp("/tmp", "dragon-head-link-") // TMPDIR may be long too
		if err != nil {
			return none, fmt.Errorf("the path is too long for a Unix socket, and cannot be shortened: %w", err)
		}
		defer os.RemoveAll(short)
		link := filepath.Join(short, "store")
		if err := os.Symlink(dir, link); err != nil {
			return none, err
		}
		dir = link
	}
	return use("unix", &net.UnixAddr{Name: filepath.Join(dir, socketFile), Net: "unix"})
}

func (s *socket) accept() {
	for {
		peer, err := s.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.log.Warn("cannot accept an operator command", "error", err)
			time.Sleep(time.Second) // out of descriptors, most likely
			continue
		}
		go s.serve(peer)
	}
}

// serve splices peer to the server until either hangs up.
func (s *socket) serve(peer *net.UnixConn) {
	defer peer.Close()
	if err := checkPeer(peer, s.owner); err != nil {
		s.log.Warn("refusing a connection to the store", "reason", err)
		return
	}
	inner, err := s.connect()
	if err != nil {
		return // the server is stopping
	}
	defer inner.Close()
	go func() {
		_, _ = io.Copy(inner, peer)
		inner.Close()
	}()
	_, _ = io.Copy(peer, inner)
}

func checkPeer(peer *net.UnixConn, want string) error {
	raw, err := peer.SyscallConn()
	if err != nil {
		return err
	}
	var uid string
	var uidErr error
	err = raw.Control(func(fd uintptr) { uid, uidErr = peerUser(fd) })
	if err := errors.Join(err, uidErr); err != nil {
		return err
	}
	if uid != want {
		return fmt.Errorf("it comes from user %s, and the store is user %s's", uid, want)
	}
	return nil
}

func (s *socket) close() {
	s.listener.Close()
	_ = os.Remove(s.path) // the next owner removes what is left
}
