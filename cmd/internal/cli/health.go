package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/health"
)

func healthCommand() *cobra.Command {
	return &cobra.Command{
		Use: "health", Short: "Check that the server at SERVE_HEALTH_ADDR is ready", Args: cobra.NoArgs,
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			if o.cfg.Serve.HealthAddr == "" {
				return errors.New("health needs the SERVE_HEALTH_ADDR that the server has")
			}
			if err := health.Ask(ctx, o.cfg.Serve.HealthAddr); err != nil {
				return err
			}
			fmt.Println("ready")
			return nil
		}),
	}
}
