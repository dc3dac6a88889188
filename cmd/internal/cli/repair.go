package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/store"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
)

func repairCommand() *cobra.Command {
	var data string
	cmd := &cobra.Command{
		Use: "repair", Short: "Make a damaged log usable again, and record what it has lost", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			if err := o.checkPerson(); err != nil {
				return err
			}
			switch {
			case data != "":
				return o.mendServerData(data)
			case o.cfg.NATSURL != "":
				return o.as(events.Audit, func(conn *bus.Conn) error { return o.recordLoss(ctx, "The log", conn, nil) })
			}
			refs, err := store.List(o.cfg.Home)
			if err == nil && refs == nil {
				fmt.Println("There is no store yet.")
			}
			for _, ref := range refs {
				if failure := o.repairStore(ctx, ref); failure != nil {
					err = errors.Join(err, fmt.Errorf("%s: %w", ref.Dir, failure))
				}
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&data, "nats-data", "", "only mend the files in the store_dir `folder` of an external NATS server, which must be stopped")
	return cmd
}

func (o operator) mendServerData(dir string) error {
	files, err := store.MendServerData(dir, o.log)
	if err == nil {
		fmt.Printf("Mended %d files, and removed the queues. Start NATS, and run `dragon-head setup stream` and then `dragon-head audit repair`.\n", len(files))
	}
	return err
}

func (o operator) repairStore(ctx context.Context, ref store.Ref) error {
	name := fmt.Sprintf("Store %d", ref.Number)
	if ref.Running() && ref.Check() == nil {
		fmt.Printf("%s has a server, and its files are intact.\n", name)
		return nil
	}
	s, err := ref.Repair(ctx, o.log)
	if err != nil {
		return err
	}
	defer s.Close()
	conn, err := s.Connect(events.Audit)
	if err != nil {
		return err
	}
	defer conn.Close()
	conn.UseArchives(o.cfg.ArchiveDir())
	return o.recordLoss(ctx, name, conn, s.Mended)
}

func (o operator) recordLoss(ctx context.Context, name string, conn *bus.Conn, mended *store.Damage) error {
	record := events.LogDamaged{RepairedBy: osUser(), OpenEnded: mended != nil && mended.OpenEnded}
	report, err := audit.Repair(ctx, audit.Config{Bus: conn, Log: o.log, KeyFile: o.cfg.SealKeyFile()}, record)
	switch {
	case err != nil:
		return err
	case report != nil:
		fmt.Printf("%s is usable again, and now records that %s.\n", name, report.Gaps())
	case mended != nil:
		fmt.Printf("%s is usable again, and has lost no event.\n", name)
	default:
		fmt.Printf("%s needs no repair.\n", name)
	}
	return nil
}
