package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/vault"
)

func vaultCommand() *cobra.Command {
	rotate := &cobra.Command{
		Use: "rotate", Short: "Encrypt every secret and profile with a new key", Args: cobra.NoArgs,
		RunE: with(vault.Open, func(ctx context.Context, v *vault.Vault, _ []string) error {
			items, err := v.Rotate(ctx)
			if err != nil {
				return err
			}
			next := "Remove all but the first key from VAULT_KEY."
			if file := v.KeyFile(); file != "" {
				next = "It is in " + file + "; replace any copy of that file."
			}
			_, err = fmt.Printf("Every secret and profile (%d in all) now has the new key. %s\n", items, next)
			return err
		}),
	}
	keygen := &cobra.Command{
		Use: "keygen", Short: "Print a new key for VAULT_KEY, and change nothing", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			key, err := vault.NewKey()
			if err == nil {
				_, err = fmt.Println(key)
			}
			return err
		},
	}
	return group("vault", "Manage the key to secrets and profiles", rotate, keygen)
}

// itemName accepts the name of a secret or a profile, followed by the other arguments that are listed.
func itemName(others ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1+len(others) {
			return fmt.Errorf("expected only %v", append([]string{"NAME"}, others...))
		}
		return vault.CheckName(args[0])
	}
}

func callerFlag(cmd *cobra.Command, into *[]string) *cobra.Command {
	cmd.Flags().StringSliceVar(into, "caller", nil, "a `name` that may use it, or * for all; repeat for more (default: your OS user)")
	return cmd
}

func removeCommand(kind vault.Kind) *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Delete a " + string(kind), Args: itemName(),
		RunE: with(vault.Open, func(ctx context.Context, v *vault.Vault, args []string) error {
			if err := v.Remove(ctx, kind, args[0]); err != nil {
				return err
			}
			_, err := fmt.Printf("Removed %s %s.\n", kind, args[0])
			return err
		}),
	}
}
