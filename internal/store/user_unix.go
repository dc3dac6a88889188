//go:build unix

package store

import (
	"errors"
	"os"
	"strconv"
	"syscall"
)

// keepPrivate makes sure that dir is this user's, and closed to all others.
func keepPrivate(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Geteuid() {
		return errors.New("it belongs to another user: run the command as that user")
	}
	if info.Mode().Perm() == 0o700 {
		return nil
	}
	return os.Chmod(dir, 0o700) //nolint:gosec // a directory needs its search bit
}

func ownUser() (string, error) { return strconv.Itoa(os.Geteuid()), nil }

func peerProcess(fd uintptr) (user string, pid int, err error) {
	uid, pid, err := peerIDs(int(fd))
	return strconv.Itoa(uid), pid, err
}
