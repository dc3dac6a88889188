// Package sink copies the log to files outside it.
package sink

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
)

const markVersion = 1

// mark says how far the files had got at some moment. Whatever its file holds
// beyond Size is the start of the bytes that the events after Seq give.
type mark struct {
	Version int    `json:"version"`
	Seq     uint64 `json:"seq"`
	File    string `json:"file"`
	Size    int64  `json:"size"`
}

// Files writes one log to rotating files, each byte once, whatever crashes or fills up in between.
type Files struct {
	dir, markPath string
	maxBytes      int64
	sync          bool

	mark    mark  // of the last whole event, perhaps not yet saved
	written int64 // the file's real size, which is more after a crash or a failed write
	file    *os.File
	count   int
}

// OpenFiles resumes the files of the log with an id.
func OpenFiles(dir, id string, maxBytes int64, sync bool) (*Files, error) {
	f := &Files{dir: dir, markPath: filepath.Join(dir, ".dragon-head-"+id+".mark"), maxBytes: maxBytes, sync: sync, mark: mark{Version: markVersion}}
	data, err := os.ReadFile(f.markPath)
	if errors.Is(err, fs.ErrNotExist) {
		return f, f.Save()
	}
	if err != nil || json.Unmarshal(data, &f.mark) != nil || f.mark.Version != markVersion {
		return nil, errors.Join(err, fmt.Errorf("%s is not a mark in format %d", f.markPath, markVersion))
	}
	if f.mark.File == "" {
		return f, nil
	}
	// A file that a pipeline has taken away is not made again.
	if info, err := os.Stat(filepath.Join(dir, f.mark.File)); err == nil && info.Size() >= f.mark.Size {
		f.written = info.Size()
		f.file, err = os.OpenFile(filepath.Join(dir, f.mark.File), os.O_WRONLY|os.O_APPEND, 0)
		return f, err
	}
	return f, nil
}

// Seq is the last event that has been written.
func (f *Files) Seq() uint64 { return f.mark.Seq }

// Write appends an event's lines. After an error, call it again with the same event.
func (f *Files) Write(seq uint64, lines []byte) error {
	if len(lines) > 0 {
		full := f.maxBytes > 0 && f.mark.Size > 0 && f.mark.Size+int64(len(lines)) > f.maxBytes
		if f.file == nil || full && f.written == f.mark.Size {
			if err := f.rotate(); err != nil {
				return err
			}
		}
		n, err := f.file.Write(lines[min(f.written-f.mark.Size, int64(len(lines))):])
		f.written += int64(n)
		if err == nil && f.sync {
			err = f.file.Sync()
		}
		if err != nil {
			return err
		}
	}
	f.mark.Seq, f.mark.Size = seq, f.mark.Size+int64(len(lines))
	return nil
}

// rotate names the new file in the mark before anything is written to it.
func (f *Files) rotate() error {
	if err := f.Close(); err != nil {
		return err
	}
	for ; f.file == nil; f.count++ {
		name := fmt.Sprintf("audit_%d_%d.ndjson", time.Now().UnixMilli(), f.count)
		file, err := os.OpenFile(filepath.Join(f.dir, name), os.O_WRONLY|os.O_APPEND|os.O_CREATE|os.O_EXCL, 0o640) //nolint:gosec // a log shipper's group may read it
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return err
		}
		f.mark.File, f.mark.Size, f.written = name, 0, 0
		if err := f.Save(); err != nil {
			return errors.Join(err, file.Close(), os.Remove(file.Name()))
		}
		f.file = file
	}
	return nil
}

// Save records the mark. It only shortens the next start: an older one gives the same files.
func (f *Files) Save() error {
	if f.file != nil {
		if err := f.file.Sync(); err != nil {
			return err
		}
	}
	data, _ := json.Marshal(f.mark) // numbers and a string
	return atomicfile.Replace(f.markPath, data, 0o600)
}

// Close closes the current file.
func (f *Files) Close() error {
	if f.file == nil {
		return nil
	}
	file := f.file
	f.file = nil
	return errors.Join(file.Sync(), file.Close())
}
