package store

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/dragonhead/dragon-head/internal/dirs"
)

// getPeerPID is SIO_AF_UNIX_GETPEERPID in afunix.h.
const getPeerPID = windows.IOC_OUT | windows.IOC_VENDOR | 256

// keepPrivate makes sure that dir is this user's, and closed to all others.
func keepPrivate(dir string) error { return dirs.CheckPrivate(dir) }

func ownUser() (string, error) { return userOf(windows.CurrentProcess()) }

func peerProcess(fd uintptr) (string, int, error) {
	var pid, size uint32
	if err := windows.WSAIoctl(windows.Handle(fd), getPeerPID, nil, 0, (*byte)(unsafe.Pointer(&pid)), uint32(unsafe.Sizeof(pid)), &size, nil, 0); err != nil {
		return "", 0, fmt.Errorf("this Windows does not say which process connected: %w", err)
	}
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return "", 0, fmt.Errorf("process %d: %w", pid, err)
	}
	defer func() { _ = windows.CloseHandle(process) }()
	user, err := userOf(process)
	return user, int(pid), err
}

func userOf(process windows.Handle) (string, error) {
	var token windows.Token
	if err := windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token); err != nil {
		return "", err
	}
	defer token.Close()
	user, err := token.GetTokenUser()
	if err != nil {
		return "", err
	}
	return user.User.Sid.String(), nil
}
