//go:build unix

package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// account is whom Chromium runs as.
type account = *syscall.Credential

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

// Users lists whom Chromium may run as: ourselves, or for root the user nobody.
func Users() []int {
	users := []int{os.Geteuid()}
	if who, _ := browserUser(); who != nil { // a launch reports any error
		users = append(users, int(who.Uid))
	}
	return users
}

// execError explains a browser that could not be run at all in dir.
func execError(path, dir string, who *syscall.Credential, err error) error {
	switch {
	case who == nil || !errors.Is(err, fs.ErrPermission):
		return notRunnable(err)
	case errors.Is(err, syscall.EPERM):
		return fmt.Errorf("root runs Chromium as the user nobody, but may not switch user here (%w); start as an ordinary user", err)
	case !canEnter(who, dir):
		return fmt.Errorf("root runs Chromium as the user nobody, who cannot reach the temporary directory %q; "+
			"set TMPDIR to one that everyone may enter, such as /tmp, or start as an ordinary user", os.TempDir())
	default:
		return fmt.Errorf("root runs Chromium as the user nobody, who cannot run %q; "+
			"install it where everyone may run it, such as under /opt, or start as an ordinary user", path)
	}
}

func canEnter(who *syscall.Credential, dir string) bool {
	probe := exec.Command("/bin/sh", "-c", ":")
	probe.Dir, probe.Env = dir, []string{}
	probe.SysProcAttr = &syscall.SysProcAttr{Credential: who}
	return probe.Run() == nil
}
