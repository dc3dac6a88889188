package rig

import (
	"bufio"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// CDP is a running dragon-head cdp.
type CDP struct {
	*os.Process
	URL  string
	Wait func() error
}

// CDP starts dragon-head cdp, and waits for its URL.
func (h *Home) CDP(flags ...string) CDP {
	h.T.Helper()
	cmd := h.Command(append([]string{"cdp"}, flags...)...)
	out, err := cmd.StdoutPipe()
	testkit.Must(h.T, err)
	testkit.Must(h.T, cmd.Start())
	wait := sync.OnceValue(cmd.Wait)
	h.T.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		_ = wait()
	})
	url, err := bufio.NewReader(out).ReadString('\n')
	testkit.Must(h.T, err)
	return CDP{cmd.Process, strings.TrimSpace(url), wait}
}
