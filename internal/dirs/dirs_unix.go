//go:build unix

package dirs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Sync puts dir's entries on the disk.
func Sync(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// CheckWritable fails unless files can be made in dir. It makes none.
func CheckWritable(dir string) error { return unix.Access(dir, unix.W_OK|unix.X_OK) }

// CheckPrivate fails if a file made in dir with mode 0600 would be open to another user. On Unix the mode is enough.
func CheckPrivate(string) error { return nil }

// MakeTemp makes a new folder in the temporary directory, for this user alone.
func MakeTemp(prefix string) (string, error) { return os.MkdirTemp("", prefix) }

// Free returns how many more bytes this user can write on dir's disk.
func Free(dir string) (uint64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return disk.Bavail * uint64(disk.Bsize), err
}
