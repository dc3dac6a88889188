//go:build apps || judgement

package apps

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// Tool returns a path in the folder where the scripts install applications.
func Tool(t *testing.T, path string) string {
	t.Helper()
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		cache = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	path = filepath.Join(cache, "dragon-head-tools", path)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; the make target that runs this test installs it", err)
	}
	return path
}

// FreePort returns a port on 127.0.0.1 that nothing listens on.
func FreePort(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer l.Close()
	_, port, err := net.SplitHostPort(l.Addr().String())
	testkit.Must(t, err)
	return port
}

// SetUp runs a command that must succeed, and returns its output.
func SetUp(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// Background runs a command, and kills it and its process group when the test ends.
// It returns once ready reports true.
func Background(t *testing.T, cmd *exec.Cmd, ready func() bool) {
	t.Helper()
	var log testkit.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &log, &log, time.Second
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	testkit.Must(t, cmd.Start())
	// The watcher kills the group once its input closes, which also happens if the test is interrupted or times out.
	watcher := exec.Command("sh", "-c", `read -r _; kill -s KILL -- "-$0"`, strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := watcher.StdinPipe()
	testkit.Must(t, err)
	testkit.Must(t, watcher.Start())
	started := false
	t.Cleanup(func() {
		_ = input.Close()
		_ = watcher.Wait()
		_ = cmd.Wait()
		if !started {
			t.Logf("%s printed:\n%s", cmd.Path, log.String())
		}
	})
	testkit.Eventually(t, cmd.Path+" is ready", ready)
	started = true
}

// Serve is Background for a web server, which is ready once a URL answers.
func Serve(t *testing.T, cmd *exec.Cmd, url string) {
	t.Helper()
	client := http.Client{Timeout: testkit.Patience}
	Background(t, cmd, func() bool {
		response, err := client.Get(url)
		return err == nil && response.Body.Close() == nil && response.StatusCode < 500
	})
}
