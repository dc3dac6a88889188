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
	lock      *os.File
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
	p := &profile{dir: dir}
	if err := p.prepare(owner); err != nil {
		return nil, errors.Join(err, p.remove())
	}
	return p, nil
}

func (p *profile) prepare(owner *syscall.Credential) (err error) {
	if p.lock, err = lockDir(p.dir); err != nil {
		return err
	}
	if err := p.startWatcher(); err != nil {
		return err
	}
	if err := os.Mkdir(p.home(), 0o700); err != nil || owner == nil {
		return err
	}
	return errors.Join(os.Chown(p.home(), int(owner.Uid), int(owner.Gid)), p.lock.Chmod(0o711))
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
	if p.lock != nil {
		defer p.lock.Close()
	}
	return os.RemoveAll(p.dir)
}

// lockDir takes a lock that lasts until the file is closed or we die.
func lockDir(dir string) (*os.File, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	return f, nil
}

// claim locks a profile that sweep has found, and reports whether it is this user's and was not in use.
func (p *profile) claim(entry os.DirEntry) bool {
	info, err := entry.Info()
	if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return false
	}
	p.lock, err = lockDir(p.dir)
	return err == nil
}
