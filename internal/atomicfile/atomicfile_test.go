package atomicfile_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
)

func TestAWriteLeavesOneWholeFile(t *testing.T) {
	dir := t.TempDir()
	path, full := filepath.Join(dir, "file"), errors.New("the disk is full")
	expect := func(err, wantErr error, want string) {
		t.Helper()
		data, _ := os.ReadFile(path)
		if entries, _ := os.ReadDir(dir); !errors.Is(err, wantErr) || string(data) != want || len(entries) != 1 {
			t.Errorf("got %v and %q in %v, want %v and %q", err, data, entries, wantErr, want)
		}
	}
	expect(atomicfile.Create(path, []byte("a")), nil, "a")
	expect(atomicfile.Create(path, []byte("b")), fs.ErrExist, "a")
	expect(atomicfile.Replace(path, []byte("c"), 0o600), nil, "c")
	expect(atomicfile.Put(path, 0o600, atomicfile.Bytes([]byte("d")), os.Link), fs.ErrExist, "c")
	expect(atomicfile.Put(path, 0o600, atomicfile.Bytes([]byte("e")), os.Rename), nil, "e")
	expect(atomicfile.Put(path, 0o600, func(w io.Writer) error {
		_, err := io.WriteString(w, "half")
		return errors.Join(err, full)
	}, os.Rename), full, "e")
}
