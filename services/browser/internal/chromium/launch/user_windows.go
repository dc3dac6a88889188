package launch

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

// elevationFull is TokenElevationTypeFull: the process was started with "Run as administrator".
const elevationFull = 2

// account is whom Chromium runs as, which on Windows is always ourselves.
type account struct{}

// Users is empty, since Windows has no numbers for its users.
func Users() []int { return nil }

// browserUser refuses an elevated process. Chrome would start itself again
// through the desktop, without the pipes and outside the job.
func browserUser() (account, error) {
	var elevation, size uint32
	err := windows.GetTokenInformation(windows.GetCurrentProcessToken(), windows.TokenElevationType, (*byte)(unsafe.Pointer(&elevation)), uint32(unsafe.Sizeof(elevation)), &size)
	if err != nil {
		return account{}, fmt.Errorf("cannot tell whether this process runs as administrator: %w", err)
	}
	if elevation == elevationFull {
		return account{}, errors.New(`the browser is not run with an administrator's rights; start without "Run as administrator"`)
	}
	return account{}, nil
}

func execError(_, _ string, _ account, err error) error { return notRunnable(err) }
