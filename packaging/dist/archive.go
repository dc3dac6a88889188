package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// stamp is the time of every entry, so that the same files give the same archive.
var stamp = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// A file is an entry of an archive. Its content is data, or the file at from.
type file struct {
	name       string
	from       string
	data       []byte
	executable bool
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// writeArchive writes a ZIP file or a gzipped tar, by its name. Each entry's name starts with prefix.
func writeArchive(name, prefix string, files []file) (err error) {
	files = slices.SortedFunc(slices.Values(files), func(a, b file) int { return strings.Compare(a.name, b.name) })
	for i, f := range files {
		files[i].name = prefix + f.name
		if f.from != "" {
			if files[i].data, err = os.ReadFile(f.from); err != nil {
				return err
			}
		}
	}
	out, err := os.Create(filepath.Join(outDir, name))
	if err != nil {
		return err
	}
	write := writeTar
	if filepath.Ext(name) == ".zip" {
		write = writeZip
	}
	return errors.Join(write(out, files), out.Close())
}

func writeTar(out io.Writer, files []file) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Size: int64(len(f.data)), Mode: int64(f.mode()), ModTime: stamp}); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(out io.Writer, files []file) error {
	archive := zip.NewWriter(out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(f.mode())
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
