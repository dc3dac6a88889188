// Package supervisor runs services in one process: it checks their settings, connects
// each to the log, starts them, and stops them in order.
package supervisor

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/clients"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/health"
	"github.com/dragonhead/dragon-head/internal/store"
	"github.com/dragonhead/dragon-head/internal/telemetry/export"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
	"github.com/dragonhead/dragon-head/services/browser"
)

// AuthFile is the part of an external NATS server's configuration that `dragon-head setup keys` writes.
const AuthFile = "nats-auth.conf"

// Services lists them all, in the order in which they are configured.
var Services = []events.Service{events.Browser, events.Policy, events.HITL, events.Audit, events.Edge}

// Process is what the services of one process share.
type Process struct {
	Config  *config.Config
	Log     *slog.Logger
	Warn    func(string) // writes at every log level
	Version string
	User    string        // the caller, when MCP is served on In and Out
	Ceiling events.Limits // of that connection

	In     io.Reader
	Out    io.Writer
	Daemon bool // serve many clients over HTTP, in place of one on In and Out
	Stdio  bool // In and Out lead to a client in another process

	// Neighbours visits the running logs of the state directory, for Slack's answers.
	Neighbours func(ctx context.Context, visit func(context.Context, *bus.Conn) error) error
	// Debug, if set, runs in place of the browser service, which then takes no other session.
	Debug func(ctx context.Context, conn *bus.Conn, metricsAddr string) error

	telemetry export.Plan
	probes    *health.Probes
	clients   *clients.Registry // nil if any process may review
	worker    *browser.Worker   // nil unless the browser service runs here
	damaged   []events.LogDamaged
}

// Run runs the named services until ctx ends or one of them does.
func (p *Process) Run(ctx context.Context, names ...events.Service) (err error) {
	// A client that has gone away is a failed write, not the end of the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var telemetryWarnings []string
	p.telemetry, telemetryWarnings = export.Read()
	for _, warning := range slices.Concat(p.Config.Warnings, telemetryWarnings) {
		p.Warn(warning)
	}
	p.probes = health.New(ctx, names)
	if !p.Config.Approval.AllowFromClient {
		p.clients = clients.Open(p.Config.Home)
	}
	configured := map[events.Service]service{}
	for _, name := range names {
		if configured[name], err = p.configure(ctx, name); err != nil {
			return err
		}
		if name == events.Browser {
			defer p.worker.Close()
		}
		if name == events.Browser && p.Debug == nil {
			p.worker.Warm() // Chromium starts while the rules are compiled and the log is opened
		}
	}

	if dir := p.Config.Audit.LogDir; dir != "" && slices.Contains(names, events.Audit) {
		if err := audit.CheckLogDir(dir); err != nil {
			return err
		}
	}
	if err := p.recordProcesses(); err != nil {
		return err
	}
	stopExporting, err := p.telemetry.Start(ctx, p.Version, p.Log)
	defer stopExporting()
	if err != nil {
		return err
	}
	limit := stopTimeout
	if p.Daemon {
		limit += p.Config.Serve.Drain
		stopProbes, err := p.probes.Listen(ctx, p.Config.Serve.HealthAddr, p.Log)
		if err != nil {
			return err
		}
		defer stopProbes()
	}
	connect := func(role bus.Role) (*bus.Conn, error) { return Connect(p.Config, role, p.Log) }
	if p.Config.NATSURL == "" {
		embedded, err := store.Open(context.WithoutCancel(ctx), store.Config{
			Home: p.Config.Home, Sync: p.Config.Audit.Durability == config.DurabilitySync, Log: p.Log, Admit: p.admit,
		})
		if err != nil {
			return err
		}
		defer embedded.Close()
		p.Log.Info("keeping the log", "store", embedded.Dir())
		connect = func(role bus.Role) (*bus.Conn, error) {
			conn, err := embedded.Connect(role)
			if err == nil {
				conn.UseArchives(p.Config.ArchiveDir())
			}
			return conn, err
		}
		for _, damage := range embedded.Passed {
			p.damaged = append(p.damaged, damage.LogDamaged)
		}
		if r, limited := audit.RetentionOf(p.Config); limited {
			conn, err := connect(bus.Setup) // the only role that may trim, so the audit service cannot
			if err != nil {
				return err
			}
			defer conn.Close()
			var trimming sync.WaitGroup
			defer trimming.Wait()
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			trimming.Go(func() { audit.KeepTrimmed(ctx, conn, r, p.Log) })
		}
	}
	runs := map[events.Service]func(context.Context) error{}
	for _, name := range names {
		conn, err := connect(name)
		if err != nil {
			return err
		}
		defer conn.Close()
		runs[name] = func(ctx context.Context) error { return configured[name](ctx, conn) }
	}
	return supervise(ctx, runs, limit)
}

// Connect joins the external server at NATS_URL in a role.
func Connect(cfg *config.Config, role bus.Role, log *slog.Logger) (*bus.Conn, error) {
	id, err := bus.LoadIdentity(cfg.KeysDir, role)
	if err != nil {
		return nil, err
	}
	conn, err := bus.Connect(cfg.NATSURL, id, log)
	if err != nil {
		return nil, fmt.Errorf("%w; check NATS_URL, and that the server's configuration includes %s", err, AuthFile)
	}
	conn.UseArchives(cfg.ArchiveDir())
	return conn, nil
}
