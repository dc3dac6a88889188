package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/health"
)

const probeHeaderLimit = 5 * time.Second

func healthCommand() *cobra.Command {
	return &cobra.Command{
		Use: "health", Short: "Check that the server at SERVE_HEALTH_ADDR is ready", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, _, err := loadConfig()
			if err != nil {
				return err
			}
			if cfg.Serve.HealthAddr == "" {
				return errors.New("health needs the SERVE_HEALTH_ADDR that the server has")
			}
			if err := health.Ask(cmd.Context(), cfg.Serve.HealthAddr); err != nil {
				return err
			}
			fmt.Println("ready")
			return nil
		},
	}
}

// serveProbes answers probes on an address of their own, if there is one, until stop is called.
func (p *process) serveProbes(ctx context.Context) (stop func(), err error) {
	if p.cfg.Serve.HealthAddr == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.cfg.Serve.HealthAddr)
	if err != nil {
		return nil, fmt.Errorf("serve.health_addr: %w", err)
	}
	mux := http.NewServeMux()
	p.probes.Register(mux)
	server := &http.Server{Handler: mux, ReadTimeout: probeHeaderLimit}
	go func() { _ = server.Serve(listener) }() // the probes then fail, which says it
	p.log.Info("answering probes", "addr", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}
