package launch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/dragonhead/dragon-head/internal/dirs"
)

const (
	profilePrefix = "dh-chrome-"
	tempVariable  = "TMP"
)

// A profile is a temporary directory, locked while in use. If we are killed, the next launch removes it.
type profile struct {
	dir  string
	lock *flock.Flock
}

func profileAt(dir string) *profile {
	return &profile{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
}

func newProfile(account) (*profile, error) {
	if err := dirs.CheckPrivate(os.TempDir()); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", profilePrefix)
	if err != nil {
		return nil, err
	}
	p := profileAt(dir)
	if err = p.lock.Lock(); err == nil {
		err = os.Mkdir(p.home(), 0o700)
	}
	if err != nil {
		return nil, errors.Join(err, p.remove())
	}
	return p, nil
}

func (p *profile) home() string { return filepath.Join(p.dir, "home") }

// The job does the killing for which Unix needs a watcher.
func (*profile) watch(int) error { return nil }
func (*profile) unwatch()        {}

func (p *profile) remove() error {
	_ = p.lock.Close() // an open file cannot be removed
	return os.RemoveAll(p.dir)
}

// sweep removes the profiles whose process died. What it cannot remove is left for the next launch.
func sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), profilePrefix) {
			continue
		}
		p := profileAt(filepath.Join(os.TempDir(), entry.Name()))
		// Without a home it may be so new that its maker has yet to lock it.
		if _, err := os.Lstat(p.home()); err != nil {
			continue
		}
		if free, _ := p.lock.TryLock(); free {
			_ = p.remove()
		}
	}
}
