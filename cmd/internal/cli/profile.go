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

func profileCommand() *cobra.Command {
	var (
		callers         []string
		replace, asJSON bool
	)
	store := func(ctx context.Context, v *vault.Vault, name string, state vault.State) error {
		p, err := v.CreateProfile(ctx, vault.Profile{Header: vault.Header{Name: name, Callers: callerList(callers)}, State: state}, osUser(), replace)
		if errors.Is(err, vault.ErrExists) {
			return fmt.Errorf("%w; --replace discards what it holds", err)
		} else if err != nil {
			return err
		}
		_, err = fmt.Printf("Profile %s is ready for %s. Cookies: %d. Origins with local storage: %d.\n", p.Name, strings.Join(p.Callers, ", "), len(p.Cookies), len(p.Storage))
		return err
	}
	create := &cobra.Command{
		Use: "create NAME", Short: "Make an empty profile, which keeps the logins of the sessions opened with it", Args: itemName(),
		RunE: with(vault.Open, func(ctx context.Context, v *vault.Vault, args []string) error {
			return store(ctx, v, args[0], vault.State{})
		}),
	}
	load := &cobra.Command{
		Use: "import NAME FILE", Short: "Make a profile from Playwright's storage-state file", Args: itemName("FILE"),
		RunE: with(vault.Open, func(ctx context.Context, v *vault.Vault, args []string) error {
			text, err := textfile.Read(args[1], vault.MaxImportBytes)
			if err != nil {
				return err
			}
			state, notes, err := vault.ReadPlaywright(text, time.Now())
			if err != nil {
				return fmt.Errorf("%s: %w", args[1], err)
			}
			for _, note := range notes {
				warn(note)
			}
			return store(ctx, v, args[0], state)
		}),
	}
	for _, cmd := range []*cobra.Command{create, load} {
		callerFlag(cmd, &callers).Flags().BoolVar(&replace, "replace", false, "take the place of a profile with that name, keeping its callers unless --caller is given")
	}
	list := jsonFlag(&cobra.Command{
		Use: "list", Short: "List the profiles, without their cookies", Args: cobra.NoArgs,
		RunE: with(vault.Open, func(ctx context.Context, v *vault.Vault, _ []string) error { return listProfiles(ctx, v, asJSON) }),
	}, &asJSON)
	return group("profile", "Keep logins from one session to the next", create, load, list, removeCommand(vault.Profiles))
}

func listProfiles(ctx context.Context, v *vault.Vault, asJSON bool) error {
	type listed struct {
		vault.Header
		Cookies int      `json:"cookies"`
		Origins []string `json:"origins"` // those with local storage
	}
	profiles, err := v.AllProfiles(ctx)
	var rows []listed
	for _, p := range profiles {
		rows = append(rows, listed{p.Header, len(p.Cookies), append([]string{}, slices.Sorted(maps.Keys(p.Storage))...)})
	}
	return printList(rows, err, asJSON, "The vault has no profiles.", "NAME\tCOOKIES\tLOCAL STORAGE\tCALLERS\tUPDATED", func(p listed) []string {
		return []string{p.Name, strconv.Itoa(p.Cookies), strings.Join(p.Origins, ", "), strings.Join(p.Callers, ", "), localTime(p.Updated)}
	})
}
