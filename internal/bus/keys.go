package bus

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
	"github.com/dragonhead/dragon-head/internal/dirs"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Role is an identity on the bus: one of the five services, or one of the two below.
type Role = events.Service

// The roles that are not services.
const (
	Operator Role = "operator" // reads the log and gives commands to hitl
	Setup    Role = "setup"    // creates the streams, and is used for nothing else
)

// Roles lists every role.
var Roles = []Role{events.Edge, events.Browser, events.Policy, events.HITL, events.Audit, Operator, Setup}

const (
	keysVersion = 1
	// retiredVersion marks a file with retired keys, whose events an older program would take for forgeries.
	retiredVersion = 2
	publicFile     = "public.json"
)

// keyFile is a role's <role>.key, which has Seed and Retired, or public.json, which has Roles.
type keyFile struct {
	Version int          `json:"version"`
	Seed    []byte       `json:"seed,omitempty"`
	Retired []RetiredKey `json:"retired,omitempty"`
	Roles   Keyring      `json:"roles,omitempty"`
}

// PublicKeys are the public halves of one role's keys.
type PublicKeys struct {
	Login   string            `json:"login"` // a NATS user nkey
	Signing ed25519.PublicKey `json:"signing"`
	Retired []RetiredKey      `json:"retired,omitempty"` // oldest first
}

// RetiredKey is a signing key that has been replaced. It counts for what it signed up to a time.
type RetiredKey struct {
	Signing ed25519.PublicKey `json:"signing"`
	Until   time.Time         `json:"until"`
}

// signed reports whether verify accepts one of the keys that count at a time.
func (p PublicKeys) signed(at time.Time, verify func(ed25519.PublicKey) bool) bool {
	return verify(p.Signing) || slices.ContainsFunc(p.Retired, func(k RetiredKey) bool { return !at.After(k.Until) && verify(k.Signing) })
}

// Keyring holds every role's public keys.
type Keyring map[Role]PublicKeys

// Authentic reports whether e was signed by the only service that may publish it.
func (k Keyring) Authentic(e events.Event) bool {
	return k[e.Kind.Publisher()].signed(e.Time, e.Verify)
}

// Identity is what one role needs to join the bus.
type Identity struct {
	Role    Role
	Login   nkeys.KeyPair
	Signing ed25519.PrivateKey
	Keyring Keyring

	retired []RetiredKey // a copy of those in the keyring, from which that can be rebuilt
}

// CreateKeys fills dir with a <role>.key for each role and public.json, unless it has them already.
// A service needs only its own key and public.json.
func CreateKeys(dir string) (Keyring, error) {
	publicPath := filepath.Join(dir, publicFile)
	if public, err := readKeyFile(publicPath); err == nil {
		return publishReplaced(dir, public.Roles)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := dirs.CheckPrivate(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	ring := Keyring{}
	for _, role := range Roles {
		id, err := loadSecret(dir, role)
		if errors.Is(err, fs.ErrNotExist) {
			seed := make([]byte, ed25519.SeedSize)
			_, _ = rand.Read(seed) // never fails
			if err = (keyFile{Seed: seed}).write(keyPath(dir, role), 0o600); err == nil {
				id, err = derive(role, seed)
			}
		}
		if err != nil {
			return nil, err
		}
		if ring[role], err = id.public(); err != nil {
			return nil, err
		}
	}
	// Written last: a directory that has it is complete.
	return ring, keyFile{Roles: ring}.write(publicPath, 0o644)
}

// LoadIdentity reads role's secret key and the public keys from dir.
func LoadIdentity(dir string, role Role) (Identity, error) {
	id, err := loadSecret(dir, role)
	public, publicErr := readKeyFile(filepath.Join(dir, publicFile))
	if err := cmp.Or(err, publicErr); err != nil {
		return id, fmt.Errorf("keys of %s: %w; `dragon-head setup keys DIR` makes them, and DRAGON_HEAD_KEYS names DIR", role, err)
	}
	id.Keyring = public.Roles
	return id, nil
}

func keyPath(dir string, role Role) string { return filepath.Join(dir, string(role)+".key") }

func loadSecret(dir string, role Role) (Identity, error) {
	file, err := readKeyFile(keyPath(dir, role))
	if err != nil {
		return Identity{}, err
	}
	if len(file.Seed) != ed25519.SeedSize {
		return Identity{}, fmt.Errorf("%s: the seed is not %d bytes", keyPath(dir, role), ed25519.SeedSize)
	}
	id, err := derive(role, file.Seed)
	id.retired = file.Retired
	return id, err
}

// derive makes two keys from one seed. They must differ, because logging in signs whatever the server asks for.
func derive(role Role, seed []byte) (Identity, error) {
	raw, err := hkdf.Key(sha256.New, seed, nil, "dragonhead keys v1", 2*ed25519.SeedSize)
	if err != nil {
		return Identity{}, err
	}
	login, err := nkeys.FromRawSeed(nkeys.PrefixByteUser, raw[:ed25519.SeedSize])
	return Identity{Role: role, Login: login, Signing: ed25519.NewKeyFromSeed(raw[ed25519.SeedSize:])}, err
}

// Secret is 32 bytes that every holder of the role's key, and nobody else, gets for a purpose.
func (c *Conn) Secret(purpose string) []byte {
	secret, _ := hkdf.Key(sha256.New, c.id.Signing.Seed(), nil, "dragonhead secret v1 "+purpose, sha256.Size) // fails only for a far longer one
	return secret
}

func readKeyFile(path string) (file keyFile, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return file, err
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return file, fmt.Errorf("%s: %w", path, err)
	}
	if file.Version < keysVersion || file.Version > retiredVersion {
		return file, fmt.Errorf("%s has format version %d, and this program reads up to %d: upgrade Dragon Head", path, file.Version, retiredVersion)
	}
	return file, nil
}

// write puts a whole file in place or none, even if the power fails.
func (f keyFile) write(path string, mode fs.FileMode) error {
	f.Version = keysVersion
	if f.Retired != nil || slices.ContainsFunc(Roles, func(role Role) bool { return f.Roles[role].Retired != nil }) {
		f.Version = retiredVersion
	}
	data, err := json.MarshalIndent(f, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Replace(path, append(data, '\n'), mode)
}
