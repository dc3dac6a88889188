package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"github.com/dragonhead/dragon-head/internal/items"
	"github.com/dragonhead/dragon-head/internal/textfile"
)

const maxKeyFileBytes = 16 << 10

// KeyFileName is the key's name in the state directory, or among the services' keys.
const KeyFileName = "vault.key"

// ErrNoKey means that the key file does not exist.
var ErrNoKey = errors.New("the vault's key is missing")

// A keyring's first key encrypts. It has more only during a rotation.
type keyring []*age.X25519Identity

func (k keyring) identities() []age.Identity {
	ids := make([]age.Identity, len(k))
	for i, key := range k {
		ids[i] = key
	}
	return ids
}

// keySource is VAULT_KEY, or else a file.
type keySource struct{ text, file string }

func (s keySource) load() (keyring, error) {
	if s.text != "" {
		return parseKeys("VAULT_KEY", s.text)
	}
	text, err := textfile.Read(s.file, maxKeyFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: put it in %s, or in VAULT_KEY", ErrNoKey, s.file)
	} else if err != nil {
		return nil, err
	}
	return parseKeys(s.file, string(text))
}

// parseKeys reads age's identity file, and also keys separated by commas, which suits a variable.
func parseKeys(source, text string) (keyring, error) {
	var keys keyring
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
			key, err := age.ParseX25519Identity(strings.ToUpper(word))
			if err != nil {
				return nil, fmt.Errorf("%s: key %d is not a whole AGE-SECRET-KEY-1… key, such as `dragon-head vault keygen` prints", source, len(keys)+1)
			}
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return nil, fmt.Errorf("%s holds no key", source)
	}
	return keys, nil
}

func (s keySource) save(keys keyring) error {
	text := "# The key of a Dragon Head vault. Without it, the vault cannot be read.\n"
	for _, key := range keys {
		text += key.String() + "\n"
	}
	path := s.file
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return items.ReplaceFile(path, []byte(text))
}

// create makes the key file unless there is a key.
func (s keySource) create(ctx context.Context) error {
	if _, err := s.load(); !errors.Is(err, ErrNoKey) {
		return err
	}
	return items.Locked(ctx, s.file+".lock", func() error {
		if _, err := s.load(); !errors.Is(err, ErrNoKey) {
			return err
		}
		key, err := age.GenerateX25519Identity()
		if err != nil {
			return err
		}
		return s.save(keyring{key})
	})
}

// CreateKeyFile makes a key file unless there is one.
func CreateKeyFile(ctx context.Context, path string) error { return keySource{file: path}.create(ctx) }

// NewKey returns a key that has never been used.
func NewKey() (string, error) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return "", err
	}
	return key.String(), nil
}

// KeyFile is where the key is kept, or "" if it comes from VAULT_KEY.
func (v *Vault) KeyFile() string {
	if v.keys.text != "" {
		return ""
	}
	return v.keys.file
}

// Rotate encrypts every item to a new key, and returns how many there are. The key file holds
// both keys until the last item is done, so a rotation that is cut short loses nothing, and the
// next one finishes it. VAULT_KEY cannot be written, so it must already be the new key and the old.
func (v *Vault) Rotate(ctx context.Context) (count int, err error) {
	keys, err := v.keys.load()
	switch {
	case err != nil:
		return 0, err
	case v.keys.text != "" && len(keys) == 1:
		return 0, errors.New("VAULT_KEY holds one key. Make another with `dragon-head vault keygen`, set VAULT_KEY=NEW,OLD here and for every browser service, and run this again")
	case v.keys.text != "":
		return v.reencrypt(ctx)
	}
	err = items.Locked(ctx, v.keys.file+".lock", func() error {
		if keys, err = v.keys.load(); err != nil {
			return err
		}
		if len(keys) == 1 {
			key, err := age.GenerateX25519Identity()
			if err != nil {
				return err
			}
			keys = keyring{key, keys[0]}
			if err := v.keys.save(keys); err != nil {
				return err
			}
		}
		if count, err = v.reencrypt(ctx); err != nil {
			return fmt.Errorf("%w; the key file keeps both keys until this command has been run to its end", err)
		}
		return v.keys.save(keys[:1])
	})
	return count, err
}

func (v *Vault) reencrypt(ctx context.Context) (int, error) {
	slots, err := v.slots(ctx)
	if err != nil {
		return 0, err
	}
	for _, s := range slots {
		err := update(ctx, v, s, func(old *json.RawMessage) (json.RawMessage, error) {
			if old == nil {
				return nil, ErrNotFound
			}
			return *old, nil
		})
		if err != nil && !errors.Is(err, ErrNotFound) {
			return 0, err
		}
	}
	return len(slots), nil
}
