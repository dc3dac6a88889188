package answers

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
)

const (
	formatVersion = 1
	// maxPerSlot bounds the answers for one shape, which differ in the fields that were changed. Past it the oldest is dropped.
	maxPerSlot = 32
)

// errDamaged means that an item holds something that is no answer of ours.
var errDamaged = errors.New("is damaged or was not signed with this key, and is ignored")

// item is what is stored for one slot. Each answer is signed by itself, so that removing one needs no private key.
type item struct {
	Version int     `json:"version"`
	Answers []entry `json:"answers"` // oldest first
}

type entry struct {
	Text      json.RawMessage `json:"answer"`
	Signature []byte          `json:"signature"`

	answer Answer
}

func signedBytes(text []byte) []byte { return append([]byte("dragonhead.answer.v1\n"), text...) }

func (k keys) sign(a Answer) (entry, error) {
	text, err := json.Marshal(a)
	if err != nil {
		return entry{}, err
	}
	return entry{text, ed25519.Sign(k.private, signedBytes(text)), a}, nil
}

// decode returns the answers in a slot's item that want accepts, that are authentic and that were not revoked.
// With errDamaged it still returns the good ones.
func (k keys) decode(slot string, data []byte, want func(Answer) bool) (good []entry, err error) {
	if data == nil {
		return nil, nil
	}
	damaged := fmt.Errorf("standing answer %s %w", slot, errDamaged)
	var it item
	if err := json.Unmarshal(data, &it); it.Version > formatVersion {
		return nil, fmt.Errorf("standing answer %s has format %d and this program reads %d: upgrade Dragon Head", slot, it.Version, formatVersion)
	} else if err != nil || it.Version != formatVersion || len(it.Answers) > maxPerSlot {
		return nil, damaged
	}
	for _, e := range it.Answers {
		switch {
		case json.Unmarshal(e.Text, &e.answer) != nil || e.answer.slot() != slot:
			err = damaged
		case !want(e.answer):
		case len(k.public) != ed25519.PublicKeySize || !ed25519.Verify(k.public, signedBytes(e.Text), e.Signature):
			err = damaged
		case !k.isRevoked(e.answer.Approval):
			good = append(good, e)
		}
	}
	return good, err
}

func encode(entries []entry) ([]byte, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	return json.Marshal(item{formatVersion, entries[max(0, len(entries)-maxPerSlot):]})
}
