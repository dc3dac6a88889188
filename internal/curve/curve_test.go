package curve_test

import (
	"bytes"
	"testing"

	"github.com/nats-io/nkeys"
	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/curve"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestBoxesPassToAndFromNkeys(t *testing.T) {
	ours, theirs := must(curve.NewKey()), must(nkeys.CreateCurveKeys())
	peer := must(theirs.PublicKey())
	rapid.Check(t, func(t *rapid.T) {
		plain := rapid.SliceOf(rapid.Byte()).Draw(t, "plain")
		if got, err := theirs.Open(must(ours.Seal(plain, peer)), ours.Public()); err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("nkeys opened %x, %v", got, err)
		}
		if got, err := ours.Open(must(theirs.Seal(plain, ours.Public())), peer); err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("we opened %x, %v", got, err)
		}
	})
}

func TestABoxOpensOnlyWholeAndBetweenItsTwoKeys(t *testing.T) {
	sender, recipient, other := must(curve.NewKey()), must(curve.NewKey()), must(curve.NewKey())
	rapid.Check(t, func(t *rapid.T) {
		sealed := must(sender.Seal([]byte("secret"), recipient.Public()))
		if bytes.Equal(sealed, must(sender.Seal([]byte("secret"), recipient.Public()))) {
			t.Fatal("a nonce was used twice")
		}
		if _, err := other.Open(sealed, sender.Public()); err == nil {
			t.Fatal("another key opened it")
		}
		if _, err := recipient.Open(sealed, other.Public()); err == nil {
			t.Fatal("it passed for another sender's")
		}
		at := rapid.IntRange(0, len(sealed)-1).Draw(t, "at")
		if _, err := recipient.Open(sealed[:at], sender.Public()); err == nil {
			t.Fatal("it opened when cut short")
		}
		sealed[at] ^= 1
		if _, err := recipient.Open(sealed, sender.Public()); err == nil {
			t.Fatal("it opened when changed")
		}
	})
}

func FuzzOpen(f *testing.F) {
	key, peer := must(curve.NewKey()), must(curve.NewKey())
	f.Add([]byte("xkv1 and then a nonce of twenty-four bytes, and a box"), peer.Public())
	f.Add([]byte{}, must(must(nkeys.CreateUser()).PublicKey()))
	f.Fuzz(func(t *testing.T, sealed []byte, from string) {
		if plain, err := key.Open(sealed, from); err == nil {
			t.Errorf("a made-up box opened as %q", plain)
		}
	})
}
