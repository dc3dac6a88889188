package pack

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/internal/textfile"
)

// Build makes a signed pack of a folder. The same files and key give the same bytes.
func Build(dir string, key plugin.Key) (*Pack, error) {
	p, err := build(dir, key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return p, nil
}

func build(dir string, key plugin.Key) (*Pack, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("expected the folder that holds %s", indexName)
	}
	files, err := gather(dir)
	if err != nil {
		return nil, err
	}
	if _, ok := files[indexName]; !ok {
		return nil, fmt.Errorf(`%s is missing; it holds {"format": 1, "name": ..., "version": ..., "domains": [...]}`, indexName)
	}
	text, err := textfile.Decode(bytes.NewReader(files[indexName]), maxTextBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", indexName, err)
	}
	index, err := parseIndex(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", indexName, err)
	}
	delete(files, indexName)
	index.Files = map[string]string{}
	for name, data := range files {
		index.Files[name] = digest(data)
	}
	if files[indexName], err = json.MarshalIndent(index, "", "  "); err != nil {
		return nil, err
	}
	if files[signatureName], err = json.Marshal(key.Sign(signedBytes(files[indexName]))); err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, err := w.Create(name)
		if err == nil {
			_, err = entry.Write(files[name])
		}
		if err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	if archive.Len() > maxPackBytes {
		return nil, errTooLarge
	}
	return parse(archive.Bytes(), plugin.Trust{key.ID: key.Public()})
}

// gather reads a folder's files. It passes over what an author keeps beside them,
// and refuses anything else, so that a misspelt rules.json is not left out in silence.
func gather(dir string) (map[string][]byte, error) {
	files, total := map[string][]byte{}, 0
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		switch hidden := strings.HasPrefix(entry.Name(), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, entry.IsDir(), name == signatureName, strings.HasSuffix(name, ".cases.json"), slices.Contains([]string{".md", Extension}, path.Ext(name)):
			return nil
		case !entry.Type().IsRegular():
			return fmt.Errorf("%.100q: %w", name, errIrregular)
		case len(files) == maxFiles:
			return errTooMany
		}
		limit, err := sizeLimit(name)
		if err == nil {
			files[name], err = textfile.ReadBinary(filepath.Join(dir, name), limit)
		}
		total += len(files[name])
		if total > maxUnpackedBytes {
			return errTooLarge
		}
		return err
	})
	return files, err
}
