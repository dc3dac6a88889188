package launch

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
)

// Names without a folder are looked up in PATH.
var (
	headlessShells = []string{"chrome-headless-shell.exe"}
	fullBrowsers   = slices.Concat(installed(`Google\Chrome`, "chrome.exe"), installed("Chromium", "chrome.exe"), []string{"chrome.exe"}, installed(`Microsoft\Edge`, "msedge.exe"))
)

// installed lists where a browser's installer puts it, for all users or for one.
func installed(product, program string) (paths []string) {
	// Some MCP clients pass on only the first of the two folders for programs.
	programs := os.Getenv("ProgramFiles")
	for _, root := range []string{programs, cmp.Or(os.Getenv("ProgramFiles(x86)"), programs+" (x86)"), os.Getenv("LOCALAPPDATA")} {
		if filepath.IsAbs(root) {
			paths = append(paths, filepath.Join(root, product, "Application", program))
		}
	}
	return paths
}

func installCommand(bool) string { return "winget install Google.Chrome" }

// Version returns what the browser at path says it is, and refuses one older than 116.
// It has to launch it: on Windows, --version opens a window on the user's own profile.
func Version(ctx context.Context, path string) (string, error) {
	p, err := Launch(ctx, Options{Path: path})
	if err != nil {
		return "", err
	}
	defer p.Close()
	return p.Product(), nil
}
