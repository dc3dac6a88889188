package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/services/audit"
)

const trimInterval = time.Minute

// retention returns the configured limits, or false if there are none.
func retention(cfg *config.Config) (audit.Retention, bool) {
	r := audit.Retention{MaxAge: time.Duration(min(cfg.Audit.RetainDays, 100_000)) * 24 * time.Hour, MaxBytes: cfg.Audit.RetainBytes, ArchiveDir: archiveRoot(cfg)}
	if cfg.Audit.LogDir != "" {
		r.Readers = append(r.Readers, audit.FileSink)
	}
	if cfg.Audit.SinkURL != "" {
		r.Readers = append(r.Readers, audit.HTTPSink)
	}
	return r, r.MaxAge > 0 || r.MaxBytes > 0
}

// keepTrimmed applies the limits to an embedded store until ctx ends. Only the set-up role may, so the audit service cannot.
func keepTrimmed(ctx context.Context, conn *bus.Conn, r audit.Retention, log *slog.Logger) {
	tick := time.NewTicker(trimInterval)
	defer tick.Stop()
	for ctx.Err() == nil {
		if n, err := audit.Trim(ctx, conn, r); err != nil && ctx.Err() == nil {
			log.Warn("the log was not trimmed", "error", err)
		} else if n > 0 {
			log.Info("archived and trimmed the log", "events", n, "archive", r.ArchiveDir)
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
	}
}

func trimCommand() *cobra.Command {
	return &cobra.Command{
		Use: "trim", Short: "Archive and remove the events at NATS_URL that are over the retention limits", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			r, limited := retention(o.cfg)
			if !limited || o.cfg.NATSURL == "" {
				return errors.New("setup trim needs NATS_URL, and audit.retain_days or audit.retain_bytes; the embedded server trims itself")
			}
			conn, err := connectExternal(o.cfg, bus.Setup, o.log)
			if err != nil {
				return err
			}
			defer conn.Close()
			n, err := audit.Trim(ctx, conn, r)
			if err == nil {
				fmt.Printf("%d events were archived in %s and trimmed.\n", n, r.ArchiveDir)
			}
			return err
		}),
	}
}
