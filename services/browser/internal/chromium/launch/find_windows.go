package launch

import (
	"context"
	"os"
	"path/filepath"
)

// Names without a folder are looked up in PATH.
var (
	headlessShells = []string{"chrome-headless-shell.exe"}
	fullBrowsers   = append(installed(), "chrome.exe")
)

// installed lists where the installers put the browser, for all users or for one.
func installed() (paths []string) {
	for _, product := range []string{`Google\Chrome`, "Chromium"} {
		for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"} {
			if root := os.Getenv(variable); root != "" {
				paths = append(paths, filepath.Join(root, product, "Application", "chrome.exe"))
			}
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
