package launch

import (
	"os"
	"path/filepath"
	"strings"
)

// profilePrefix is short because Chromium puts a Unix socket below it.
const profilePrefix = "dh-chrome-"

func (p *profile) home() string { return filepath.Join(p.dir, "home") }

// sweep removes this user's profiles that no process has locked, as after a power cut.
// What it cannot remove is left for the next launch.
func sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), profilePrefix) {
			continue
		}
		p := &profile{dir: filepath.Join(os.TempDir(), entry.Name())}
		// Without a home it may be so new that its maker has yet to lock it.
		if _, err := os.Lstat(p.home()); err == nil && p.claim(entry) {
			_ = p.remove()
		}
	}
}
