package vault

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
	extension = ".age"
)

// folder is the backend that the processes of one state directory share.
type folder string

func (f folder) path(kind, name string) string {
	return filepath.Join(string(f), kind+"."+name+extension)
}

func (f folder) lock() string { return filepath.Join(string(f), "lock") }

// Names waits for a write in progress, which a rotation must not miss.
func (f folder) Names(ctx context.Context, kind string) (names []string, err error) {
	if _, err := os.Stat(string(f)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	err = locked(ctx, f.lock(), func() error {
		entries, err := os.ReadDir(string(f))
		for _, entry := range entries {
			name, ofKind := strings.CutPrefix(entry.Name(), kind+".")
			if name, whole := strings.CutSuffix(name, extension); ofKind && whole && CheckName(name) == nil {
				names = append(names, name)
			}
		}
		return err
	})
	return names, err
}

func (f folder) Read(_ context.Context, kind, name string) ([]byte, error) {
	data, err := os.ReadFile(f.path(kind, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (f folder) Change(ctx context.Context, kind, name string, change func([]byte) ([]byte, error)) error {
	return locked(ctx, f.lock(), func() error {
		data, err := f.Read(ctx, kind, name)
		if err == nil {
			data, err = change(data)
		}
		path := f.path(kind, name)
		if err != nil {
			return err
		} else if data != nil {
			return replaceFile(path, data)
		}
		_ = os.Remove(path + atomicfile.DraftSuffix) // there only if a writer was killed
		return errors.Join(os.Remove(path), dirs.Sync(filepath.Dir(path)))
	})
}

// locked runs do under a lock that ends with the process.
func locked(ctx context.Context, path string, do func() error) error {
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

// replaceFile leaves the old content or the new, whenever the power fails. The caller holds a lock.
func replaceFile(path string, data []byte) error {
	if err := dirs.CheckPrivate(filepath.Dir(path)); err != nil {
		return err
	}
	if err := atomicfile.Replace(path, data, 0o600); err != nil {
		return err
	}
	return dirs.Sync(filepath.Dir(path))
}
