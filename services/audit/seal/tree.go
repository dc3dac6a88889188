// Package seal is the mathematics of the log's integrity: its Merkle tree, the
// signed checkpoints of that tree, and the checking of an export against them.
package seal

import (
	"errors"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Tree is an RFC 6962 tree that keeps only what it needs to grow: a hash for each bit of its size.
type Tree struct {
	Size     uint64
	frontier []tlog.Hash
}

// Resume returns the tree that has a size and a frontier.
func Resume(size uint64, frontier [][]byte) (Tree, error) {
	t := Tree{Size: size}
	for _, hash := range frontier {
		if len(hash) == tlog.HashSize {
			t.frontier = append(t.frontier, tlog.Hash(hash))
		}
	}
	if len(t.frontier) != bits.OnesCount64(size) || len(t.frontier) != len(frontier) {
		return t, errors.New("the frontier does not fit the tree's size")
	}
	return t, nil
}

// Leaf hashes one line of the export.
func Leaf(line []byte) tlog.Hash { return tlog.RecordHash(line) }

// Add appends a leaf.
func (t *Tree) Add(hash tlog.Hash) {
	for n := t.Size; n&1 == 1; n >>= 1 {
		last := len(t.frontier) - 1
		hash, t.frontier = tlog.NodeHash(t.frontier[last], hash), t.frontier[:last]
	}
	t.frontier = append(t.frontier, hash)
	t.Size++
}

// Root is the tree's hash, or zero if the tree is empty.
func (t *Tree) Root() (root tlog.Hash) {
	for i, hash := range slices.Backward(t.frontier) {
		if i < len(t.frontier)-1 {
			hash = tlog.NodeHash(hash, root)
		}
		root = hash
	}
	return root
}

// Frontier returns a copy of the tree's state, for Resume.
func (t *Tree) Frontier() [][]byte {
	frontier := make([][]byte, len(t.frontier))
	for i, hash := range t.frontier {
		frontier[i] = hash[:]
	}
	return frontier
}
