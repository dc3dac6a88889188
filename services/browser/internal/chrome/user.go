//go:build unix

package chrome

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// browserUser returns whom to run Chromium as: nil for ourselves, or nobody
// when we are root, for whom Chromium's sandbox does not work.
func browserUser() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	u, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("root runs Chromium as the user nobody (%w); add that user, or start as an ordinary user", err)
	}
	uid, uidErr := strconv.Atoi(u.Uid)
	gid, gidErr := strconv.Atoi(u.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, fmt.Errorf("reading the ids of the user nobody: %w", err)
	}
	// On macOS the ids are -2, and wrapping round is what the system expects.
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
}
