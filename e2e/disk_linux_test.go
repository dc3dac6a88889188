package e2e

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestWhenTheDiskTakesNoMoreActionsStopUntilItDoes(t *testing.T) {
	v := visitWithoutDefaults(t, `<form method=post action=/notes><button>Keep</button></form>`)
	// The kernel refuses what the server writes past the limit, as on a full disk.
	limitFiles := func(size uint64) {
		testkit.Must(t, unix.Prlimit(v.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	// The limit cuts an event in two: the call's own, or one that follows it.
	fill := func(room uint64) {
		t.Helper()
		block, err := os.Stat(logBlock(v.Home))
		testkit.Must(t, err)
		limitFiles(uint64(block.Size()) + room)
		v.Expect(v.On("click", "Keep", nil), "message", "disk cannot be written")
		v.Fails(v.On("click", "Keep", nil), "log_unavailable", "Nothing was done.*disk cannot be written")
	}
	fill(2000)
	v.arrived("POST /notes", 0)

	limitFiles(unix.RLIM_INFINITY)
	testkit.Eventually(t, "the log goes on", func() bool { return v.Call("get_state", obj{}).Str("code") == "" })
	v.Click("Keep")
	v.arrived("POST /notes", 1)
	v.Open(v.site.URL)
	fill(100)
	_ = v.Session.Close() // it cannot record its end

	testkit.Must(t, visitFrom(v.Home, "<h1>Later</h1>").Session.Close())
	v.Run("audit", "verify")
	hasNone(t, v.Log(), "damaged")
}
