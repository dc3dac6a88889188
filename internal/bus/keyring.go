package bus

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Origin names a log after its audit service's first key, which no other log has.
func (k Keyring) Origin() string {
	first := k[events.Audit].Signing
	if len(k[events.Audit].Retired) > 0 {
		first = k[events.Audit].Retired[0].Signing
	}
	return fmt.Sprintf("dragon-head/%.8x", sha256.Sum256(first))
}

func (id Identity) public() (PublicKeys, error) {
	login, err := id.Login.PublicKey()
	return PublicKeys{Login: login, Signing: ed25519.PublicKey(id.Signing[ed25519.SeedSize:]), Retired: id.retired}, err
}

// secretsRing returns the public halves of those secret keys in dir that can be read.
func secretsRing(dir string) (ring Keyring, errs error) {
	ring = Keyring{}
	for _, role := range Roles {
		id, err := loadSecret(dir, role)
		if err == nil {
			ring[role], err = id.public()
		}
		errs = errors.Join(errs, err)
	}
	return ring, errs
}

// ReadKeyring returns as many of the public keys in dir as damage has left.
func ReadKeyring(dir string) Keyring {
	public, err := readKeyFile(filepath.Join(dir, publicFile))
	ring, _ := secretsRing(dir) // the public file makes up for those that are missing
	for role, keys := range public.Roles {
		// Both public keys come from one seed, so if either fits the secret key, that is intact.
		if own, ok := ring[role]; err == nil && (!ok || own.Login != keys.Login && !own.Signing.Equal(keys.Signing) && !own.replaces(keys)) {
			ring[role] = keys
		}
	}
	return ring
}

// CheckKeys fails unless every role has its secret key in dir.
func CheckKeys(dir string) error {
	secrets, err := secretsRing(dir)
	if err != nil {
		return err
	}
	for role, keys := range ReadKeyring(dir) {
		if own, known := secrets[role]; known && own.Login != keys.Login {
			return fmt.Errorf("%s is not the key that %s names", keyPath(dir, role), publicFile)
		}
	}
	return nil
}

// MendKeys writes the public keys in dir again, if they are not those of the secret keys. CheckKeys must have passed.
func MendKeys(dir string) error {
	secrets, err := secretsRing(dir)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, publicFile)
	public, err := readKeyFile(path)
	intact := err == nil
	for role, keys := range secrets {
		intact = intact && reflect.DeepEqual(public.Roles[role], keys)
	}
	if intact {
		return nil
	}
	return keyFile{Roles: secrets}.write(path, 0o644)
}

// Guests are made-up identities for reading a copy of a log, which takes none of its secret keys.
type Guests struct {
	Logins          Keyring // for the copy's server
	Setup, Operator Identity
}

// NewGuests returns guests that check events against a keyring.
func NewGuests(ring Keyring) (Guests, error) {
	g := Guests{Logins: Keyring{}}
	for _, role := range Roles {
		id, err := derive(role, []byte(rand.Text()))
		if err == nil {
			g.Logins[role], err = id.public()
		}
		if err != nil {
			return g, err
		}
		id.Keyring = ring
		switch role {
		case Setup:
			g.Setup = id
		case Operator:
			g.Operator = id
		}
	}
	return g, nil
}
