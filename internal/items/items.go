// Package items stores small named values where all the servers of one state directory, or of one cluster, see them at once.
// It neither encrypts nor authenticates them.
package items

import (
	"context"
	"regexp"
)

// Store keeps items by kind and name. An item that is not there is nil.
type Store interface {
	Names(ctx context.Context, kind string) ([]string, error)
	Read(ctx context.Context, kind, name string) ([]byte, error)
	// Change replaces an item, wholly or not at all, with no other write between its read and its own. It may call change again.
	Change(ctx context.Context, kind, name string, change func(old []byte) ([]byte, error)) error
}

// Name is what an item can be called.
var Name = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`)
