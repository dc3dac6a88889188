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
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), profilePrefix) || !isOurs(entry) {
			continue
		}
		dir := filepath.Join(os.TempDir(), entry.Name())
		p := &profile{dir: dir, lock: lockOf(dir)}
		if _, err := os.Lstat(p.home()); err != nil {
			continue // it may be so new that its maker has yet to lock it
		}
		if free, _ := p.lock.TryLock(); free {
			_ = p.remove()
		}
	}
}
