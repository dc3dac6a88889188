package seal

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/mod/sumdb/note"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
)

const keysVersion = 1

// Keys is the file of sealing keys, oldest first.
type Keys struct {
	Version int    `json:"version"`
	Pairs   []Pair `json:"keys"`
}

// Pair is an Ed25519 key in the note format.
type Pair struct {
	Public  string `json:"public"`
	Private string `json:"private"`
}

// Public lists the public keys.
func (k Keys) Public() []string {
	keys := make([]string, len(k.Pairs))
	for i, pair := range k.Pairs {
		keys[i] = pair.Public
	}
	return keys
}

// LoadKeys reads a file of keys.
func LoadKeys(path string) (k Keys, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return k, err
	}
	if json.Unmarshal(data, &k) != nil || k.Version != keysVersion || len(k.Pairs) == 0 {
		return k, fmt.Errorf("%s is not a file of sealing keys in format %d", path, keysVersion)
	}
	return k, nil
}

// EnsureKeys reads a file of keys, and first makes it if there is none. Of two processes that race, one's key is kept.
func EnsureKeys(path string) (Keys, error) {
	if k, err := LoadKeys(path); !errors.Is(err, fs.ErrNotExist) {
		return k, err
	}
	if err := addKey(path, Keys{Version: keysVersion}, os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
		return Keys{}, fmt.Errorf("make the sealing key: %w", err)
	}
	return LoadKeys(path)
}

// Rotate adds a key, which signs from the next checkpoint on.
func Rotate(path string) error {
	k, err := LoadKeys(path)
	if err != nil {
		return err
	}
	return addKey(path, k, os.Rename)
}

func addKey(path string, k Keys, place func(from, to string) error) error {
	private, public, err := note.GenerateKey(rand.Reader, "dragon-head")
	if err != nil {
		return err
	}
	k.Pairs = append(k.Pairs, Pair{public, private})
	return atomicfile.Put(path, 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(k) }, place)
}
