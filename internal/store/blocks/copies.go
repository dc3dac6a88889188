package blocks

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"
)

// A running server cannot be kept from cutting a block, so a stream's folder of copies has what it would destroy:
//
//	7.blk              the records so far of the block that is being written
//	6.SIZE.TIME.s2     a finished block, compressed, with its file's size and modification time when it was found intact
//
// For a stream with no LostSubject there is only the second kind, and it is empty.
const finishedSuffix = ".s2"

// copies has the name of each block's copy, by index.
type copies map[int]string

func (s Stream) copies() (copies, error) {
	entries, err := os.ReadDir(s.Copies)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := copies{}
	for _, entry := range entries {
		number, _, _ := strings.Cut(entry.Name(), ".")
		index, err := strconv.Atoi(number)
		if err == nil && (strings.HasSuffix(entry.Name(), finishedSuffix) || entry.Name() == fmt.Sprintf(blockName, index)) {
			found[index] = entry.Name()
		}
	}
	return found, nil
}

// finishedName is what a block's copy is called if the block has not changed since. It is "" for a block that has no file.
func (s Stream) finishedName(index int) string {
	info, err := os.Stat(s.BlockPath(index))
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d.%d.%d%s", index, info.Size(), info.ModTime().UnixNano(), finishedSuffix)
}

func (s Stream) unchanged(index int, kept copies) bool {
	return kept[index] != "" && kept[index] == s.finishedName(index)
}

// list returns the indexes of the blocks, with those of which only a copy is left, unless they were the oldest and so have been trimmed.
func (s Stream) list() (indexes []int, kept copies, err error) {
	if kept, err = s.copies(); err != nil {
		return nil, nil, err
	}
	if indexes, err = s.Blocks(); err != nil {
		return nil, nil, err
	}
	all := slices.Clone(indexes)
	for index := range kept {
		if s.LostSubject != "" && (len(indexes) == 0 || index > indexes[0]) {
			all = append(all, index)
		}
	}
	slices.Sort(all)
	return slices.Compact(all), kept, nil
}

// load returns a block's content. If its copy has messages that its file has lost, they are put back, and restored is true.
func (s Stream) load(index int, copyName string) (content []byte, restored bool, err error) {
	var copied []byte
	if copyName != "" && s.LostSubject != "" { // before the file, which a server writes first
		if copied, err = read(filepath.Join(s.Copies, copyName)); err != nil {
			return nil, false, err
		}
		if strings.HasSuffix(copyName, finishedSuffix) {
			copied, _ = s2.Decode(nil, copied) // ignore the error: a damaged copy restores nothing
		}
	}
	if content, err = read(s.BlockPath(index)); err != nil || bytes.HasPrefix(content, copied) {
		return content, false, err
	}
	content, restored = s.merge(index, content, copied)
	return content, restored, nil
}

// merge gives a file the messages that only its copy has. Where they differ the copy counts, since a server reuses the sequences that it has cut off.
func (s Stream) merge(index int, file, copied []byte) (merged []byte, restored bool) {
	var (
		h          = blockChecksum(s.name(), index)
		messages   = map[uint64][]byte{}
		tombstones []byte
		first      uint64 // trimming rewrites a file without the messages before it
		garbled    bool
		torn       bool
	)
	for r := range records(file, h) {
		torn = r.raw == nil
		switch {
		case torn:
			garbled = true
		case r.tombstone:
			tombstones = append(tombstones, r.raw...)
		default:
			if len(messages) == 0 && !garbled {
				first = r.seq
			}
			messages[r.seq] = r.raw
		}
	}
	for r := range records(copied, h) {
		if r.tombstone && !bytes.Contains(tombstones, r.raw) {
			tombstones = append(tombstones, r.raw...)
		} else if r.raw != nil && !r.tombstone && r.seq >= first && !bytes.Equal(messages[r.seq], r.raw) {
			messages[r.seq], restored = r.raw, true
		}
	}
	if !restored {
		return file, false
	}
	for _, seq := range slices.Sorted(maps.Keys(messages)) {
		merged = append(merged, messages[seq]...)
	}
	merged = append(merged, tombstones...)
	if torn && len(file) > len(copied) {
		merged = append(merged, 0) // the copy ends too early to make up for the file's unreadable end
	}
	return merged, true
}
