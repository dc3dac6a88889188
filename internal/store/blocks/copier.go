package blocks

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
)

// ErrDamaged means that a file no longer has all that was written to it.
var ErrDamaged = errors.New("a file of the log is damaged")

// Copier keeps a stream's copies up to date while a server runs. It is safe for concurrent use.
type Copier struct {
	Stream

	mu    sync.Mutex
	index int    // of the block that is being written; 0 until one has been copied
	size  int64  // of its copy
	sum   []byte // the copy's last bytes; nil if the copy must be compared with the whole file
	last  uint64 // the highest sequence that has been copied
}

// Append copies what the server has written since the last call, which must reach a sequence.
func (c *Copier) Append(through uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.extend() && c.last >= through {
		return nil
	}
	indexes, kept, err := c.list()
	if err != nil {
		return err
	}
	for i, index := range indexes {
		if c.index > 0 && index >= c.index || i == len(indexes)-1 {
			if err := c.begin(index, kept[index]); err != nil {
				return err
			}
		}
	}
	if c.last < through {
		return ErrDamaged
	}
	return nil
}

// extend is Append's quick way. It fails unless the file goes on from the end of its copy.
func (c *Copier) extend() bool {
	if c.sum == nil {
		return false
	}
	file, err := os.Open(c.BlockPath(c.index))
	if err != nil {
		return false
	}
	defer file.Close()
	tail, err := io.ReadAll(io.NewSectionReader(file, c.size-int64(len(c.sum)), math.MaxInt32))
	added, continues := bytes.CutPrefix(tail, c.sum)
	return err == nil && continues && c.add(added) == nil
}

// begin makes a block the one that is being copied.
func (c *Copier) begin(index int, copyName string) error {
	content, restored, err := c.load(index, copyName)
	if err != nil {
		return err
	} else if restored {
		return ErrDamaged
	}
	c.index, c.size, c.sum = index, 0, nil
	if err := os.MkdirAll(c.Copies, 0o700); err != nil {
		return err
	}
	if err := c.add(content); err != nil {
		return err
	}
	if c.size == 0 {
		return removeIfPresent(c.growingPath(index))
	}
	return os.Truncate(c.growingPath(index), c.size) // trimming may have shortened the block
}

// add appends the records that data starts with to the copy. What follows them may be one that the server is still writing.
func (c *Copier) add(data []byte) error {
	size, last, garbledWithin := c.leading(c.index, data)
	if garbledWithin {
		return ErrDamaged
	} else if size == 0 {
		return nil
	}
	file, err := os.OpenFile(c.growingPath(c.index), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data[:size], c.size)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	c.size, c.sum, c.last = c.size+int64(size), bytes.Clone(data[size-sumBytes:size]), max(c.last, last)
	return nil
}

func (s Stream) growingPath(index int) string {
	return filepath.Join(s.Copies, fmt.Sprintf(blockName, index))
}

// Finish checks and copies the oldest finished block that is new or has changed, and reports whether there was one.
// It removes the copies of blocks that have been trimmed. Only one goroutine may call it.
func (c *Copier) Finish() (found bool, err error) {
	indexes, kept, err := c.list()
	if err != nil || len(indexes) == 0 {
		return false, err
	}
	for index, name := range kept {
		if _, listed := slices.BinarySearch(indexes, index); !listed {
			if err := removeIfPresent(filepath.Join(c.Copies, name)); err != nil {
				return false, err
			}
		}
	}
	c.mu.Lock()
	writing := c.index
	c.mu.Unlock()
	for _, index := range indexes[:len(indexes)-1] {
		if (writing == 0 || index < writing) && !c.unchanged(index, kept) {
			return true, c.finish(index, kept[index])
		}
	}
	return false, nil
}

func (c *Copier) finish(index int, oldName string) error {
	name := c.finishedName(index) // before the content, so that a change meanwhile shows
	content, restored, err := c.load(index, oldName)
	if err != nil {
		return err
	}
	if size, _, _ := c.leading(index, content); restored || size < len(content) {
		if indexes, err := c.Blocks(); err != nil || len(indexes) > 0 && index < indexes[0] {
			return err // it has just been trimmed
		}
		return ErrDamaged
	}
	if name != "" {
		var compressed []byte
		if c.LostSubject != "" {
			compressed = s2.EncodeBetter(nil, content)
		}
		if err := os.MkdirAll(c.Copies, 0o700); err != nil {
			return err
		}
		draft := filepath.Join(c.Copies, "draft")
		if err := atomicfile.Replace(draft, compressed, 0o600); err != nil {
			return err
		}
		if err := os.Rename(draft, filepath.Join(c.Copies, name)); err != nil {
			return err
		}
	}
	if oldName != "" && oldName != name {
		err = removeIfPresent(filepath.Join(c.Copies, oldName))
	}
	return errors.Join(err, removeIfPresent(c.growingPath(index)))
}

// Recheck reads the last block and, by turns, one of the others, since a failing disk changes a file and not its time.
func (c *Copier) Recheck(turn int) error {
	indexes, err := c.Blocks()
	if err != nil || len(indexes) == 0 {
		return err
	}
	c.mu.Lock()
	writing, copied := c.index, int(c.size) // the server may be in the middle of what comes later
	c.mu.Unlock()
	for _, index := range slices.Compact([]int{indexes[turn%len(indexes)], writing}) {
		content, err := read(c.BlockPath(index))
		if err != nil {
			return err
		}
		if size, _, _ := c.leading(index, content); index < writing && size < len(content) || index == writing && size < min(len(content), copied) {
			return ErrDamaged
		}
	}
	return nil
}

// Close removes the copy of the last block, once the server has stopped, unless that block needs it.
func (c *Copier) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, restored, err := c.load(c.index, fmt.Sprintf(blockName, c.index))
	if err != nil || restored {
		return err
	}
	return removeIfPresent(c.growingPath(c.index))
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
