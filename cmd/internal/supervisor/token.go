package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dragonhead/dragon-head/internal/items"
	"github.com/dragonhead/dragon-head/internal/textfile"
)

const (
	tokenFile     = "http.token"
	minTokenBytes = 24
	maxTokenBytes = 1024
)

// OwnerToken returns the bearer token that `serve` asks for when the settings give it none. The first call makes it.
func OwnerToken(ctx context.Context, home string) (token string, err error) {
	path := filepath.Join(home, tokenFile)
	err = items.Locked(ctx, path+".lock", func() error {
		if token, err = readToken(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		token = rand.Text() + rand.Text()
		return items.ReplaceFile(path, []byte(token+"\n"))
	})
	if err != nil {
		return "", fmt.Errorf("the token for MCP over HTTP: %w; MCP_HTTP_AUTH_TOKEN sets one of your own", err)
	}
	return token, nil
}

func readToken(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 { // on Windows, the folder's access list is checked
		return "", fmt.Errorf("%s is open to other users: remove it, and a new one is made", path)
	}
	text, err := textfile.Read(path, maxTokenBytes)
	words := strings.Fields(string(text))
	if err != nil || len(words) != 1 || len(words[0]) < minTokenBytes {
		return "", errors.Join(err, fmt.Errorf("%s does not hold one token: remove it, and a new one is made", path))
	}
	return words[0], nil
}
