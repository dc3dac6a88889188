package cli

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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
		return p.edge(), nil
	case events.Browser:
		return p.browser()
	case events.Policy:
		rules, err := policy.Load(p.cfg.Policy.File)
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
		p.log.Info("ready", "service", name)
		return run(ctx, conn)
	}
}

func (p *process) edge() service {
	return service{run: func(ctx context.Context, conn *bus.Conn) error {
		return edge.Run(ctx, edge.Config{
			Bus: conn, In: p.in, Out: p.out, Version: version(), Caller: osUser(), Log: p.log,
			TrustClient: p.cfg.Approval.TrustClient, Elicitation: p.cfg.Approval.Elicitation,
		})
	}}
}

func (p *process) hitl() (service, error) {
	channels, err := p.channels()
	if p.cfg.NATSURL != "" && p.cfg.Console.Shared() {
		channels = append(channels, p.sharedConsole)
	}
	return service{run: func(ctx context.Context, conn *bus.Conn) error {
		a := p.cfg.Approval
		return hitl.Run(ctx, hitl.Config{Bus: conn, TrustClient: a.TrustClient, Elicitation: a.Elicitation, Channels: channels, Log: p.log})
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
		cfg.Bus = conn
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
	return service{run: p.queued(events.Browser, worker.Run), warm: worker.Warm, close: func() { worker.Close() }}, nil
}

func checkBrowser(ctx context.Context, cfg *config.Config) (string, error) {
	return browser.Check(ctx, cfg)
}

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Watch a $900 expense stop for a person", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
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
}
