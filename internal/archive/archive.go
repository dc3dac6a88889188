// Package archive keeps sealed stretches of a log's export as gzip files, named by their first and last sequence.
// [Scan] reads them and the stream as one log.
package archive

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/dirs"
	"github.com/dragonhead/dragon-head/internal/line"
)

const nameFormat = "events-v1-%020d-%020d.ndjson.gz"

// Segment is one file.
type Segment struct {
	Path        string
	First, Last uint64
}

// Dir is the folder of a log's archive, or "" if its connection has none.
func Dir(conn *bus.Conn) string {
	if conn.Archives() == "" {
		return ""
	}
	return DirUnder(conn.Archives(), conn)
}

// DirUnder is the folder, under root, of a log's archive.
func DirUnder(root string, conn *bus.Conn) string {
	return filepath.Join(root, filepath.Base(conn.Keyring().Origin()))
}

// List returns a folder's segments in order.
func List(dir string) ([]Segment, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	var segments []Segment
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".gz" {
			continue
		}
		s := Segment{Path: filepath.Join(dir, entry.Name())}
		if _, err := fmt.Sscanf(entry.Name(), nameFormat, &s.First, &s.Last); err == nil {
			segments = append(segments, s)
		}
	}
	return segments, err
}

// Write makes a segment of the lines that fill gives it. It is on the disk, whole, when Write returns.
func Write(dir string, first, last uint64, fill func(emit func([]byte) error) error) error {
	return WriteFile(dir, fmt.Sprintf(nameFormat, first, last), func(w io.Writer) error {
		zip := gzip.NewWriter(w)
		err := fill(func(text []byte) error {
			_, err := zip.Write(append(text, '\n'))
			return err
		})
		return errors.Join(err, zip.Close())
	})
}

// WriteFile puts a file in place, whole and on the disk, or not at all.
func WriteFile(dir, name string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := atomicfile.Put(filepath.Join(dir, name), 0o600, fill, os.Rename); err != nil {
		return err
	}
	return dirs.Sync(dir)
}

// Read gives each line of a folder's segments, and returns the last sequence among them, or 0.
func Read(dir string, emit func([]byte) error) (last uint64, err error) {
	segments, err := List(dir)
	if err != nil {
		return 0, err
	}
	for _, s := range segments {
		if err := s.read(emit); err != nil {
			return 0, err
		}
		last = s.Last
	}
	return last, nil
}

var errGarbled = errors.New("the line is not the next event")

// read gives a segment's lines. Nothing in gzip can be read past damage, so from there on they are line.Lost,
// padded unless the line before is not.
func (s Segment) read(emit func([]byte) error) error {
	f, err := os.Open(s.Path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	next, paddedFrom := s.First, uint64(1)
	var failure error // emit's
	zip, err := gzip.NewReader(f)
	if err == nil {
		err = Lines(zip, func(text []byte) error {
			head, ok := line.ReadHead(text)
			if !ok || head.Seq != next || !json.Valid(text) {
				return errGarbled
			}
			paddedFrom = 0
			if head.Padded {
				paddedFrom = 1
			}
			next, failure = next+1, emit(text)
			return failure
		})
	}
	if _, unreadable := errors.AsType[*fs.PathError](err); failure != nil || unreadable {
		return err
	}
	return line.EmitLost(next, s.Last, func(uint64) uint64 { return paddedFrom }, emit)
}

// Lines gives each line that is not blank, without its line break. The slice is reused.
func Lines(r io.Reader, emit func([]byte) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), line.MaxBytes)
	for lines.Scan() {
		if len(lines.Bytes()) == 0 {
			continue
		}
		if err := emit(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}
