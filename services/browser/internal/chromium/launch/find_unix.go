//go:build unix

package launch

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const versionTimeout = 15 * time.Second

// Names without a slash are looked up in PATH.
var (
	headlessShells = []string{
		"chromium-headless-shell", "chrome-headless-shell", "headless_shell", "headless-shell",
		"/usr/bin/chromium-headless-shell",
		"/usr/lib64/chromium-browser/headless_shell",
	}
	fullBrowsers = []string{
		"chromium", "chromium-browser", "google-chrome-stable", "google-chrome",
		"/usr/bin/chromium",
		"/usr/bin/chromium-browser",
		"/opt/google/chrome/chrome",
		"microsoft-edge-stable", "microsoft-edge",
		"/opt/microsoft/msedge/msedge",
		"/snap/bin/chromium", // only so that the user is told why it will not do
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
		"/Applications/Chromium.app/Contents/MacOS/Chromium",
		"/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
	}
)

func installCommand(window bool) string {
	switch {
	case runtime.GOOS == "darwin":
		return "brew install --cask google-chrome"
	case window:
		return "on Debian: sudo apt-get install chromium"
	default:
		return "on Debian: sudo apt-get install chromium-headless-shell"
	}
}

// Version returns what the browser at path says it is, such as
// "Chromium 156.0.8078.73", and refuses one older than 116. It runs the
// browser as the user that [Launch] would.
func Version(ctx context.Context, path string) (string, error) {
	who, err := browserUser()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()

	var stdout, stderr tail
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.Env = environment("/nonexistent", false)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: who}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return "", execError(path, "/", who, err)
	}
	if err := cmd.Wait(); err != nil {
		return "", startError(path, errors.Join(ctx.Err(), err), stderr.String())
	}
	version := versionPattern.FindString(stdout.String())
	return version, checkVersion(path, version)
}
