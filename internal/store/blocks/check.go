package blocks

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// What a stream's folder holds.
const (
	messagesDir  = "msgs"
	consumersDir = "obs"
	indexFile    = "index.db" // in messagesDir; a summary that the server can rebuild
	metaFile     = "meta.inf" // the stream's configuration
	metaSumFile  = "meta.sum"
	blockName    = "%d.blk"
)

// Stream is the folder of one stream, which has its name.
type Stream struct {
	Dir string
	// Copies is the folder that a Copier keeps.
	Copies string
	// LostSubject is set if only the oldest messages are ever removed, so that any other that is absent has been lost.
	// Mending puts an empty message on this subject in the place of each.
	LostSubject string
	// Live says that a server may be writing, so the last record may be incomplete.
	Live bool
	// Quick has Check pass over the blocks that have not changed since a Copier found them intact, unless it finds damage in another.
	Quick bool
}

// Findings is the state of a stream's files.
type Findings struct {
	Stream
	Lost []events.Range
	// OpenEnded says that the end is unreadable, so that there may have been messages after the last that is lost.
	OpenEnded bool
	// Last is the highest sequence that the stream has had, as far as its files show.
	Last uint64

	blocks  []block
	badMeta bool
}

type block struct {
	index    int
	copyName string         // set if its copy has messages that its file has lost
	garbled  bool           // even with those
	lost     []events.Range // those that belong in it
	dropFrom uint64         // if set, mending drops the messages from this sequence on
}

func (b block) damaged() bool {
	return b.copyName != "" || b.garbled || b.lost != nil || b.dropFrom > 0
}

// DropLossAfter makes the stream end before its first lost message, if that comes after a sequence. It then has no gap.
func (f *Findings) DropLossAfter(seq uint64) {
	if f.Lost == nil || f.Lost[0].First <= seq {
		return
	}
	from := f.Lost[0].First
	for i := slices.IndexFunc(f.blocks, func(b block) bool { return b.lost != nil }); i < len(f.blocks); i++ {
		b := &f.blocks[i]
		b.garbled, b.lost, b.dropFrom = false, nil, from
	}
	f.Lost, f.OpenEnded, f.Last = nil, false, from-1
}

// Restorable reports whether the copies make up for all damage.
func (f Findings) Restorable() bool {
	return !slices.ContainsFunc(f.blocks, func(b block) bool { return b.garbled || b.lost != nil })
}

// Damaged lists the block files that must be mended.
func (f Findings) Damaged() (paths []string) {
	for _, b := range f.blocks {
		if b.damaged() {
			paths = append(paths, f.BlockPath(b.index))
		}
	}
	return paths
}

func (s Stream) name() string { return filepath.Base(s.Dir) }

// BlockPath is the file of the block that has an index.
func (s Stream) BlockPath(index int) string {
	return filepath.Join(s.Dir, messagesDir, fmt.Sprintf(blockName, index))
}

