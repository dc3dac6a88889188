package items

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
	"github.com/dragonhead/dragon-head/internal/dirs"
)

const (
	lockLimit = 10 * time.Second
	lockRetry = 5 * time.Millisecond
)

// Folder is the Store that the processes of one state directory share. Each item is a file.
type Folder struct{ Dir, Extension string }

func (f Folder) path(kind, name string) string {
	return filepath.Join(f.Dir, kind+"."+name+f.Extension)
}

func (f Folder) lock() string { return filepath.Join(f.Dir, "lock") }

// Names waits for a write in progress, which the vault's rotation must not miss.
func (f Folder) Names(ctx context.Context, kind string) (names []string, err error) {
	if _, err := os.Stat(f.Dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	err = Locked(ctx, f.lock(), func() error {
		entries, err := os.ReadDir(f.Dir)
		for _, entry := range entries {
			name, ofKind := strings.CutPrefix(entry.Name(), kind+".")
			if name, whole := strings.CutSuffix(name, f.Extension); ofKind && whole && Name.MatchString(name) {
				names = append(names, name)
			}
		}
		return err
	})
	return names, err
}

// Read implements Store.
func (f Folder) Read(_ context.Context, kind, name string) ([]byte, error) {
	data, err := os.ReadFile(f.path(kind, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Change implements Store.
func (f Folder) Change(ctx context.Context, kind, name string, change func([]byte) ([]byte, error)) error {
	return Locked(ctx, f.lock(), func() error {
		data, err := f.Read(ctx, kind, name)
		if err == nil {
			data, err = change(data)
		}
		path := f.path(kind, name)
		if err != nil {
			return err
		} else if data != nil {
			return ReplaceFile(path, data)
		}
		_ = os.Remove(path + atomicfile.DraftSuffix) // there only if a writer was killed
		return errors.Join(os.Remove(path), dirs.Sync(filepath.Dir(path)))
	})
}

// Locked runs do under a lock that ends with the process.
func Locked(ctx context.Context, path string, do func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockLimit)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	defer lock.Close()
	return do()
}

// ReplaceFile leaves the old content or the new, whenever the power fails. The caller holds a lock.
func ReplaceFile(path string, data []byte) error {
	if err := dirs.CheckPrivate(filepath.Dir(path)); err != nil {
		return err
	}
	if err := atomicfile.Replace(path, data, 0o600); err != nil {
		return err
	}
	return dirs.Sync(filepath.Dir(path))
}
