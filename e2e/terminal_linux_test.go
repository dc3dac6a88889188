package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// openTerminal returns the two ends of a new pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	testkit.Must(t, err)
	testkit.Must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	testkit.Must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	testkit.Must(t, err)
	t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
	return keyboard, terminal
}

func TestTheConsoleServesAsABackgroundJobAndTakesEnterOnceItIsInFront(t *testing.T) {
	t.Parallel()
	keyboard, terminal := openTerminal(t)
	console := rig.NewHome(t, "CONSOLE_ADDR=127.0.0.1:0").Command("console")
	shell := exec.Command("bash", "-c", `set -m; sh -c 'echo $$; exec "$0" console' "$0" & read -r; fg >/dev/null`, console.Path)
	shell.Env, shell.Stdin, shell.Stderr = console.Env, terminal, terminal
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	printed, out, err := os.Pipe()
	testkit.Must(t, err)
	shell.Stdout = out
	testkit.Must(t, shell.Start())
	testkit.Must(t, printed.SetReadDeadline(time.Now().Add(time.Minute)))
	lines := bufio.NewReader(printed)
	next := func() string {
		line, err := lines.ReadString('\n')
		testkit.Must(t, err)
		return strings.TrimSpace(line)
	}
	pid, err := strconv.Atoi(next())
	testkit.Must(t, err)
	t.Cleanup(func() {
		_, _ = syscall.Kill(pid, syscall.SIGKILL), shell.Process.Kill()
		_ = shell.Wait() // it was killed
	})

	first := next()
	page, err := (&http.Client{Timeout: 30 * time.Second}).Get(first)
	testkit.Must(t, err)
	testkit.Must(t, page.Body.Close())

	_, err = keyboard.WriteString("\n\n") // the first is the shell's
	testkit.Must(t, err)
	if second := next(); !strings.Contains(second, "/signin") || second == first {
		t.Errorf("Enter gave %q, after %q", second, first)
	}
}
