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

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text of a regular file of at most maxBytes, as UTF-8 with
// no byte order mark. UTF-16 is understood when it has such a mark. Every
// error begins with the path; a missing file matches [fs.ErrNotExist].
func Read(path string, maxBytes int64) ([]byte, error) {
	text, err := readFile(path, maxBytes, Decode)
	return text, withPath(path, err)
}

// ReadBinary is Read for a file whose bytes must stay as they are.
func ReadBinary(path string, maxBytes int64) ([]byte, error) {
	data, err := readFile(path, maxBytes, readAtMost)
	return data, withPath(path, err)
}

func withPath(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

func readFile(path string, maxBytes int64, read func(io.Reader, int64) ([]byte, error)) ([]byte, error) {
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
	return read(f, maxBytes)
}

func readAtMost(r io.Reader, maxBytes int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if int64(len(data)) > maxBytes {
		return nil, fmt.Errorf("larger than the limit of %d bytes", maxBytes)
	}
	return data, err
}

// Decode is Read for text that is piped in.
func Decode(r io.Reader, maxBytes int64) ([]byte, error) {
	raw, err := readAtMost(r, maxBytes)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) {
		return nil, errors.New("not UTF-8 text; save it as UTF-8")
	}
	return text, nil
}

// DecodeAny is Decode for a file that its reader cannot save again. What is neither UTF-8 nor marked is read as Windows-1252, and guessed is set.
func DecodeAny(raw []byte) (text string, guessed bool) {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw) // decoders replace what is invalid
	if utf8.Valid(decoded) {
		return string(decoded), false
	}
	decoded, _ = charmap.Windows1252.NewDecoder().Bytes(decoded)
	return string(decoded), true
}
