package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/cmd/internal/supervisor"
	"github.com/dragonhead/dragon-head/internal/atomicfile"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/dirs"
	"github.com/dragonhead/dragon-head/internal/store"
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

func replaceKeyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "replace-key DIR ROLE", Short: "Give a role a new key; what the old one signed still verifies", Args: cobra.ExactArgs(2),
		RunE: operate(func(_ context.Context, o operator, args []string) error {
			dir, role := args[0], bus.Role(args[1])
			if err := o.checkPerson(); err != nil {
				return err
			}
			if err := o.checkNoServerHas(dir); err != nil {
				return err
			}
			// The clock of the old key's last user may be ahead of this one.
			ring, err := bus.ReplaceKey(dir, role, time.Now().Add(bus.CopyWindow))
			if err != nil {
				return err
			}
			fmt.Printf("%s has a new key.\n", role)
			auth := filepath.Join(dir, supervisor.AuthFile)
			if _, err := os.Stat(auth); errors.Is(err, fs.ErrNotExist) {
				return nil // the embedded server reads the keys themselves
			}
			fmt.Printf("Hand out %s.key and public.json, have NATS reload %s, and only then start the services.\n", role, auth)
			return writePublic(auth, ring.ServerConfig())
		}),
	}
}

// checkNoServerHas fails if dir has the keys of a running store, whose server would go on signing with the old ones.
func (o operator) checkNoServerHas(dir string) error {
	parent, err := os.Stat(dir + "/..")
	if err != nil {
		return fmt.Errorf("%s is no folder of keys: %w", dir, err)
	}
	refs, err := store.List(o.cfg.Home)
	for _, ref := range refs {
		if info, err := os.Stat(ref.Dir); err == nil && os.SameFile(info, parent) && ref.Running() {
			return fmt.Errorf("store %d has a server: stop it first", ref.Number)
		}
	}
	return err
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
