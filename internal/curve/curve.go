// Package curve encrypts what must travel through the log but never be stored in the clear.
//
// Keys and boxes have the format of nkeys. Unlike nkeys, a key agrees on a
// secret with each peer once, and not again for every box.
package curve

import (
	"bytes"
	"crypto/rand"
	"errors"
	"sync"

	"github.com/nats-io/nkeys"
	"golang.org/x/crypto/nacl/box"
)

const (
	keySize, nonceSize = 32, 24
	// maxPeers is how many secrets are kept. Past it, they are worked out afresh.
	maxPeers = 1024
)

// Key lives only in memory. It is safe for concurrent use.
type Key struct {
	public  string
	private *[keySize]byte

	mu     sync.Mutex
	shared map[string]*[keySize]byte // by the peer's public key
}

// NewKey returns a random key.
func NewKey() (*Key, error) {
	public, private, err := box.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	text, err := nkeys.Encode(nkeys.PrefixByteCurve, public[:])
	return &Key{public: string(text), private: private, shared: map[string]*[keySize]byte{}}, err
}

// Public is what a peer needs to seal for this key, and to open what it has sealed.
func (k *Key) Public() string { return k.public }

// Seal encrypts for a peer.
func (k *Key) Seal(plain []byte, peer string) ([]byte, error) {
	secret, err := k.sharedWith(peer)
	if err != nil {
		return nil, err
	}
	var nonce [nonceSize]byte
	_, _ = rand.Read(nonce[:]) // never fails
	return box.SealAfterPrecomputation(append([]byte(nkeys.XKeyVersionV1), nonce[:]...), plain, &nonce, secret), nil
}

// Open decrypts what a peer has sealed for this key.
func (k *Key) Open(sealed []byte, peer string) ([]byte, error) {
	secret, err := k.sharedWith(peer)
	if err != nil {
		return nil, err
	}
	if rest, ok := bytes.CutPrefix(sealed, []byte(nkeys.XKeyVersionV1)); ok && len(rest) > nonceSize {
		if plain, ok := box.OpenAfterPrecomputation(nil, rest[nonceSize:], (*[nonceSize]byte)(rest), secret); ok {
			return plain, nil
		}
	}
	return nil, errors.New("it is damaged, or was sealed for another key")
}

func (k *Key) sharedWith(peer string) (*[keySize]byte, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if secret := k.shared[peer]; secret != nil {
		return secret, nil
	}
	public, err := nkeys.Decode(nkeys.PrefixByteCurve, []byte(peer))
	if err != nil || len(public) != keySize {
		return nil, errors.New("the peer's key is not a curve key")
	}
	if len(k.shared) >= maxPeers {
		clear(k.shared)
	}
	secret := new([keySize]byte)
	box.Precompute(secret, (*[keySize]byte)(public), k.private)
	k.shared[peer] = secret
	return secret, nil
}
