//go:build unix

package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

const tempVariable = "TMPDIR"

// watcherScript outlives us to clean up. The last line on its stdin is the
// process group to kill, if any; stdin ends when we do, however we die. It
// removes the directory again after a pause because dying processes may still
// write there.
const watcherScript = `trap '' HUP INT TERM
group=
while read -r line; do group=$line; done
if [ -n "$group" ]; then
	kill -s KILL -- "-$group"
	rm -rf -- "$1"
	sleep 1
fi
rm -rf -- "$1"`

// A profile is a temporary directory that does not outlast this process. The
// directory is ours and locked while in use; Chromium's user owns only home.
type profile struct {
	dir       string
	lock      *flock.Flock
	watcher   *exec.Cmd
	toWatcher io.WriteCloser
}

func newProfile(owner *syscall.Credential) (*profile, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, profilePrefix)
	if err != nil {
		return nil, err
	}
	p := &profile{dir: dir, lock: lockOf(dir)}
	if err := p.prepare(owner); err != nil {
		return nil, errors.Join(err, p.remove())
	}
	return p, nil
}

func (p *profile) prepare(owner *syscall.Credential) error {
	if err := p.lock.Lock(); err != nil {
		return err
	}
	if err := p.startWatcher(); err != nil {
		return err
	}
	made, err := p.makeHome()
	if err != nil || owner == nil {
		return err
	}
	for _, path := range made {
		err = errors.Join(err, os.Chown(path, int(owner.Uid), int(owner.Gid)))
	}
	return errors.Join(err, os.Chmod(p.dir, 0o711)) //nolint:gosec // the owner of home must pass through
}

func (p *profile) startWatcher() error {
	cmd := exec.Command("/bin/sh", "-c", watcherScript, "dragon-head-watcher", p.dir)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	// Its own session keeps it clear of signals sent to our process group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	toWatcher, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.watcher, p.toWatcher = cmd, toWatcher
	return nil
}

// watch tells the watcher which process group to kill if we die.
func (p *profile) watch(group int) error {
	_, err := fmt.Fprintln(p.toWatcher, group)
	return err
}

// unwatch makes the watcher forget a dead group, whose number may be reused.
func (p *profile) unwatch() { _, _ = fmt.Fprintln(p.toWatcher) }

func (p *profile) remove() error {
	if p.watcher != nil {
		_ = p.toWatcher.Close()
		_ = p.watcher.Wait() // what it failed to remove is reported below
	}
	defer p.lock.Close()
	return os.RemoveAll(p.dir)
}

// lockOf is a lock on the directory itself, which lasts until it is closed or we die.
func lockOf(dir string) *flock.Flock {
	return flock.New(dir, flock.SetFlag(os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW))
}

// isOurs reports whether this user owns an entry of the temporary directory.
func isOurs(entry os.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}
