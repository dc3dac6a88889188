package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/services/browser"
	"github.com/dragonhead/dragon-head/services/policy"
)

// signer is the flags that name a signing key.
type signer struct{ file, id string }

func (s *signer) idFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&s.id, "key-id", "", "the key's `id` in plugin_trust_keys; by default its file's name without the extension")
	return cmd
}

func (s *signer) flags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&s.file, "key", "", "the `file` of the private key")
	return s.idFlag(cmd)
}

func (s *signer) keyID() string {
	return cmp.Or(s.id, strings.TrimSuffix(filepath.Base(s.file), filepath.Ext(s.file)), filepath.Base(s.file))
}

func (s *signer) key() (plugin.Key, error) {
	if s.file == "" {
		return plugin.Key{}, usagef("name the private key with --key; `dragon-head plugin keygen` makes one")
	}
	return plugin.ReadKey(s.file, s.keyID())
}

func pluginCommand() *cobra.Command {
	var s signer
	keygen := s.idFlag(&cobra.Command{
		Use: "keygen FILE", Short: "Make a key that signs plugins and packs, and print the config that trusts it", Args: one("FILE"),
		RunE: func(_ *cobra.Command, args []string) error {
			s.file = args[0]
			key, err := plugin.CreateKey(s.file, s.keyID())
			if err == nil {
				_, err = fmt.Printf("[[plugin_trust_keys]]\nid = %q\npublic_key_hex = \"%x\"\n", key.ID, key.Public())
			}
			return err
		},
	})
	sign := s.flags(&cobra.Command{
		Use: "sign MANIFEST MODULE --key FILE", Short: "Put a signature of a plugin into its manifest", Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			key, err := s.key()
			if err != nil {
				return err
			}
			signed, err := plugin.Sign(args[0], args[1], key)
			if err == nil {
				err = os.WriteFile(args[0], signed, 0o600)
			}
			if err == nil {
				_, err = fmt.Printf("Signed %s with the key %q.\n", args[0], key.ID)
			}
			return err
		},
	})
	verify := &cobra.Command{
		Use: "verify MANIFEST MODULE", Short: "Check a plugin's signature against the trusted keys, and that it starts", Args: cobra.ExactArgs(2),
		RunE: operate(func(_ context.Context, o operator, args []string) error {
			p, err := plugin.Open(args[0], args[1], addon.Trust(o.cfg))
			if err == nil {
				_, err = p.Compile(o.cfg.WasmCacheDir)
			}
			if err == nil {
				_, err = fmt.Printf("%s %s: ABI %d, %s, signed with the key %q\n", p.ID, p.Version, p.ABI, strings.Join(p.EntryPoints, " and "), p.Signature.KeyID)
			}
			return err
		}),
	}
	return group("plugin", "Sign and check WebAssembly plugins", keygen, sign, verify)
}

// checkAddons does all that the services would do to load some packs and plugins.
func checkAddons(cfg *config.Config, added *addon.Set) error {
	if _, err := policy.LoadGuards(added); err != nil {
		return err
	}
	return browser.CheckAddons(cfg, added)
}

// examineAddons is the doctor's check of the packs and plugins, if there are any.
func (r *report) examineAddons(cfg *config.Config) {
	const name = "Plugins and packs"
	added, err := addon.Load(cfg)
	if err != nil {
		r.check(name, "", err)
		return
	}
	for _, warning := range added.Warnings() {
		r.inform("Warning", warning)
	}
	if _, err := os.Stat(added.CacheDir); err != nil {
		added.CacheDir = "" // the doctor makes no folders
	}
	if len(added.Plugins)+len(added.Packs) > 0 {
		r.check(name, fmt.Sprintf("%d plugins and %d packs, verified and loaded", len(added.Plugins), len(added.Packs)), checkAddons(cfg, added))
	}
}
