package blocks

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
	"github.com/dragonhead/dragon-head/internal/dirs"
)

// writtenBlocks is how many of a stream's last blocks a server may write to.
const writtenBlocks = 2

// mended returns a block's intact records, and a stand-in for each message that is lost.
func (f Findings) mended(b block) ([]byte, error) {
	content, _, err := f.load(b.index, b.copyName)
	if err != nil {
		return nil, err
	}
	var (
		out    []byte
		latest int64 // a stand-in takes the time of a neighbour, to keep the times in order
		lost   = b.lost
		h      = blockChecksum(f.name(), b.index)
	)
	standInBefore := func(seq uint64, at int64) {
		for ; len(lost) > 0 && lost[0].First < seq; lost = lost[1:] {
			for n := lost[0].First; n <= lost[0].Last; n++ {
				out = appendEmpty(out, h, f.LostSubject, n, cmp.Or(latest, at))
			}
		}
	}
	for r := range records(content, h) {
		if r.raw != nil && !r.tombstone {
			if b.dropFrom > 0 && r.seq >= b.dropFrom {
				continue
			}
			standInBefore(r.seq, r.time)
			latest = r.time
		}
		out = append(out, r.raw...)
	}
	standInBefore(maxSequence, time.Now().UnixNano())
	return out, nil
}

// Mend rewrites the damaged blocks, once it has copied them to the folder keep. It removes
// what the server can make again: the consumers, and the index and configuration if they are wrong.
func (f Findings) Mend(keep string) error {
	for _, b := range f.blocks {
		if b.damaged() {
			if err := f.mendBlock(b, keep); err != nil {
				return err
			}
		}
	}
	stale := []string{consumersDir}
	if f.Damaged() != nil {
		stale = append(stale, filepath.Join(messagesDir, indexFile))
	}
	if f.badMeta {
		stale = append(stale, metaFile, metaSumFile)
	}
	for _, name := range stale {
		if err := os.RemoveAll(filepath.Join(f.Dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func (f Findings) mendBlock(b block, keep string) error {
	path := f.BlockPath(b.index)
	original, readErr := read(path)
	keep = filepath.Join(keep, f.name())
	data, err := f.mended(b)
	if err := errors.Join(err, readErr, os.MkdirAll(keep, 0o700), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	if err := errors.Join(atomicfile.Replace(filepath.Join(keep, filepath.Base(path)), original, 0o600), dirs.Sync(keep)); err != nil {
		return err
	}
	return errors.Join(atomicfile.Put(path, 0o600, atomicfile.Bytes(data), os.Rename), dirs.Sync(filepath.Dir(path)))
}

// CutTornEnd takes an incomplete record off the stream's end. It is for a server whose own write has failed, and needs no free space.
func (s Stream) CutTornEnd() error {
	indexes, err := s.Blocks()
	if err != nil || len(indexes) == 0 {
		return err
	}
	last := indexes[len(indexes)-1]
	content, err := read(s.BlockPath(last))
	if err != nil {
		return err
	}
	whole, _, garbledWithin := s.leading(last, content)
	if garbledWithin {
		return nil // other damage, which is not to be hidden
	}
	// The index may count a message that never reached its file.
	return errors.Join(os.RemoveAll(filepath.Join(s.Dir, messagesDir, indexFile)), os.Truncate(s.BlockPath(last), int64(whole)))
}

// Mirror makes a mended likeness of the stream in the folder to, for a server to read. It links to the blocks that such a server leaves alone.
func (f Findings) Mirror(to string) error {
	if err := os.MkdirAll(filepath.Join(to, messagesDir), 0o700); err != nil {
		return err
	}
	for i, b := range f.blocks {
		path := Stream{Dir: to}.BlockPath(b.index)
		if !b.damaged() && i < len(f.blocks)-writtenBlocks && os.Symlink(f.BlockPath(b.index), path) == nil {
			continue // Windows lets few users make links
		}
		data, err := f.mended(b)
		if err == nil {
			err = os.WriteFile(path, data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	var small []string
	if f.Damaged() == nil && !f.Live {
		small = []string{filepath.Join(messagesDir, indexFile)}
	}
	if !f.badMeta {
		small = slices.Concat(small, []string{metaFile, metaSumFile})
	}
	for _, name := range small {
		data, err := os.ReadFile(filepath.Join(f.Dir, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(to, name), data, 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
