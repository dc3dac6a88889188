package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// folder is the backend that the processes of one state directory share. Each owner has a
// folder in it, where an artifact is a plain file beside its record, whose name no artifact can have.
type folder string

func recordName(name string) string { return "." + name + ".json" }

// open returns an owner's folder. Nothing on the way to it may be a link.
func (f folder) open(owner string, create bool) (*os.Root, error) {
	dir := filepath.Join(string(f), owner)
	for _, path := range []string{string(f), dir} {
		if create {
			if err := os.MkdirAll(path, 0o700); err != nil {
				return nil, fmt.Errorf("make %s: %s", path, err.Error()) // not wrapped: it must not read as a name that is taken
			}
		}
		info, err := os.Lstat(path)
		if err != nil {
			return nil, err
		} else if !info.IsDir() {
			return nil, fmt.Errorf("%s is a link or a file, where a folder is expected; remove it", path)
		}
		if create && info.Mode().Perm() != 0o700 {
			if err := os.Chmod(path, 0o700); err != nil { //nolint:gosec // it is a folder
				return nil, err
			}
		}
	}
	return os.OpenRoot(dir)
}

// Create writes the record last, so that only a whole artifact is listed.
func (f folder) Create(_ context.Context, owner, name string, record, data []byte) error {
	root, err := f.open(owner, true)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := writeNew(root, name, data); err != nil {
		return err
	}
	if err := writeNew(root, recordName(name), record); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}

func writeNew(root *os.Root, name string, data []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}

// readRegular takes a link, or a pipe that would block, for no file at all.
func readRegular(root *os.Root, name string) ([]byte, error) {
	if info, err := root.Lstat(name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxBytes+1))
}

func (f folder) Records(_ context.Context, owner string) (records [][]byte, err error) {
	if owner != "" {
		return f.recordsOf(owner)
	}
	owners, err := os.ReadDir(string(f))
	if err != nil {
		return nil, unlessAbsent(err)
	}
	for _, entry := range owners {
		if entry.IsDir() {
			more, err := f.recordsOf(entry.Name())
			if err != nil {
				return nil, err
			}
			records = append(records, more...)
		}
	}
	return records, nil
}

func (f folder) recordsOf(owner string) (records [][]byte, err error) {
	root, err := f.open(owner, false)
	if err != nil {
		return nil, unlessAbsent(err)
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") || !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		if record, err := readRegular(root, entry.Name()); err == nil {
			records = append(records, record)
		} else if unlessAbsent(err) != nil {
			return nil, err
		}
	}
	return records, err
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (f folder) Read(_ context.Context, owner, name string) (record, data []byte, err error) {
	root, err := f.open(owner, false)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	if record, err = readRegular(root, recordName(name)); err == nil {
		data, err = readRegular(root, name)
	}
	return record, data, err
}

// Remove also takes either half without the other.
func (f folder) Remove(_ context.Context, owner, name string) error {
	root, err := f.open(owner, false)
	if err != nil {
		return err
	}
	defer root.Close()
	ofRecord, ofData := root.Remove(recordName(name)), root.Remove(name)
	if errors.Is(ofData, fs.ErrNotExist) {
		return ofRecord
	}
	return errors.Join(unlessAbsent(ofRecord), ofData)
}
