// Package vault keeps secrets and saved logins, each as one age file in an [items.Store].
//
// The key is read afresh for every operation, so a running worker follows a
// rotation. No error repeats a key or what an item holds.
package vault

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/items"
	"github.com/dragonhead/dragon-head/internal/plainjson"
)

const (
	firstFormat     = 1
	indexedDBFormat = 2 // adds IndexedDB to a profile
	lastFormat      = indexedDBFormat

	maxItems     = 200     // of each kind
	maxItemBytes = 7 << 20 // before encryption; it must fit in a message of the bus
	maxCallers   = 64

	// Anyone among an item's callers admits them all.
	Anyone = "*"
)

// Kind is a kind of item.
type Kind string

// The kinds of item.
const (
	Secrets  Kind = "secret"
	Profiles Kind = "profile"
)

// ErrNotFound means that there is no such item, or none that the caller may use.
var ErrNotFound = errors.New("not in the vault")

// Vault is a backend and the key to it.
type Vault struct {
	backend items.Store
	keys    keySource
}

// Open returns the vault that the settings describe: on conn if they name a NATS server, and otherwise in the state directory. It touches nothing.
func Open(cfg *config.Config, conn *bus.Conn) *Vault {
	v, keyDir := &Vault{backend: items.Folder{Dir: filepath.Join(cfg.Home, "vault"), Extension: ".age"}}, cfg.Home
	if cfg.NATSURL != "" {
		v.backend, keyDir = items.Stream{Conn: conn, Name: bus.VaultStream, Prefix: bus.VaultPrefix, Title: "the vault"}, cfg.KeysDir
	}
	v.keys = keySource{cfg.Vault.Key, cfg.Vault.KeyFile}
	if v.keys.file == "" {
		v.keys.file = filepath.Join(keyDir, KeyFileName)
	}
	return v
}

// Header is what every item has.
type Header struct {
	Name    string    `json:"name"`
	Callers []string  `json:"callers"`
	Updated time.Time `json:"updated"`
}

func (h Header) admits(caller string) bool {
	return slices.Contains(h.Callers, Anyone) || slices.Contains(h.Callers, caller)
}

func (h Header) check() error {
	if len(h.Callers) == 0 || len(h.Callers) > maxCallers || slices.Contains(h.Callers, "") {
		return fmt.Errorf("expected 1 to %d callers, each with a name", maxCallers)
	}
	return CheckName(h.Name)
}

// CheckName says why a secret or a profile cannot have a name. Letter case makes no difference between names.
func CheckName(name string) error {
	if !items.Name.MatchString(name) {
		return errors.New("a name is 1 to 64 letters, digits, _ and -, and does not start with -")
	}
	return nil
}

// slot is the place of one item.
type slot struct {
	kind Kind
	name string
}

func slotOf(kind Kind, name string) slot { return slot{kind, strings.ToLower(name)} }

func (s slot) String() string { return string(s.kind) + " " + s.name }

func (s slot) missing() error { return fmt.Errorf("%s is %w", s, ErrNotFound) }

// envelope is an item once decrypted. It names its slot, so that one file cannot stand in for another.
type envelope[T any] struct {
	Version int    `json:"version"`
	Slot    string `json:"slot"`
	Item    T      `json:"item"`
}

func (s slot) encrypt(key *age.X25519Identity, body []byte) ([]byte, error) {
	if len(body) > maxItemBytes {
		return nil, fmt.Errorf("%s would be over the limit of %d bytes", s, maxItemBytes)
	}
	var encrypted bytes.Buffer
	w, err := age.Encrypt(&encrypted, key.Recipient())
	if err != nil {
		return nil, err
	}
	_, err = w.Write(body)
	err = errors.Join(err, w.Close())
	return encrypted.Bytes(), err
}

func (s slot) decode(keys keyring, encrypted []byte, item any) (format int, err error) {
	r, err := age.Decrypt(bytes.NewReader(encrypted), keys.identities()...)
	if _, wrongKey := errors.AsType[*age.NoIdentityMatchError](err); wrongKey {
		return 0, fmt.Errorf("%s was encrypted with another key; check VAULT_KEY and vault.key_file", s)
	}
	var body []byte
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(r, maxItemBytes))
	}
	var e envelope[json.RawMessage]
	if err == nil {
		err = json.Unmarshal(body, &e)
	}
	if err == nil && (e.Version < firstFormat || e.Version > lastFormat) {
		return 0, fmt.Errorf("%s has format %d and this program reads up to %d: upgrade Dragon Head", s, e.Version, lastFormat)
	}
	if err != nil || e.Slot != s.String() || json.Unmarshal(e.Item, item) != nil {
		return 0, fmt.Errorf("%s is damaged; restore it from a backup, or remove it", s)
	}
	return e.Version, nil
}

