package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/cmd/internal/supervisor"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/services/audit"
)

const maxReplicas = 5 // JetStream's limit

func setupCommand() *cobra.Command {
	keys := &cobra.Command{
		Use: "keys DIR", Short: "Make each role's key, the first tokens, and the NATS server's list of users", Args: one("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := makeKeys(cmd.Context(), args[0]); err != nil {
				return err
			}
			fmt.Printf("The keys are in %s.\nInclude %s in nats-server's configuration, then run `dragon-head setup stream`.\n", args[0], filepath.Join(args[0], supervisor.AuthFile))
			return nil
		},
	}

	var replicas int
	stream := &cobra.Command{
		Use: "stream", Short: "Create the streams on the server at NATS_URL", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			if replicas < 1 || replicas > maxReplicas {
				return usagef("--replicas: expected 1 to %d", maxReplicas)
			}
			if o.cfg.NATSURL == "" {
				return errors.New("setup stream needs NATS_URL; the embedded server sets itself up")
			}
			if err := o.as(bus.Setup, func(conn *bus.Conn) error { return conn.Provision(ctx, replicas) }); err != nil {
				return err
			}
			fmt.Println("The streams are ready.")
			return nil
		}),
	}
	stream.Flags().IntVar(&replicas, "replicas", 1, "copies of each new stream in a NATS cluster, and never fewer than the log has")
	return group("setup", "Prepare an external NATS server", keys, replaceKeyCommand(), stream, trimCommand())
}

func trimCommand() *cobra.Command {
	return &cobra.Command{
		Use: "trim", Short: "Archive and remove the events at NATS_URL that are over the retention limits", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			r, limited := audit.RetentionOf(o.cfg)
			if !limited || o.cfg.NATSURL == "" {
				return errors.New("setup trim needs NATS_URL, and audit.retain_days or audit.retain_bytes; the embedded server trims itself")
			}
			return o.as(bus.Setup, func(conn *bus.Conn) error {
				n, err := audit.Trim(ctx, conn, r)
				if err == nil {
					fmt.Printf("%d events were archived in %s and trimmed.\n", n, r.ArchiveDir)
				}
				return err
			})
		}),
	}
}

// one accepts exactly one argument that is not empty.
func one(name string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return fmt.Errorf("expected one argument, %s", name)
		}
		return nil
	}
}
