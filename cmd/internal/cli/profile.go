package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/textfile"
	"github.com/dragonhead/dragon-head/internal/vault"
)

const replaceHint = "--replace discards what it holds"

// profileTarget is the flags of a command that makes a profile.
type profileTarget struct {
	callers []string
	replace bool
}

func (t *profileTarget) store(ctx context.Context, v *vault.Vault, name string, state vault.State) error {
	p, err := v.CreateProfile(ctx, vault.Profile{Header: vault.Header{Name: name, Callers: callerList(t.callers)}, State: state}, osUser(), t.replace)
	if errors.Is(err, vault.ErrExists) {
		return fmt.Errorf("%w; %s", err, replaceHint)
	} else if err != nil {
		return err
	}
	var databases string
	if len(p.IndexedDB) > 0 {
		databases = fmt.Sprintf(" With IndexedDB: %d.", len(p.IndexedDB))
	}
	_, err = fmt.Printf("Profile %s is ready for %s. Cookies: %d. Origins with local storage: %d.%s\n", p.Name, strings.Join(p.Callers, ", "), len(p.Cookies), len(p.Storage), databases)
	return err
}

func profileCommand() *cobra.Command {
	var (
		target profileTarget
		asJSON bool
	)
	create := &cobra.Command{
		Use: "create NAME", Short: "Make an empty profile, which keeps the logins of the sessions opened with it", Args: itemName(),
		RunE: with(vault.Open, func(ctx context.Context, v *vault.Vault, args []string) error {
			return target.store(ctx, v, args[0], vault.State{})
		}),
	}
	login, load := loginCommand(&target), importCommand(&target)
	for _, cmd := range []*cobra.Command{create, login, load} {
		callerFlag(cmd, &target.callers).Flags().BoolVar(&target.replace, "replace", false, "take the place of a profile with that name, keeping its callers unless --caller is given")
	}
	list := jsonFlag(&cobra.Command{
		Use: "list", Short: "List the profiles, without their cookies", Args: cobra.NoArgs,
		RunE: with(vault.Open, func(ctx context.Context, v *vault.Vault, _ []string) error { return listProfiles(ctx, v, asJSON) }),
	}, &asJSON)
	return group("profile", "Keep logins from one session to the next", create, login, load, list, removeCommand(vault.Profiles))
}

func importCommand(target *profileTarget) *cobra.Command {
	var (
		fromChrome bool
		dir        string
		sites      []string
	)
	ofChrome := withPerson(func(ctx context.Context, _ operator, v *vault.Vault, args []string) error {
		return importFromChrome(ctx, v, target, args[0], dir, slices.Concat(sites, args[1:]))
	})
	ofFile := with(vault.Open, func(ctx context.Context, v *vault.Vault, args []string) error {
		text, err := textfile.Read(args[1], vault.MaxImportBytes)
		if err != nil {
			return err
		}
		state, notes, err := vault.ReadPlaywright(text, time.Now())
		warnOf(notes)
		if err != nil {
			return fmt.Errorf("%s: %w", args[1], err)
		}
		return target.store(ctx, v, args[0], state)
	})
	cmd := &cobra.Command{
		Use: "import NAME {FILE | --from-chrome --site SITE...}", Short: "Make a profile from Playwright's storage-state file, or from your running Chrome",
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case !fromChrome && (sites != nil || dir != ""):
				return errors.New("--site and --user-data-dir go with --from-chrome")
			case !fromChrome:
				return itemName("FILE")(cmd, args)
			case len(sites) == 0 || len(sites)+len(args)-1 > maxImportedSites:
				return fmt.Errorf("--from-chrome needs --site, with 1 to %d sites whose logins to copy, such as app.example.com", maxImportedSites)
			}
			return itemName()(cmd, args[:min(len(args), 1)])
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if fromChrome {
				return ofChrome(cmd, args)
			}
			return ofFile(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&fromChrome, "from-chrome", false, "copy from your running Chrome, once remote debugging is on at chrome://inspect/#remote-debugging")
	flags.StringSliceVar(&sites, "site", nil, "a host or `URL` whose login to copy; more may follow")
	flags.StringVar(&dir, "user-data-dir", "", "the browser's user data `folder` (default: that of Chrome, Chromium or Edge)")
	return cmd
}

func listProfiles(ctx context.Context, v *vault.Vault, asJSON bool) error {
	type listed struct {
		vault.Header
		Cookies   int      `json:"cookies"`
		Origins   []string `json:"origins"`              // those with local storage
		IndexedDB []string `json:"indexed_db,omitempty"` // and those with IndexedDB
	}
	profiles, err := v.AllProfiles(ctx)
	var rows []listed
	for _, p := range profiles {
		rows = append(rows, listed{p.Header, len(p.Cookies), append([]string{}, slices.Sorted(maps.Keys(p.Storage))...), slices.Sorted(maps.Keys(p.IndexedDB))})
	}
	return printList(rows, err, asJSON, "The vault has no profiles.", "NAME\tCOOKIES\tLOCAL STORAGE\tCALLERS\tUPDATED\tINDEXEDDB", func(p listed) []string {
		return []string{p.Name, strconv.Itoa(p.Cookies), strings.Join(p.Origins, ", "), strings.Join(p.Callers, ", "), localTime(p.Updated), strings.Join(p.IndexedDB, ", ")}
	})
}
