package cli

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/demo"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
	"github.com/dragonhead/dragon-head/services/browser"
	"github.com/dragonhead/dragon-head/services/hitl"
	edge "github.com/dragonhead/dragon-head/services/mcp-edge"
	"github.com/dragonhead/dragon-head/services/policy"
)

// configure checks what one service needs, and changes nothing.
func (p *process) configure(name events.Service) (service, error) {
	switch name {
	case events.Edge:
		return p.edge()
	case events.Browser:
		return p.browser()
	case events.Policy:
		rules, err := loadRules(p.cfg, p.cfg.Policy.File)
		return service{run: p.queued(name, func(ctx context.Context, conn *bus.Conn) error {
			return policy.Run(ctx, policy.Config{Bus: conn, Rules: rules, Log: p.log})
		})}, err
	case events.HITL:
		return p.hitl()
	case events.Audit:
		return p.audit(), nil
	}
	return service{}, fmt.Errorf("no service is called %s", name)
}

// queued announces a service that takes its work from a durable queue. It is
// ready as soon as it reaches the log, since work waits for it there.
func (p *process) queued(name events.Service, run func(context.Context, *bus.Conn) error) func(context.Context, *bus.Conn) error {
	return func(ctx context.Context, conn *bus.Conn) error {
		if _, err := conn.Head(ctx); err != nil {
			return err
		}
		p.ready(name, conn)
		return run(ctx, conn)
	}
}

func (p *process) edge() (service, error) {
	cfg := func(conn *bus.Conn) edge.Config {
		return edge.Config{
			Bus: conn, Version: version(), Caller: osUser(), Log: p.log,
			TrustClient: p.cfg.Approval.TrustClient, Elicitation: p.cfg.Approval.Elicitation, Artifacts: artifact.Open(p.cfg, conn),
		}
	}
	if !p.daemon {
		return service{run: func(ctx context.Context, conn *bus.Conn) error { return edge.Run(ctx, cfg(conn), p.in, p.out) }}, nil
	}
	h := p.cfg.HTTP
	server, err := edge.NewHTTP(h)
	if err == nil && !h.Local() && h.CertFile == "" && !strings.HasPrefix(h.URL, "https:") {
		warn("[SECURITY][WARN] http.addr is not loopback, and tokens travel in the clear: set http.tls_cert, or http.url to a terminator's https address")
	}
	return service{run: func(ctx context.Context, conn *bus.Conn) error {
		mux := http.NewServeMux()
		p.probes.Register(mux)
		return server.Serve(ctx, cfg(conn), mux, p.cfg.Serve.Drain, func(url string) { p.ready(events.Edge, conn, "url", url) })
	}}, err
}

func (p *process) ready(name events.Service, conn *bus.Conn, details ...any) {
	p.probes.Ready(name, conn)
	p.log.Info("ready", append([]any{"service", name}, details...)...)
}

func (p *process) hitl() (service, error) {
	channels, err := p.channels()
	if p.daemon && p.cfg.Console.Shared() {
		channels = append(channels, p.sharedConsole)
	}
	return service{run: func(ctx context.Context, conn *bus.Conn) error {
		a := p.cfg.Approval
		return hitl.Run(ctx, hitl.Config{
			Bus: conn, TrustClient: a.TrustClient, Elicitation: a.Elicitation, Channels: channels, Log: p.log, Ready: func() { p.ready(events.HITL, conn) },
		})
	}}, err
}

func (p *process) audit() service {
	a := p.cfg.Audit
	cfg := audit.Config{
		Log: p.log, KeyFile: sealKeyFile(p.cfg), CheckpointFile: a.CheckpointFile, CheckpointURL: a.CheckpointURL,
		LogDir: a.LogDir, MaxBytes: a.MaxBytes, Sync: a.Durability == config.DurabilitySync, SinkURL: a.SinkURL, SinkAuthorization: a.SinkAuthorization,
	}
	if a.Stderr {
		cfg.Mirror = os.Stderr
	}
	return service{run: func(ctx context.Context, conn *bus.Conn) error {
		cfg.Bus, cfg.Ready = conn, func() { p.ready(events.Audit, conn) }
		return audit.Run(ctx, cfg)
	}}
}

func (p *process) browser() (service, error) {
	worker, err := browser.New(p.cfg, p.log, p.telemetry.Prometheus)
	if err != nil {
		return service{}, err
	}
	if p.debug != nil { // New has checked the settings, and started nothing
		return service{run: p.debug, close: worker.Close}, nil
	}
	p.probes.Require(worker.Ready)
	return service{run: p.queued(events.Browser, worker.Run), warm: worker.Warm, close: func() { worker.Close() }}, nil
}

func checkBrowser(ctx context.Context, cfg *config.Config) (string, error) {
	return browser.Check(ctx, cfg)
}

func demoCommand() *cobra.Command {
	var site string
	cmd := &cobra.Command{
		Use: "demo", Short: "Watch a $900 expense stop for a person", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if site != "" {
				return demo.ServeSite(cmd.Context(), site, os.Stdout)
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			cfg, _, err := loadConfig()
			if err != nil {
				return err
			}
			chromium := []string{
				"CHROME_PATH=" + cfg.ChromePath, "BROWSER_SHOW_WINDOW=" + strconv.FormatBool(cfg.Browser.ShowWindow), "BROWSER_NO_SANDBOX=" + strconv.FormatBool(cfg.Browser.NoSandbox),
			}
			terminal := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
			return demo.Run(cmd.Context(), demo.Config{Executable: self, Chromium: chromium, In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Terminal: terminal})
		},
	}
	cmd.Flags().StringVar(&site, "site", "", "only serve the expense site, at this `host:port`, for an agent of your own")
	return cmd
}
