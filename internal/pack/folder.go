package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
	"github.com/dragonhead/dragon-head/internal/plugin"
)

// Extension ends the name of a pack's file.
const Extension = ".dhpack"

// MaxInstalled is how many packs a folder may hold.
const MaxInstalled = 64

// Folder is where packs are installed, each as the file that was signed.
type Folder string

// Names lists the installed packs in order, without reading them.
func (f Folder) Names() ([]string, error) {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the packs: %w; DRAGON_HEAD_HOME names another state directory", err)
	}
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), Extension); ok && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	return names, nil
}

func (f Folder) path(name string) (string, error) {
	if !validName.MatchString(name) {
		return "", fmt.Errorf("%.80q is not the name of a pack in %s", name, f)
	}
	return filepath.Join(string(f), name+Extension), nil
}

// Open verifies an installed pack.
func (f Folder) Open(name string, trust plugin.Trust) (*Pack, error) {
	path, err := f.path(name)
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w", path, errIrregular)
	}
	p, err := Open(path, trust)
	if err == nil && p.Name != name {
		return nil, fmt.Errorf("%s holds the pack %s", path, p.Name)
	}
	return p, err
}

// Install saves a pack in place of any of the same name.
func (f Folder) Install(p *Pack) error {
	path, err := f.path(p.Name)
	if err == nil {
		err = os.MkdirAll(string(f), 0o700)
	}
	if err != nil {
		return err
	}
	return p.Save(path)
}

// Remove deletes a pack, whether or not it still verifies.
func (f Folder) Remove(name string) error {
	path, err := f.path(name)
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no pack called %s is installed; see `dragon-head pack list`", name)
	}
	return err
}

// Save writes the pack's file whole or not at all. A link at that path is replaced, not followed.
func (p *Pack) Save(path string) error {
	return atomicfile.Put(path, 0o644, atomicfile.Bytes(p.archive), os.Rename)
}
