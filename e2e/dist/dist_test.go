//go:build dist

package dist

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

const (
	version = "1.2.3-test.1"
	archive = "dragon-head_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
)

// clone is a copy of the repository, and release is the folder that make dist fills in it.
var clone, release string

func TestMain(m *testing.M) {
	if err := withRelease(m); err != nil {
		fmt.Fprintln(os.Stderr, "make the release:", err)
		os.Exit(1)
	}
}

func withRelease(m *testing.M) (err error) {
	if clone, err = os.MkdirTemp("", "dragon-head-clone-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(clone) }()
	release = filepath.Join(clone, "dist")
	for _, args := range [][]string{
		{"git", "clone", "--quiet", "../..", clone},
		{"git", "-C", clone, "tag", "v" + version},
		{"make", "-C", clone, "dist", "VERSION=" + version, "TARGETS=" + runtime.GOOS + "/" + runtime.GOARCH},
	} {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", args, err, out)
		}
	}
	m.Run() // its result becomes the exit status
	return nil
}

// A user has an empty home, and none of our settings but the choice of Chromium.
type user struct {
	t    *testing.T
	home string
	env  []string
}

func newUser(t *testing.T) *user {
	home := filepath.Join(t.TempDir(), "a home")
	testkit.Must(t, os.Mkdir(home, 0o700))
	return &user{t, home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "CHROME_PATH=" + os.Getenv("CHROME_PATH")}}
}

func (u *user) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), name, args...)
	cmd.Dir, cmd.Env = u.home, u.env
	return cmd
}

// expect runs a command, which must end with status and say want.
func (u *user) expect(status int, want, name string, args ...string) {
	u.t.Helper()
	cmd := u.command(name, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) {
		u.t.Fatalf("%v ended with %v, where status %d and %q were expected:\n%s", cmd.Args, err, status, want, out)
	}
}

// try uses the programs in bin.
func (u *user) try(bin string) {
	u.t.Helper()
	program := filepath.Join(bin, "dragon-head")
	u.expect(0, "dragon-head "+version+"\n", program, "version")
	u.expect(0, "Self-test: PASS", program+"-mcp", "--self-test")
	u.expect(0, "Expenses that have reached the site: 1", program, "demo")
}