// Blocks lists the indexes of the stream's block files, in order.
func (s Stream) Blocks() (indexes []int, err error) {
	entries, err := os.ReadDir(filepath.Join(s.Dir, messagesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		var index int
		if _, err := fmt.Sscanf(entry.Name(), blockName, &index); err == nil && entry.Name() == fmt.Sprintf(blockName, index) {
			indexes = append(indexes, index)
		}
	}
	slices.Sort(indexes)
	return indexes, nil
}

// Check reads the stream's files, and changes none.
func (s Stream) Check() (Findings, error) {
	f := Findings{Stream: s, badMeta: !s.metaIntact()}
	first, last := s.indexed() // before the blocks, which a server writes first
	indexes, kept, err := s.list()
	if err != nil {
		return f, err
	}
	if len(indexes) == 0 && last >= max(first, 1) {
		indexes = []int{1} // for the messages that have gone with their files
	}
	var (
		next = first // the sequence that should come next; 0 if any may
		torn bool    // no message has followed the latest bad bytes
	)
	for i, index := range indexes {
		b, endsBadly := block{index: index}, false
		// The next block shows whether any is missing, and the first has no other before it to show that it is.
		if s.Quick && i > 0 && i < len(indexes)-1 && s.unchanged(index, kept) && s.unchanged(indexes[i+1], kept) {
			f.blocks, next = append(f.blocks, b), 0
			continue
		}
		content, err := s.content(&b, kept)
		if err != nil {
			return f, err
		}
		for r := range records(content, blockChecksum(s.name(), index)) {
			b.garbled, endsBadly = b.garbled || endsBadly, r.raw == nil
			switch {
			case endsBadly && index == 1:
				torn, next = true, max(next, 1)
			case endsBadly:
				torn = true
			case r.tombstone:
				first = max(first, r.seq+1)
			case r.seq >= next:
				if next > 0 && r.seq > next {
					b.lost = append(b.lost, events.Range{First: next, Last: r.seq - 1})
				}
				torn, next = false, r.seq+1
			}
		}
		if i == len(indexes)-1 {
			if s.Live && endsBadly && last < next {
				endsBadly, torn = false, false
			}
			if f.OpenEnded = torn && last < next; f.OpenEnded {
				last = next
			}
			if next > 0 && last >= next {
				b.lost = append(b.lost, events.Range{First: next, Last: last})
			}
		}
		b.garbled = b.garbled || endsBadly
		if len(content) > 0 || b.damaged() || s.finishedName(index) != "" { // the server removes a block with no message left
			f.blocks = append(f.blocks, b)
		}
	}
	f.keepLostFrom(first)
	f.Last = max(next, 1) - 1
	if s.Quick && f.Damaged() != nil {
		s.Quick = false
		return s.Check()
	}
	return f, nil
}

// content reads a block, and notes in b if that took its copy.
func (s Stream) content(b *block, kept copies) ([]byte, error) {
	if s.unchanged(b.index, kept) { // it is quicker to check it than to unpack its copy
		content, err := read(s.BlockPath(b.index))
		if size, _, _ := s.leading(b.index, content); err != nil || size == len(content) {
			return content, err
		}
	}
	content, restored, err := s.load(b.index, kept[b.index])
	if restored {
		b.copyName = kept[b.index]
	}
	return content, err
}

// keepLostFrom gathers the blocks' lost messages, without those that had been removed on purpose.
func (f *Findings) keepLostFrom(first uint64) {
	for i, b := range f.blocks {
		f.blocks[i].lost = nil
		for _, r := range b.lost {
			if r.First = max(r.First, first); f.LostSubject != "" && r.First <= r.Last {
				f.blocks[i].lost, f.Lost = append(f.blocks[i].lost, r), append(f.Lost, r)
			}
		}
	}
}

// read returns a file's content. One that has gone is empty.
func read(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// indexed returns the first and last sequence that the stream had when its index was written, or zeros.
func (s Stream) indexed() (first, last uint64) {
	data, _ := os.ReadFile(filepath.Join(s.Dir, messagesDir, indexFile)) // it is often absent
	const prefixBytes = 2
	if len(data) < prefixBytes+sumBytes {
		return 0, 0
	}
	body, h := data[:len(data)-sumBytes], checksum(s.name())
	if h.Write(body); !bytes.Equal(h.Sum(nil), data[len(body):]) {
		return 0, 0
	}
	var values [5]uint64 // messages, bytes, the first sequence, its time, the last sequence
	fields := bytes.NewReader(body[prefixBytes:])
	for i := range values {
		values[i], _ = binary.ReadUvarint(fields) // the checksum vouches for them
	}
	return values[2], values[4]
}

func (s Stream) metaIntact() bool {
	meta, err := os.ReadFile(filepath.Join(s.Dir, metaFile))
	sum, sumErr := os.ReadFile(filepath.Join(s.Dir, metaSumFile))
	h := checksum(s.name())
	h.Write(meta)
	return err == nil && sumErr == nil && hex.EncodeToString(h.Sum(nil)) == string(sum)
}
