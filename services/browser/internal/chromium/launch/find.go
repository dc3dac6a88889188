package launch

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const (
	oldestMajor  = 116
	wrapperBytes = 8 << 10 // how much of a script is searched for a hand-over to Snap
)

// Find returns the absolute path of the browser to run. configured is the
// value of CHROME_PATH; when it is empty the usual places are searched, the
// headless shell first unless a window is wanted.
func Find(configured string, window bool) (path string, err error) {
	if configured != "" {
		return findConfigured(configured, window)
	}
	if window {
		return findFirst(fullBrowsers, window)
	}
	// An installed browser gets security updates, and Ubuntu lets it have its sandbox. A downloaded shell wins only over a macOS app.
	if runtime.GOOS == "darwin" {
		return findFirst(slices.Concat(headlessShells, downloadedShells(), fullBrowsers), window)
	}
	return findFirst(slices.Concat(headlessShells, fullBrowsers, downloadedShells()), window)
}

// IsApp reports whether a browser is a macOS app. While one runs, even headless, macOS may hand it the clicks on
// that app in the Dock and the links that its user opens.
func IsApp(path string) bool { return strings.Contains(path, ".app/Contents/MacOS/") }

func findConfigured(name string, window bool) (string, error) {
	path, err := lookPath(name)
	switch {
	case err != nil:
		return "", fmt.Errorf("CHROME_PATH is not a program that can be run (%w); point it at the Chrome or Chromium executable, or unset it", err)
	case isSnap(path):
		return "", snapError(path)
	case window && isHeadlessShell(path):
		return "", fmt.Errorf("CHROME_PATH names the headless shell %q, which cannot show a window; point it at a full Chrome or Chromium, or unset it", path)
	}
	return path, nil
}

func findFirst(candidates []string, window bool) (string, error) {
	var snap string
	for _, name := range candidates {
		path, err := lookPath(name)
		if err != nil {
			continue
		}
		if !isSnap(path) {
			return path, nil
		}
		snap = path
	}
	if snap != "" {
		return "", snapError(snap)
	}
	missing := "no Chrome, Chromium or Edge found"
	if window {
		missing += " that can show a window, as a headless shell cannot"
	}
	return "", fmt.Errorf("%s; install one (%s) or set CHROME_PATH", missing, installCommand(window))
}

func lookPath(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func isHeadlessShell(path string) bool {
	return strings.Contains(filepath.Base(path), "headless")
}

// isSnap recognises a path under /snap, a link to one or to the snap launcher,
// and a script that hands over to one, as Ubuntu's chromium-browser does.
func isSnap(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	if strings.HasPrefix(path, "/snap/") || strings.HasPrefix(target, "/snap/") || filepath.Base(target) == "snap" {
		return true
	}
	f, err := os.Open(target)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, wrapperBytes))
	return bytes.HasPrefix(head, []byte("#!")) &&
		(bytes.Contains(head, []byte("/snap/bin/")) || bytes.Contains(head, []byte("snap run ")))
}

func snapError(path string) error {
	return fmt.Errorf("%q is Snap Chromium, whose confinement cuts it off from the control pipe and the temporary profile; "+
		"install Google Chrome's .deb from https://www.google.com/chrome/, or set CHROME_PATH to a build that is not a snap", path)
}

var versionPattern = regexp.MustCompile(`[A-Za-z][A-Za-z ]*[ /](\d+)(?:\.\d+){3}`)

func checkVersion(path, version string) error {
	m := versionPattern.FindStringSubmatch(version)
	if m == nil {
		return fmt.Errorf("%q does not report a Chromium version; set CHROME_PATH to Chrome or Chromium %d or later", path, oldestMajor)
	}
	if major, _ := strconv.Atoi(m[1]); major < oldestMajor {
		return fmt.Errorf("%q is %s, which is too old; update it, or set CHROME_PATH to version %d or later", path, m[0], oldestMajor)
	}
	return nil
}
