package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	for name, tc := range map[string]struct{ content, want, err string }{
		"plain":        {content: "é=1", want: "é=1"},
		"empty":        {},
		"UTF-8 mark":   {content: "\xef\xbb\xbfé=1", want: "é=1"},
		"UTF-16LE":     {content: "\xff\xfe\xe9\x00=\x001\x00", want: "é=1"},
		"UTF-16BE":     {content: "\xfe\xff\x00\xe9\x00=\x001", want: "é=1"},
		"at the limit": {content: "12345678", want: "12345678"},
		"too large":    {content: "123456789", err: "limit of 8 bytes"},
		"Windows-1252": {content: "\xe9=1", err: "save it as UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "f")
			if err := os.WriteFile(path, []byte(tc.content), 0o600); err != nil {
				t.Fatal(err)
			}
			got, err := Read(path, 8)
			if string(got) != tc.want || (err == nil) != (tc.err == "") ||
				err != nil && (!strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), tc.err)) {
				t.Errorf("got %q, %v; want %q, %q", got, err, tc.want, tc.err)
			}
		})
	}
}

func TestReadNeedsAFile(t *testing.T) {
	dir := t.TempDir()
	if _, err := Read(dir, 8); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a folder: %v", err)
	}
	if _, err := Read(filepath.Join(dir, "missing"), 8); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
}
