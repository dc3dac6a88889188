package launch

import (
	"os"
	"path/filepath"
	"strings"
)

// profilePrefix is short because Chromium puts a Unix socket below it.
const profilePrefix = "dh-chrome-"

func (p *profile) home() string { return filepath.Join(p.dir, "home") }

// userData is the folder in home that Chromium keeps its own files in.
const userData = "profile"

// makeHome makes home, with the preferences that no flag can set, and returns the paths that it has made.
// A full browser would show a PDF in its viewer, which cannot be read. Downloaded, it can.
func (p *profile) makeHome() (made []string, err error) {
	folder := filepath.Join(p.home(), userData, "Default")
	file := filepath.Join(folder, "Preferences")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	return []string{file, folder, filepath.Dir(folder), p.home()}, os.WriteFile(file, []byte(`{"plugins":{"always_open_pdf_externally":true}}`), 0o600)
}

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
