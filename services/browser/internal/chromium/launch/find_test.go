//go:build unix

package launch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// openDir returns a directory that the user nobody can enter, unlike t.TempDir.
func openDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "dh")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

func script(t *testing.T, dir, name, body string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, w := range words {
		if err == nil || !strings.Contains(err.Error(), w) {
			t.Errorf("got error %v, want one that says %q", err, w)
		}
	}
}

func TestFindPrefersTheShellUnlessAWindowIsWanted(t *testing.T) {
	dir := openDir(t)
	shell, full := script(t, dir, "chromium-headless-shell", ""), script(t, dir, "chromium", "")
	t.Setenv("PATH", dir)
	for _, c := range []struct {
		configured string
		window     bool
		want       string
	}{{"", false, shell}, {"", true, full}, {full, false, full}, {"chromium", false, full}} {
		if got, err := Find(c.configured, c.window); got != c.want {
			t.Errorf("Find(%q, %v) = %q, %v; want %q", c.configured, c.window, got, err, c.want)
		}
	}
	_, err := Find(shell, true)
	wantError(t, err, "cannot show a window")
	_, err = Find(filepath.Join(dir, "missing"), false)
	wantError(t, err, "CHROME_PATH", "missing")
	_, err = findFirst([]string{"missing"}, false)
	wantError(t, err, installCommand(false))
}

func TestFindKnowsEdgeAndDownloadedShells(t *testing.T) {
	home := openDir(t)
	for name, value := range map[string]string{"HOME": home, "PATH": home, "XDG_CACHE_HOME": "", "PLAYWRIGHT_BROWSERS_PATH": "", "PUPPETEER_CACHE_DIR": ""} {
		t.Setenv(name, value)
	}
	cache, err := os.UserCacheDir()
	must(t, err)
	want := []string{
		filepath.Join(cache, "ms-playwright/chromium_headless_shell-1208/chrome-headless-shell-linux64/chrome-headless-shell"),
		filepath.Join(cache, "ms-playwright/chromium_headless_shell-999/chrome-linux/headless_shell"),
		filepath.Join(home, ".cache/puppeteer/chrome-headless-shell/mac_arm-146.0.7680.153/chrome-headless-shell-mac-arm64/chrome-headless-shell"),
		filepath.Join(home, ".cache/puppeteer/chrome-headless-shell/mac_arm-146.0.7680.31/chrome-headless-shell-mac-arm64/chrome-headless-shell"),
	}
	for _, path := range want {
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		script(t, filepath.Dir(path), filepath.Base(path), "")
		script(t, filepath.Dir(path), "LICENSE.headless_shell", "")
	}
	if got := downloadedShells(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}

	// Leave out what this machine has installed.
	shells, browsers := headlessShells, fullBrowsers
	t.Cleanup(func() { headlessShells, fullBrowsers = shells, browsers })
	headlessShells, fullBrowsers = nil, slices.DeleteFunc(slices.Clone(browsers), filepath.IsAbs)
	if got, err := Find("", false); got != want[0] {
		t.Errorf("got %q, %v; want the newest shell", got, err)
	}
	edge := script(t, home, "microsoft-edge", "echo Microsoft Edge 140.0.3485.54")
	if got, err := Find("", true); got != edge {
		t.Errorf("got %q, %v; want Edge", got, err)
	}
	_, err = Version(t.Context(), edge)
	must(t, errors.Join(err, checkVersion(edge, "Edg/140.0.3485.54")))
}

func TestFindRefusesSnap(t *testing.T) {
	dir := openDir(t)
	wrapper := script(t, dir, "chromium-browser", `exec /snap/bin/chromium "$@"`)
	link := filepath.Join(dir, "chromium")
	must(t, os.Symlink(script(t, dir, "snap", ""), link))
	for _, path := range []string{wrapper, link} {
		_, err := Find(path, false)
		wantError(t, err, "Snap", ".deb")
		_, err = findFirst([]string{path}, false)
		wantError(t, err, "Snap", ".deb")
	}
	other := script(t, dir, "google-chrome", "")
	if got, err := findFirst([]string{wrapper, other}, false); got != other {
		t.Errorf("got %q, %v; want the browser that is not a snap", got, err)
	}
}

func TestVersion(t *testing.T) {
	dir := openDir(t)
	got, err := Version(t.Context(), script(t, dir, "new", "echo Google Chrome 116.0.5845.96 beta"))
	if got != "Google Chrome 116.0.5845.96" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = Version(t.Context(), script(t, dir, "old", "echo Chromium 115.0.1.2"))
	wantError(t, err, "115.0.1.2", "too old", "116")
	_, err = Version(t.Context(), script(t, dir, "other", "echo Mozilla Firefox 140.0"))
	wantError(t, err, "does not report")
	for _, path := range installed(t) {
		_, err := Version(t.Context(), path)
		must(t, err)
	}
}
