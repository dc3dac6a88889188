package bus

import (
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// maxRetired bounds a role's retired keys, each of which may be tried on a signature.
const maxRetired = 100

// ReplaceKey gives a role in dir a new key. The old one no longer logs in, and counts only for what it signed up to a time.
// It need not be there any more.
func ReplaceKey(dir string, role Role, until time.Time) (Keyring, error) {
	public, err := readKeyFile(filepath.Join(dir, publicFile))
	if err != nil {
		return nil, fmt.Errorf("%w; name the folder that has the keys", err)
	}
	ring, err := publishReplaced(dir, public.Roles)
	if err != nil {
		return nil, err
	}
	old, known := ring[role]
	if !known {
		return nil, fmt.Errorf("%q is not a role: expected one of %v", role, Roles)
	} else if len(old.Retired) >= maxRetired {
		return nil, fmt.Errorf("the key of %s has been replaced %d times, which is the limit: export the log, and start a new one", role, maxRetired)
	}
	file := keyFile{Seed: make([]byte, ed25519.SeedSize), Retired: append(old.Retired, RetiredKey{old.Signing, until.UTC()})}
	_, _ = rand.Read(file.Seed) // never fails
	if err := file.write(keyPath(dir, role), 0o600); err != nil {
		return nil, err
	}
	return publishReplaced(dir, ring)
}

// publishReplaced writes to public.json the secret keys in dir that have replaced those of a ring. So it also finishes a replacement that was cut short.
func publishReplaced(dir string, ring Keyring) (Keyring, error) {
	secrets, _ := secretsRing(dir) // a folder need not have them all
	changed := false
	for role, own := range secrets {
		if own.replaces(ring[role]) {
			ring[role], changed = own, true
		}
	}
	if !changed {
		return ring, nil
	}
	return ring, keyFile{Roles: ring}.write(filepath.Join(dir, publicFile), 0o644)
}

func (p PublicKeys) replaces(old PublicKeys) bool {
	return slices.ContainsFunc(p.Retired, func(k RetiredKey) bool { return k.Signing.Equal(old.Signing) })
}
