package plugin

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dragonhead/dragon-head/internal/atomicfile"
	"github.com/dragonhead/dragon-head/internal/dirs"
	"github.com/dragonhead/dragon-head/internal/textfile"
)

const maxKeyFileBytes = 16 << 10

// Signature is an Ed25519 signature, and the name of the key that made it.
type Signature struct {
	KeyID string `json:"key_id"`
	Hex   string `json:"signature_hex"`
}

// Trust holds the public keys that may sign plugins and packs, by id.
type Trust map[string]ed25519.PublicKey

// Verify fails unless s is a trusted key's signature of message.
func (t Trust) Verify(message []byte, s *Signature) error {
	if s == nil || s.Hex == "" {
		return errors.New("it is not signed")
	}
	key := t[s.KeyID]
	if len(key) != ed25519.PublicKeySize {
		return fmt.Errorf("it is signed with the key %.80q, which is not among the config file's plugin_trust_keys", s.KeyID)
	}
	if raw, err := hex.DecodeString(s.Hex); err != nil || !ed25519.Verify(key, message, raw) {
		return fmt.Errorf("the signature does not match: it has changed since it was signed, or another key than %.80q signed it", s.KeyID)
	}
	return nil
}

// Key is a signing key, and the id under which operators trust it.
type Key struct {
	ID      string
	Private ed25519.PrivateKey
}

// Sign signs a message.
func (k Key) Sign(message []byte) Signature {
	return Signature{k.ID, hex.EncodeToString(ed25519.Sign(k.Private, message))}
}

// Public is the key's public half.
func (k Key) Public() ed25519.PublicKey { return k.Private.Public().(ed25519.PublicKey) }

// CreateKey makes a key and saves it as PKCS #8 PEM, in a file that must not exist.
func CreateKey(path, id string) (Key, error) {
	if err := dirs.CheckPrivate(filepath.Dir(path)); err != nil {
		return Key{}, err
	}
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Key{}, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return Key{}, err
	}
	return Key{id, private}, atomicfile.Create(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// ReadKey reads a file such as CreateKey writes.
func ReadKey(path, id string) (Key, error) {
	text, err := textfile.Read(path, maxKeyFileBytes)
	if err != nil {
		return Key{}, err
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // the message below fits every failure
		if private, ok := parsed.(ed25519.PrivateKey); ok {
			return Key{id, private}, nil
		}
	}
	return Key{}, fmt.Errorf("%s: expected an Ed25519 private key as PKCS #8 PEM; `dragon-head plugin keygen` makes one", path)
}
