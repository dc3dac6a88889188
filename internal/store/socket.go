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
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/process"
	"github.com/dragonhead/dragon-head/internal/sockerr"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// maxSocketPath is the longest address of a Unix socket on macOS; Linux allows four bytes more.
const maxSocketPath = 103

// socket lets this user's other processes reach a running store. They must still log in.
type socket struct {
	path     string
	listener *net.UnixListener
	owner    string
	store    *Store
	admit    Admit
	log      *slog.Logger

	answering sync.Once
	refuser   *bus.Conn // nil until the first refusal
}

// listen needs the store's lock, which proves that any socket already there is a dead process's.
func listen(store *Store, admit Admit) (*socket, error) {
	dir := store.dir
	owner, err := ownUser()
	if err != nil {
		return nil, err
	}
	s := &socket{path: filepath.Join(dir, socketFile), owner: owner, store: store, admit: admit, log: store.cfg.Log}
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
	result, err := use("unix", &net.UnixAddr{Name: filepath.Join(dir, socketFile), Net: "unix"})
	if errors.Is(err, sockerr.Unsupported) {
		return none, errors.New("this system has no Unix sockets, so the log must be on a NATS server, which NATS_URL names")
	}
	return result, err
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
	pid, err := checkPeer(peer, s.owner)
	if err != nil {
		s.log.Warn("refusing a connection to the store", "reason", err)
		return
	}
	// Read now, before the peer can be cut off from its ancestors. Admit decides what an unknown one may do.
	line, _ := process.LineageOf(pid)
	inner, err := s.store.InProcessConn()
	if err != nil {
		return // the server is stopping
	}
	defer inner.Close()
	go func() {
		err := forward(inner, peer, func(subject string) error { return s.judge(line, subject) })
		s.log.Debug("a connection to the store has ended", "reason", err)
		inner.Close()
	}()
	_, _ = io.Copy(peer, inner)
}

// judge returns nil if a peer's command may pass.
func (s *socket) judge(peer process.Lineage, subject string) error {
	if s.admit == nil {
		return nil
	}
	why := s.admit(peer, subject)
	if why == nil {
		return nil
	}
	s.log.Warn("refusing a reviewer's command", "reason", why)
	s.answering.Do(func() {
		var err error
		if s.refuser, err = s.store.Connect(events.HITL); err == nil {
			err = answerRefusals(s.refuser)
		}
		if err != nil {
			s.log.Warn("refused commands will time out with no reason given", "error", err)
		}
	})
	return why
}

// checkPeer returns the id of the process that has connected, which must be of the user want.
func checkPeer(peer *net.UnixConn, want string) (pid int, err error) {
	raw, err := peer.SyscallConn()
	if err != nil {
		return 0, err
	}
	var uid string
	var uidErr error
	err = raw.Control(func(fd uintptr) { uid, pid, uidErr = peerProcess(fd) })
	if err := errors.Join(err, uidErr); err != nil {
		return 0, err
	}
	if uid != want {
		return 0, fmt.Errorf("it comes from user %s, and the store is user %s's", uid, want)
	}
	return pid, nil
}

func (s *socket) close() {
	s.listener.Close()
	s.answering.Do(func() {}) // so that none is made later
	if s.refuser != nil {
		s.refuser.Close()
	}
	_ = os.Remove(s.path) // the next owner removes what is left
}
