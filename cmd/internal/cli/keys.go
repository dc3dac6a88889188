package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dragonhead/dragon-head/cmd/internal/supervisor"
	"github.com/dragonhead/dragon-head/internal/atomicfile"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/dirs"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/audit/seal"
)

// makeKeys fills dir with every secret that a deployment starts from. It keeps those that are there, and rewrites the public files.
func makeKeys(ctx context.Context, dir string) error {
	if err := dirs.CheckPrivate(dir); err != nil {
		return err
	}
	ring, err := bus.CreateKeys(dir)
	if err != nil {
		return err
	}
	sealKeys, err := seal.EnsureKeys(filepath.Join(dir, config.SealKeyName))
	if err != nil {
		return err
	}
	return errors.Join(
		vault.CreateKeyFile(ctx, filepath.Join(dir, vault.KeyFileName)),
		keepSecret(filepath.Join(dir, "agents.tokens"), "agent:"+rand.Text()+"\n"),
		keepSecret(filepath.Join(dir, "reviewers.tokens"), "reviewer:"+rand.Text()+"\n"),
		// The letter keeps NATS from reading it as a number.
		keepSecret(filepath.Join(dir, "nats-route.password"), "r"+rand.Text()),
		writePublic(filepath.Join(dir, sealPublicName), []byte(strings.Join(sealKeys.Public(), "\n")+"\n")),
		writePublic(filepath.Join(dir, supervisor.AuthFile), ring.ServerConfig()),
	)
}

// keepSecret writes a file unless it exists.
func keepSecret(path, text string) error {
	if err := atomicfile.Create(path, []byte(text)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func writePublic(path string, data []byte) error {
	return os.WriteFile(path, data, 0o644) //nolint:gosec // it holds only public keys
}
