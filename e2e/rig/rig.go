// Package rig runs the built binary, MCP clients and counting sites for end-to-end tests.
package rig

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

var binDir string

// Main builds the binaries, with the race detector if the tests have it, and runs the tests.
// If GOCOVERDIR is set, the binaries write their coverage there.
// Each test has a Chromium, so at most three run at once unless -parallel says otherwise.
func Main(m *testing.M) int {
	if server := os.Getenv(clientVariable); server != "" {
		if err := beClient(server); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		return 0
	}
	_ = flag.Set("test.parallel", strconv.Itoa(min(3, runtime.GOMAXPROCS(0)))) // m.Run parses the command line later
	dir, err := os.MkdirTemp("", "dragon-head-e2e-")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		args := []string{"build", "-o", dir}
		if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			args = append(args, "-race")
		}
		if os.Getenv("GOCOVERDIR") != "" {
			args = append(args, "-cover", "-coverpkg=github.com/dragonhead/dragon-head/...")
		}
		build := exec.Command("go", append(args, "github.com/dragonhead/dragon-head/cmd/...")...)
		build.Stderr = os.Stderr
		binDir, err = dir, build.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "build the binaries:", err)
		return 1
	}
	return m.Run()
}

// Home is one user's state directory, config and environment.
type Home struct {
	T   testing.TB
	Dir string // holds state/, config/ and the test's files
	Tmp string // the processes' temporary directory
	// Program is the dragon-head that later processes run. It starts as the one that Main has built.
	Program string

	env []string
	log *testkit.Buffer
}

// NewHome makes a home in which loopback sites may be visited. Each of env is NAME=value.
func NewHome(t testing.TB, env ...string) *Home {
	t.Helper()
	// Chromium may run as another user, who cannot enter t.TempDir.
	tmp, err := os.MkdirTemp("", "dh")
	testkit.Must(t, err)
	testkit.Must(t, os.Chmod(tmp, 0o755)) //nolint:gosec // see above
	h := &Home{T: t, Dir: t.TempDir(), Tmp: tmp, Program: filepath.Join(binDir, "dragon-head"), log: new(testkit.Buffer)}
	h.env = []string{
		"PATH=" + os.Getenv("PATH"), "CHROME_PATH=" + os.Getenv("CHROME_PATH"), "HOME=" + h.Dir, "TMPDIR=" + tmp, "GORACE=atexit_sleep_ms=0",
		"DRAGON_HEAD_HOME=" + filepath.Join(h.Dir, "state"), "XDG_CONFIG_HOME=" + filepath.Join(h.Dir, "config"), "NAVIGATION_ALLOW_PRIVATE_NETWORK=true",
		"MCP_HTTP_ADDR=127.0.0.1:0", "SERVE_DRAIN_SECONDS=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
		"APPROVAL_ALLOW_FROM_CLIENT=true", // a test is both the MCP client and the reviewer
	}
	t.Cleanup(func() {
		_ = os.RemoveAll(tmp)
		if strings.Contains(h.Log(), "DATA RACE") || strings.Contains(h.Log(), "panic:") {
			t.Error("a process raced or panicked")
		}
		if t.Failed() {
			t.Log("stderr:\n" + h.Log())
		}
	})
	return h.Env(env...)
}

// Env adds to the environment of later processes.
func (h *Home) Env(env ...string) *Home {
	h.env = append(h.env, env...)
	return h
}

// Clone returns a home with the same files and log, and an environment and a Program of its own.
func (h *Home) Clone() *Home {
	clone := *h
	clone.env = slices.Clone(h.env)
	return &clone
}

// Write writes a file under the home and returns its path.
func (h *Home) Write(name, content string) string {
	h.T.Helper()
	path := filepath.Join(h.Dir, name)
	testkit.Must(h.T, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Must(h.T, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Config writes the config file.
func (h *Home) Config(toml string) *Home {
	h.Write("config/dragon-head/config.toml", toml)
	return h
}

// Policy sets the only rules: the default ones are off.
func (h *Home) Policy(rules string) *Home {
	return h.Env("POLICY_DEFAULTS=off", "POLICY_FILE="+h.Write("policy.json", rules))
}

// Log is all that the home's processes have written to stderr.
func (h *Home) Log() string { return h.log.String() }

// Command prepares a run of dragon-head.
func (h *Home) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(h.Program, args...)
	cmd.Env, cmd.Stderr, cmd.Dir = slices.Clone(h.env), h.log, h.Dir
	return cmd
}

// Run runs dragon-head, which must succeed, and returns its output.
func (h *Home) Run(args ...string) string {
	h.T.Helper()
	out, err := h.Command(args...).Output()
	if err != nil {
		h.T.Fatalf("dragon-head %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// UseBus starts an external NATS server for the home's later processes.
func (h *Home) UseBus() *testkit.Bus {
	b := testkit.NewBus(h.T)
	h.Env("NATS_URL="+b.URL, "DRAGON_HEAD_KEYS="+b.KeysDir)
	return b
}
