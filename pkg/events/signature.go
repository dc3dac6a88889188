package events

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"sync/atomic"
)

// Sign signs everything in e but Seq.
func (e *Event) Sign(key ed25519.PrivateKey) {
	digest := e.digest()
	e.Signature = ed25519.Sign(key, digest[:])
	proof{[ed25519.PublicKeySize]byte(key[ed25519.SeedSize:]), digest, [ed25519.SignatureSize]byte(e.Signature)}.remember()
}

// Verify reports whether e was signed with the private half of key.
func (e Event) Verify(key ed25519.PublicKey) bool {
	if len(key) != ed25519.PublicKeySize || len(e.Signature) != ed25519.SignatureSize {
		return false
	}
	p := proof{[ed25519.PublicKeySize]byte(key), e.digest(), [ed25519.SignatureSize]byte(e.Signature)}
	if p.remembered() {
		return true
	}
	valid := ed25519.Verify(key, p.digest[:], e.Signature)
	if valid {
		p.remember()
	}
	return valid
}

// digest hashes each signed member behind its length, so that no two events share an input.
func (e Event) digest() (sum [sha256.Size]byte) {
	head := make([]byte, 0, 512)
	for _, s := range []string{"dragonhead.event.v1", e.Subject(), e.ID, formatTime(e.Time), e.Caller, e.Call, e.Effect, e.Cause, e.TraceParent} {
		head = append(binary.AppendUvarint(head, uint64(len(s))), s...)
	}
	h := sha256.New()
	h.Write(head)
	h.Write(e.Data)
	h.Sum(sum[:0])
	return sum
}

// proof is every input of one signature check.
type proof struct {
	key       [ed25519.PublicKeySize]byte
	digest    [sha256.Size]byte
	signature [ed25519.SignatureSize]byte
}

// proven holds recent proofs that are valid, by their digest's first byte. Services that
// share a process each check the same event, and the curve arithmetic need not be repeated.
var proven [256]atomic.Pointer[proof]

func (p proof) remember() { proven[p.digest[0]].Store(&p) }

func (p proof) remembered() bool {
	known := proven[p.digest[0]].Load()
	return known != nil && *known == p
}
