package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/pack"
	"github.com/dragonhead/dragon-head/internal/termtext"
)

const restartNote = "A server that is running goes on as it was until it is restarted."

func packCommand() *cobra.Command {
	var (
		s      signer
		out    string
		asJSON bool
	)
	build := s.flags(&cobra.Command{
		Use: "build DIR --key FILE", Short: "Check a folder's files, and make a signed pack of them", Args: one("DIR"),
		RunE: func(_ *cobra.Command, args []string) error { return buildPack(args[0], &s, out) },
	})
	build.Flags().StringVarP(&out, "out", "o", "", "the `file` to write; by default NAME-VERSION"+pack.Extension)
	verify := &cobra.Command{
		Use: "verify FILE", Short: "Check a pack against the trusted keys, and list what is in it", Args: one("FILE"),
		RunE: operate(func(_ context.Context, o operator, args []string) error { return verifyPack(o.cfg, args[0]) }),
	}
	install := &cobra.Command{
		Use: "install FILE", Short: "Verify a pack, and have servers load it from their next start", Args: one("FILE"),
		RunE: operate(func(_ context.Context, o operator, args []string) error { return installPack(o.cfg, args[0]) }),
	}
	list := jsonFlag(&cobra.Command{
		Use: "list", Short: "List and verify the installed packs", Args: cobra.NoArgs,
		RunE: operate(func(_ context.Context, o operator, _ []string) error { return listPacks(o.cfg, asJSON) }),
	}, &asJSON)
	remove := &cobra.Command{
		Use: "remove NAME", Short: "Delete an installed pack", Args: one("NAME"),
		RunE: operate(func(_ context.Context, o operator, args []string) error {
			err := pack.Folder(o.cfg.PacksDir).Remove(args[0])
			if err == nil {
				fmt.Printf("Removed %s. %s\n", args[0], restartNote)
			}
			return err
		}),
	}
	return group("pack", "Build and install signed packs of rules, skills, extraction rules and plugins", build, verify, install, list, remove)
}

// checkPack loads a pack by itself, and leaves nothing behind.
func checkPack(p *pack.Pack) error {
	alone, err := addon.New(nil, p)
	if err != nil {
		return err
	}
	return checkAddons(&config.Config{}, alone)
}

func buildPack(dir string, s *signer, out string) error {
	if out != "" && !strings.HasSuffix(out, pack.Extension) { // it is replaced, so it must not be the key or a source
		return usagef("--out: expected a file whose name ends in %s", pack.Extension)
	}
	key, err := s.key()
	if err != nil {
		return err
	}
	p, err := pack.Build(dir, key)
	if err != nil {
		return err
	}
	if err := checkPack(p); err != nil {
		return err
	}
	out = cmp.Or(out, p.Name+"-"+p.Version+pack.Extension)
	if err := p.Save(out); err != nil {
		return fmt.Errorf("write %s: %w", out, err)
	}
	fmt.Println("Wrote", out)
	return nil
}

func verifyPack(cfg *config.Config, file string) error {
	p, err := pack.Open(file, addon.Trust(cfg))
	if err == nil {
		err = checkPack(p)
	}
	if err != nil {
		return err
	}
	fmt.Printf("%s %s, for %s, signed with the key %q\n", p.Name, p.Version, strings.Join(p.Domains, ", "), p.KeyID)
	if p.Description != "" {
		fmt.Println(termtext.Line(p.Description, maxDetail))
	}
	printIndented(slices.Sorted(maps.Keys(p.Files)))
	return nil
}

// installPack loads the pack with all the others first, so that it cannot stop the next start.
func installPack(cfg *config.Config, file string) error {
	p, err := pack.Open(file, addon.Trust(cfg))
	if err != nil {
		return err
	}
	added, err := addon.LoadWith(cfg, p)
	if err == nil {
		err = checkAddons(cfg, added)
	}
	if err == nil {
		err = pack.Folder(cfg.PacksDir).Install(p)
	}
	if err == nil {
		fmt.Printf("Installed %s %s. %s\n", p.Name, p.Version, restartNote)
	}
	return err
}

// installed is a row of pack list.
type installed struct {
	Name    string   `json:"name"`
	Version string   `json:"version,omitempty"`
	KeyID   string   `json:"key_id,omitempty"`
	Digest  string   `json:"digest,omitempty"`
	Domains []string `json:"domains,omitempty"`
	Files   []string `json:"files,omitempty"`
	Error   string   `json:"error,omitempty"`
}

func listPacks(cfg *config.Config, asJSON bool) error {
	folder := pack.Folder(cfg.PacksDir)
	names, err := folder.Names()
	if err != nil {
		return err
	}
	var (
		rows    []installed
		refused error
	)
	for _, name := range names {
		p, err := folder.Open(name, addon.Trust(cfg))
		if err != nil {
			rows, refused = append(rows, installed{Name: name, Error: err.Error()}), cmp.Or(refused, err)
			continue
		}
		rows = append(rows, installed{name, p.Version, p.KeyID, p.Digest, p.Domains, slices.Sorted(maps.Keys(p.Files)), ""})
	}
	return printList(rows, refused, asJSON, "No pack is installed.", "NAME\tVERSION\tKEY\tDOMAINS\tSTATE", func(p installed) []string {
		state := "verified"
		if p.Error != "" {
			state = "refused"
		}
		return []string{p.Name, p.Version, p.KeyID, strings.Join(p.Domains, ", "), state}
	})
}
