package pack

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/internal/textfile"
)

// Open reads a pack's file, and refuses it unless a trusted key has signed all of it.
func Open(path string, trust plugin.Trust) (*Pack, error) {
	archive, err := textfile.ReadBinary(path, maxPackBytes)
	if err != nil {
		return nil, err
	}
	p, err := parse(archive, trust)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// parse unpacks only the index and the signature until the signature holds.
func parse(archive []byte, trust plugin.Trust) (*Pack, error) {
	entries, err := list(archive)
	if err != nil {
		return nil, err
	}
	index, err := unpack(entries, indexName)
	if err != nil {
		return nil, err
	}
	var signature plugin.Signature
	if text, err := unpack(entries, signatureName); err != nil || json.Unmarshal(text, &signature) != nil {
		return nil, errors.New("it is not signed; `dragon-head pack build` makes a signed pack")
	}
	if err := trust.Verify(signedBytes(index), &signature); err != nil {
		return nil, err
	}
	p := &Pack{KeyID: signature.KeyID, Digest: "sha256:" + digest(index), archive: archive}
	if p.Index, err = parseIndex(index); err != nil {
		return nil, fmt.Errorf("%s: %w", indexName, err)
	}
	files := map[string][]byte{}
	for name, want := range p.Files {
		if files[name], err = unpack(entries, name); err != nil {
			return nil, err
		}
		if digest(files[name]) != want {
			return nil, fmt.Errorf("%s has changed since the pack was signed", name)
		}
	}
	for name := range entries {
		return nil, fmt.Errorf("%s was added after the pack was signed", name)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := p.add(name, files); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return p, nil
}

// list checks the names, kinds and stated sizes of an archive's entries.
func list(archive []byte) (map[string]*zip.File, error) {
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("not a pack: %w", err)
	}
	if len(r.File) > maxFiles {
		return nil, errTooMany
	}
	entries, total := map[string]*zip.File{}, uint64(0)
	for _, f := range r.File {
		limit, err := sizeLimit(f.Name)
		total += f.UncompressedSize64
		switch {
		case err != nil:
			return nil, err
		case !f.Mode().IsRegular():
			return nil, fmt.Errorf("%s: %w", f.Name, errIrregular)
		case entries[f.Name] != nil:
			return nil, fmt.Errorf("%s is in it twice", f.Name)
		case f.UncompressedSize64 > uint64(limit):
			return nil, fmt.Errorf("%s is larger than the limit of %d bytes", f.Name, limit)
		case total > maxUnpackedBytes:
			return nil, errTooLarge
		}
		entries[f.Name] = f
	}
	return entries, nil
}

var (
	errTooMany   = fmt.Errorf("a pack has at most %d files", maxFiles)
	errTooLarge  = fmt.Errorf("a pack is at most %d bytes, and %d unpacked", maxPackBytes, maxUnpackedBytes)
	errIrregular = errors.New("expected a regular file, not a link or the like")
)

// unpack takes an entry out of the list. archive/zip fails one that goes on past its stated size.
func unpack(entries map[string]*zip.File, name string) ([]byte, error) {
	f := entries[name]
	if f == nil {
		return nil, fmt.Errorf("%.100q is missing", name)
	}
	delete(entries, name)
	r, err := f.Open()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}
