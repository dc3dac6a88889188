// Package textfile reads the files that users write, however their editor
// saved them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text of a regular file of at most maxBytes, as UTF-8 with
// no byte order mark. UTF-16 is understood when it has such a mark. Every
// error begins with the path; a missing file matches [fs.ErrNotExist].
func Read(path string, maxBytes int64) ([]byte, error) {
	text, err := read(path, maxBytes)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func read(path string, maxBytes int64) ([]byte, error) {
	// Look before opening: opening a named pipe would block.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Decode(f, maxBytes)
}

// Decode is Read for text that is piped in.
func Decode(r io.Reader, maxBytes int64) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > maxBytes {
		return nil, fmt.Errorf("larger than the limit of %d bytes", maxBytes)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) {
		return nil, errors.New("not UTF-8 text; save it as UTF-8")
	}
	return text, nil
}
