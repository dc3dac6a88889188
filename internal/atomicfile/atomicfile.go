// Package atomicfile writes a file whole or not at all. Its data is on the disk when a function returns.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// DraftSuffix ends the name of the file that Replace writes first. A writer that is killed leaves it behind.
const DraftSuffix = ".new"

// Create writes a private file that must not exist, and removes it again if the write fails.
// Unlike the others, it can leave part of the file if the process dies.
func Create(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return write(f, Bytes(data))
}

// Replace leaves the old content or the new. Only one writer at a time may call it for a path.
func Replace(path string, data []byte, mode fs.FileMode) error {
	f, err := os.OpenFile(path+DraftSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err == nil {
		err = write(f, Bytes(data))
	}
	if err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// Put is Replace for writers that may race. It fills a hidden file with a random
// name, and gives that to place: os.Rename to replace a file, or os.Link to keep one that exists.
func Put(path string, mode fs.FileMode, fill func(io.Writer) error, place func(from, to string) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(f.Chmod(mode), write(f, fill)); err != nil {
		return err
	}
	return place(f.Name(), path)
}

// Bytes is the fill function that writes data.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func write(f *os.File, fill func(io.Writer) error) error {
	if err := errors.Join(fill(f), f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}
