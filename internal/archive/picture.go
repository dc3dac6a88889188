package archive

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dragonhead/dragon-head/internal/blob"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Picture is blob.Get for the whole log. Only a picture's digest is sealed, so one that has changed counts as missing.
func Picture(ctx context.Context, conn *bus.Conn, digest string) ([]byte, error) {
	png, err := blob.Get(ctx, conn, digest)
	if err == nil || !events.ValidID(digest) || Dir(conn) == "" {
		return png, err
	}
	png, _ = os.ReadFile(filepath.Join(Dir(conn), digest+".png")) // a missing file fails the comparison
	if fmt.Sprintf("%x", sha256.Sum256(png)) != digest {
		return nil, err
	}
	return png, nil
}
