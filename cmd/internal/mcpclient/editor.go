package mcpclient

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/textfile"
)

const (
	maxFileBytes  = 16 << 20
	byteOrderMark = "\ufeff"
)

// editor changes the keys of one entry. It keeps the first error.
type editor struct {
	format   format
	text     []byte
	document map[string]any
	entry    []string
	err      error
}

func (e *editor) get(keys ...string) any {
	var value any = e.document
	for _, key := range slices.Concat(e.entry, keys) {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

func (e *editor) list(key string) (texts []string) {
	items, _ := e.get(key).([]any)
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

// set reads the text again afterwards, so that an edit which went wrong is never saved.
func (e *editor) set(value any, keys ...string) {
	if e.err != nil || literal(e.get(keys...)) == literal(value) {
		return
	}
	path, newline := slices.Concat(e.entry, keys), "\n"
	if bytes.Contains(e.text, []byte("\r\n")) {
		newline = "\r\n"
	}
	if len(e.text) > 0 && !bytes.HasSuffix(e.text, []byte("\n")) {
		e.text = slices.Concat(e.text, []byte(newline))
	}
	text, err := e.format.set(e.text, path, literal(value), newline)
	if err == nil {
		e.text = text
		e.document, err = e.format.decode(text)
	}
	if err != nil || literal(e.get(keys...)) != literal(value) {
		e.err = fmt.Errorf("%s cannot be set in the file as it is laid out; add by hand what init prints without --write", strings.Join(path, "."))
	}
}

// literal writes numbers, strings and lists as JSON does, which TOML also reads.
func literal(value any) string {
	text, _ := plainjson.Marshal(value) // what does not encode equals nothing that we write
	return string(text)
}

func splice(text []byte, from, to int, with string) []byte {
	return slices.Concat(text[:from], []byte(with), text[to:])
}

// Write is Add for a file, which it makes if need be. With private, only its owner can read it afterwards.
func (c Client) Write(path string, s Server, private bool) (dropped []string, err error) {
	mode := fs.FileMode(0o600)
	var raw []byte
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		if raw, err = textfile.ReadBinary(path, maxFileBytes); err != nil {
			return nil, err
		}
		// A link stays one, as into a repository of dotfiles.
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		} else if info.Mode()&0o200 == 0 {
			return nil, fmt.Errorf("%s is read-only", path)
		} else if !private {
			mode = info.Mode().Perm()
		}
	}
	text, err := textfile.Decode(bytes.NewReader(raw), maxFileBytes)
	if err == nil {
		text, dropped, err = c.Add(text, s)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is unchanged: %w", path, err)
	}
	if bytes.HasPrefix(raw, []byte(byteOrderMark)) {
		text = splice(text, 0, 0, byteOrderMark)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return dropped, atomicfile.Put(path, mode, atomicfile.Bytes(text), os.Rename)
}
