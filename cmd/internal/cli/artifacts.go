package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/atomicfile"
)

func artifactsCommand() *cobra.Command {
	var (
		caller string
		asJSON bool
	)
	named := func(most int) cobra.PositionalArgs {
		return cobra.MatchAll(cobra.RangeArgs(1, most), func(_ *cobra.Command, args []string) error { return artifact.CheckName(args[0]) })
	}
	explain := func(name string, err error) error {
		if errors.Is(err, artifact.ErrNotFound) {
			return fmt.Errorf("%s has no artifact %s; see `dragon-head artifacts list`, and --caller for another caller's", cmp.Or(caller, osUser()), name)
		}
		return fmt.Errorf("%s: %w", name, err)
	}
	list := jsonFlag(&cobra.Command{
		Use: "list", Short: "List every caller's artifacts, oldest first", Args: cobra.NoArgs,
		RunE: with(artifact.Open, func(ctx context.Context, store artifact.Store, _ []string) error {
			all, err := store.All(ctx)
			return printList(all, err, asJSON, "There are no artifacts.", "NAME\tKIND\tBYTES\tCALLER\tCREATED", func(a artifact.Info) []string {
				return []string{a.Name, a.Kind, strconv.Itoa(a.Bytes), a.Caller, localTime(a.Created)}
			})
		}),
	}, &asJSON)
	get := &cobra.Command{
		Use: "get NAME [FILE]", Short: "Copy an artifact to a new file, by default of the same name", Args: named(2),
		RunE: with(artifact.Open, func(ctx context.Context, store artifact.Store, args []string) error {
			info, data, err := store.Get(ctx, cmp.Or(caller, osUser()), args[0])
			if err != nil {
				return explain(args[0], err)
			}
			path := args[len(args)-1]
			if err := atomicfile.Create(path, data); errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists, and is not overwritten; name another file", path)
			} else if err != nil {
				return err
			}
			_, err = fmt.Printf("Wrote %s: %d bytes, SHA-256 %s.\n", path, info.Bytes, info.SHA256)
			return err
		}),
	}
	remove := &cobra.Command{
		Use: "remove NAME", Short: "Delete an artifact", Args: named(1),
		RunE: with(artifact.Open, func(ctx context.Context, store artifact.Store, args []string) error {
			if err := store.Remove(ctx, cmp.Or(caller, osUser()), args[0]); err != nil {
				return explain(args[0], err)
			}
			_, err := fmt.Printf("Removed artifact %s.\n", args[0])
			return err
		}),
	}
	for _, cmd := range []*cobra.Command{get, remove} {
		cmd.Flags().StringVar(&caller, "caller", "", "the `name` of its owner (default: your OS user)")
	}
	return group("artifacts", "Fetch the screenshots, PDFs and downloads that agents have saved", list, get, remove)
}