func (v *Vault) read(ctx context.Context, s slot, item any) error {
	if CheckName(s.name) != nil {
		return s.missing()
	}
	encrypted, err := v.backend.Read(ctx, string(s.kind), s.name)
	if err != nil {
		return err
	} else if encrypted == nil {
		return s.missing()
	}
	keys, err := v.keys.load()
	if err != nil {
		return err
	}
	_, err = s.decode(keys, encrypted, item)
	return err
}

// get returns an item that caller may use. It says the same of any other as of one that does not exist.
func get[T interface{ admits(caller string) bool }](ctx context.Context, v *Vault, s slot, caller string) (T, error) {
	var item, none T
	if err := v.read(ctx, s, &item); err != nil {
		return none, err
	} else if !item.admits(caller) {
		return none, s.missing()
	}
	return item, nil
}

// update stores what edit makes of an item, which is nil if there is none. An item that cannot be read is never replaced.
func update[T any](ctx context.Context, v *Vault, s slot, edit func(old *T) (T, error)) error {
	return v.backend.Change(ctx, string(s.kind), s.name, func(encrypted []byte) ([]byte, error) {
		// Loaded here, or a rotation could drop the key between the load and the write.
		keys, err := v.keys.load()
		if err != nil {
			return nil, err
		}
		var old *T
		format := firstFormat
		if encrypted != nil {
			old = new(T)
			if format, err = s.decode(keys, encrypted, old); err != nil {
				return nil, err
			}
		}
		item, err := edit(old)
		if err != nil {
			return nil, err
		}
		if p, ok := any(item).(Profile); ok {
			format = p.format()
		}
		body, err := plainjson.Marshal(envelope[T]{format, s.String(), item})
		if err != nil {
			return nil, err
		}
		return s.encrypt(keys[0], body)
	})
}

// list reads every item of a kind. One that cannot be read does not hide the others.
func list[T any](ctx context.Context, v *Vault, kind Kind) ([]T, error) {
	names, err := v.backend.Names(ctx, string(kind))
	var all []T
	errs := []error{err}
	for _, name := range slices.Sorted(slices.Values(names)) {
		var item T
		switch err := v.read(ctx, slot{kind, name}, &item); {
		case err == nil:
			all = append(all, item)
		case errors.Is(err, ErrNoKey), ctx.Err() != nil:
			return nil, err
		case !errors.Is(err, ErrNotFound):
			errs = append(errs, err)
		}
	}
	return all, errors.Join(errs...)
}

func (v *Vault) slots(ctx context.Context) ([]slot, error) {
	var slots []slot
	for _, kind := range []Kind{Secrets, Profiles} {
		names, err := v.backend.Names(ctx, string(kind))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			slots = append(slots, slot{kind, name})
		}
	}
	return slots, nil
}

// makeRoom prepares for a new item. An empty vault gets its key now; any other must open with the key, so that it never needs two.
func (v *Vault) makeRoom(ctx context.Context, s slot) error {
	slots, err := v.slots(ctx)
	if err != nil {
		return err
	} else if len(slots) == 0 {
		return v.keys.create(ctx)
	}
	if others := slices.DeleteFunc(slices.Clone(slots), func(o slot) bool { return o.kind != s.kind || o == s }); len(others) >= maxItems {
		return fmt.Errorf("the vault has its limit of %d %ss; remove one first", maxItems, s.kind)
	}
	for _, other := range slots {
		if err = v.read(ctx, other, new(json.RawMessage)); err == nil {
			break
		}
	}
	return err
}

// Remove deletes an item. It needs no key.
func (v *Vault) Remove(ctx context.Context, kind Kind, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	s := slotOf(kind, name)
	return v.backend.Change(ctx, string(kind), s.name, func(old []byte) ([]byte, error) {
		if old == nil {
			return nil, s.missing()
		}
		return nil, nil
	})
}
