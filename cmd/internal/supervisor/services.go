package supervisor

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
	"github.com/dragonhead/dragon-head/services/browser"
	"github.com/dragonhead/dragon-head/services/hitl"
	edge "github.com/dragonhead/dragon-head/services/mcp-edge"
	"github.com/dragonhead/dragon-head/services/policy"
)

// service runs one that has been configured, until its context ends.
type service func(context.Context, *bus.Conn) error

// configure checks what one service needs, and starts nothing.
func (p *Process) configure(ctx context.Context, name events.Service) (service, error) {
	switch name {
	case events.Edge:
		return p.edge(ctx)
	case events.Browser:
		return p.browser()
	case events.Policy:
		rules, err := policy.LoadGuarded(p.Config, p.Config.Policy.File)
		return p.queued(name, func(ctx context.Context, conn *bus.Conn) error {
			return policy.Run(ctx, policy.Config{Bus: conn, Rules: rules, Log: p.Log})
		}), err
	case events.HITL:
		return p.hitl(), nil
	case events.Audit:
		return p.audit(), nil
	}
	return nil, fmt.Errorf("no service is called %s", name)
}

// queued announces a service that takes its work from a durable queue. It is
// ready as soon as it reaches the log, since work waits for it there.
func (p *Process) queued(name events.Service, run service) service {
	return func(ctx context.Context, conn *bus.Conn) error {
		if _, err := conn.Head(ctx); err != nil {
			return err
		}
		p.ready(name, conn)
		return run(ctx, conn)
	}
}

func (p *Process) edge(ctx context.Context) (service, error) {
	cfg := func(conn *bus.Conn) edge.Config {
		return edge.Config{
			Bus: conn, Version: p.Version, Caller: p.User, Log: p.Log, Access: p.Config.Access, Ceilings: p.Config.Ceilings, Ceiling: p.Ceiling,
			TrustClient: p.Config.Approval.TrustClient, Elicitation: p.Config.Approval.Elicitation, Artifacts: artifact.Open(p.Config, conn),
		}
	}
	if !p.Daemon {
		return func(ctx context.Context, conn *bus.Conn) error { return edge.Run(ctx, cfg(conn), p.In, p.Out) }, nil
	}
	h := p.Config.HTTP
	err := h.CheckExposure()
	if err == nil && !h.Authenticates() {
		h.Token, err = OwnerToken(ctx, p.Config.Home)
		p.Log.Info("clients need the bearer token that `dragon-head init http` prints")
	}
	if err != nil {
		return nil, err
	}
	server, err := edge.NewHTTP(h)
	if err == nil && !h.Local() && h.CertFile == "" && !strings.HasPrefix(h.URL, "https:") {
		p.Warn("[SECURITY][WARN] http.addr is not loopback, and tokens travel in the clear: set http.tls_cert, or http.url to a terminator's https address")
	}
	return func(ctx context.Context, conn *bus.Conn) error {
		server.Connected = p.recordSender
		mux := http.NewServeMux()
		p.probes.Register(mux)
		return server.Serve(ctx, cfg(conn), mux, p.Config.Serve.Drain, func(url string) { p.ready(events.Edge, conn, "url", url) })
	}, err
}

func (p *Process) ready(name events.Service, conn *bus.Conn, details ...any) {
	p.probes.Ready(name, conn)
	p.Log.Info("ready", append([]any{"service", name}, details...)...)
}

func (p *Process) hitl() service {
	channels := hitl.Notifiers(p.Config, p.Neighbours, p.Log)
	if p.Daemon && p.Config.Console.Shared() {
		channels = append(channels, p.sharedConsole)
	}
	return func(ctx context.Context, conn *bus.Conn) error {
		a := p.Config.Approval
		return hitl.Run(ctx, hitl.Config{
			Bus: conn, TrustClient: a.TrustClient, Elicitation: a.Elicitation, Channels: channels, Log: p.Log, Access: p.Config.Access, Patterns: p.Config.Privacy.Patterns,
			Answers: hitl.OpenAnswers(p.Config, conn), Ready: func() { p.ready(events.HITL, conn) },
		})
	}
}

func (p *Process) audit() service {
	cfg := audit.Config{Audit: p.Config.Audit, Log: p.Log, KeyFile: p.Config.SealKeyFile()}
	if cfg.Stderr {
		cfg.Mirror = os.Stderr
	}
	return func(ctx context.Context, conn *bus.Conn) error {
		cfg.Bus, cfg.Damaged, cfg.Ready = conn, p.damaged, func() { p.ready(events.Audit, conn) }
		return audit.Run(ctx, cfg)
	}
}

func (p *Process) browser() (run service, err error) {
	if p.worker, err = browser.New(p.Config, p.Log, p.telemetry.Prometheus); err != nil {
		return nil, err
	}
	if p.Debug != nil { // New has checked the settings, and started nothing
		return func(ctx context.Context, conn *bus.Conn) error { return p.Debug(ctx, conn, p.telemetry.Prometheus) }, nil
	}
	p.probes.Require(p.worker.Ready)
	return p.queued(events.Browser, p.worker.Run), nil
}

// sharedConsole is the console that runs beside a team's hitl service.
func (p *Process) sharedConsole(ctx context.Context, conn *bus.Conn) error {
	console, err := hitl.ListenConsole(hitl.ConsoleConfig{
		Console: p.Config.Console, Key: conn.Secret("console cookies"), Log: p.Log, Admit: p.clients.CheckSender,
		Access: p.Config.Access, SignOuts: hitl.OpenSignOuts(p.Config, conn),
		Logs: func(ctx context.Context, visit func(context.Context, *bus.Conn) error) error { return visit(ctx, conn) },
		Answers: func(_ context.Context, use func(*hitl.Answers) error) error {
			return use(hitl.OpenAnswers(p.Config, conn))
		},
	})
	if err != nil {
		return err
	}
	return console.Serve(ctx, func(ctx context.Context) error { return console.Attach(ctx, conn) })
}
