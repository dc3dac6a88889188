package events

import (
	"bytes"
	"crypto/ed25519"
	"testing"

	"pgregory.net/rapid"
)

func TestARememberedProofNeverChangesAnAnswer(t *testing.T) {
	keys := []ed25519.PrivateKey{ed25519.NewKeyFromSeed(make([]byte, 32)), ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))}
	rapid.Check(t, func(t *rapid.T) {
		e, err := New(Scope{Session: "s"}, PageChanged{URL: "https://example.com/"})
		if err != nil {
			t.Fatal(err)
		}
		e.Sign(rapid.SampledFrom(keys).Draw(t, "signer"))
		switch rapid.SampledFrom([]string{"nothing", "forget", "signature", "length", "data"}).Draw(t, "change") {
		case "forget":
			proven[e.digest()[0]].Store(nil)
		case "signature":
			e.Signature[rapid.IntRange(0, 63).Draw(t, "byte")] ^= 1
		case "length":
			e.Signature = append(e.Signature, 0)
		case "data":
			e.Data[rapid.IntRange(0, len(e.Data)-1).Draw(t, "byte")] ^= 1
		}
		key, digest := rapid.SampledFrom(keys).Draw(t, "checker").Public().(ed25519.PublicKey), e.digest()
		for range 2 {
			if got, want := e.Verify(key), ed25519.Verify(key, digest[:], e.Signature); got != want {
				t.Fatalf("Verify said %v, and Ed25519 %v", got, want)
			}
		}
	})
}
