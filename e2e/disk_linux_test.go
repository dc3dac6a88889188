package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestWhenTheDiskTakesNoMoreActionsStopAndSaySo(t *testing.T) {
	v := visit(t, `<form method=post action=/notes><button>Keep</button></form>`)
	// From here on the kernel refuses the server's writes to its files, as on a full disk.
	testkit.Must(t, unix.Prlimit(v.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: 1}, nil))
	v.Expect(v.On("click", "Keep", nil), "message", "disk cannot be written")
	v.Fails(v.On("click", "Keep", nil), "log_unavailable", "Nothing was done.*disk cannot be written")
	v.arrived("POST /notes", 0)
	_ = v.Session.Close() // it cannot record its end

	testkit.Must(t, visitFrom(v.Home, "<h1>Later</h1>").Session.Close())
	v.Run("audit", "verify")
}
