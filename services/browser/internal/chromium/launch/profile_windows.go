package launch

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/dragonhead/dragon-head/internal/dirs"
)

const tempVariable = "TMP"

// A profile is a temporary directory, locked while in use. If we are killed, the next launch removes it.
type profile struct {
	dir  string
	lock *flock.Flock
}

func lockOf(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }

func newProfile(account) (*profile, error) {
	dir, err := dirs.MakeTemp(profilePrefix)
	if err != nil {
		return nil, err
	}
	p := &profile{dir: dir, lock: lockOf(dir)}
	if err = p.lock.Lock(); err == nil {
		_, err = p.makeHome()
	}
	if err != nil {
		return nil, errors.Join(err, p.remove())
	}
	return p, nil
}

// The job does the killing for which Unix needs a watcher.
func (*profile) watch(int) error { return nil }
func (*profile) unwatch()        {}

func (p *profile) remove() error {
	_ = p.lock.Close() // an open file cannot be removed
	return os.RemoveAll(p.dir)
}

// isOurs reports whether an entry of the temporary directory is closed to other users, as ours are.
func isOurs(entry os.DirEntry) bool {
	return dirs.CheckPrivate(filepath.Join(os.TempDir(), entry.Name())) == nil
}
