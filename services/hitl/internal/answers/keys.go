package answers

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/items"
	"github.com/dragonhead/dragon-head/internal/textfile"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	keyFileName = "answers.key"
	keyHeader   = "dragon-head answers key 1"
	// maxRevoked is how many revocations the key file remembers. Past it the oldest is dropped.
	maxRevoked      = 20_000
	maxKeyFileBytes = 2 << 20
)

// keys sign and check answers.
type keys struct {
	public  ed25519.PublicKey
	private ed25519.PrivateKey // nil for a reviewer's command on a cluster
	revoked []byte             // approval ids, each between line breaks
}

func (k keys) isRevoked(approval string) bool {
	return bytes.Contains(k.revoked, []byte("\n"+approval+"\n"))
}

type keySource interface {
	load() (keys, error)
	// create makes the keys unless there are some.
	create(ctx context.Context) error
	// revoke makes an answer worthless, even if a copy of its item is put back.
	revoke(ctx context.Context, approval string) error
}

// busKeys are hitl's own on a cluster. No other service can read the answers there, so none has a copy to put back.
type busKeys struct{ conn *bus.Conn }

func (b busKeys) load() (k keys, _ error) {
	k.public, k.private = b.conn.SigningKeys(events.HITL)
	return k, nil
}

func (busKeys) create(context.Context) error         { return nil }
func (busKeys) revoke(context.Context, string) error { return nil }

// keyFile is the path of a state directory's key. Its lines are the header, the seed, and the approvals that were revoked.
type keyFile string

func (f keyFile) load() (keys, error) {
	text, err := textfile.Read(string(f), maxKeyFileBytes)
	if err != nil {
		return keys{}, err
	}
	header, rest, _ := bytes.Cut(text, []byte("\n"))
	line, _, whole := bytes.Cut(rest, []byte("\n"))
	seed, err := hex.DecodeString(string(line))
	if string(header) != keyHeader || !whole || err != nil || len(seed) != ed25519.SeedSize {
		return keys{}, fmt.Errorf("%s is damaged or from a later version: restore it or upgrade Dragon Head, or remove it and answer again", f)
	}
	private := ed25519.NewKeyFromSeed(seed)
	return keys{ed25519.PublicKey(private[ed25519.SeedSize:]), private, rest[len(line):]}, nil
}

func (f keyFile) save(seed, revoked []byte) error {
	return items.ReplaceFile(string(f), fmt.Appendf(nil, "%s\n%x%s", keyHeader, seed, revoked))
}

func (f keyFile) create(ctx context.Context) error {
	return items.Locked(ctx, string(f)+".lock", func() error {
		if _, err := f.load(); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		seed := make([]byte, ed25519.SeedSize)
		_, _ = rand.Read(seed) // never fails
		return f.save(seed, []byte("\n"))
	})
}

func (f keyFile) revoke(ctx context.Context, approval string) error {
	return items.Locked(ctx, string(f)+".lock", func() error {
		k, err := f.load()
		if err != nil {
			return err
		}
		revoked := fmt.Appendf(nil, "%s%s\n", k.revoked, approval)
		if bytes.Count(revoked, []byte("\n"))-1 > maxRevoked {
			revoked = revoked[1+bytes.IndexByte(revoked[1:], '\n'):]
		}
		return f.save(k.private.Seed(), revoked)
	})
}
