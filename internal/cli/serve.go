package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/health"
	"github.com/dragonhead/dragon-head/internal/store"
	"github.com/dragonhead/dragon-head/internal/telemetry/export"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit"
)

// stopTimeout bounds each stage of a shutdown, apart from draining.
const stopTimeout = 10 * time.Second

// stopOrder lets each stage finish its work while those that it needs still run.
var stopOrder = [][]events.Service{{events.Edge}, {events.Browser}, {events.Policy, events.HITL}, {events.Audit}}

var services = []events.Service{events.Policy, events.Browser, events.HITL, events.Audit, events.Edge}

func mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Serve MCP on stdin and stdout", Args: cobra.NoArgs,
		Long: "Serve MCP on stdin and stdout, with every service and the log in this process.\nWith NATS_URL, run only the MCP edge.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, log, err := loadConfig()
			if err != nil {
				return err
			}
			return serveMCP(cmd.Context(), &process{cfg: cfg, log: log, in: os.Stdin, out: os.Stdout})
		},
	}
}

func serveMCP(ctx context.Context, p *process) error {
	if p.cfg.NATSURL != "" {
		return p.serve(ctx, events.Edge)
	}
	return p.serve(ctx, services...)
}

// inProcess serves MCP to a client in this process, for as long as converse runs.
func inProcess(ctx context.Context, cfg *config.Config, log *slog.Logger, converse func(mcp.Transport)) error {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	served := make(chan error, 1)
	go func() {
		err := serveMCP(ctx, &process{cfg: cfg, log: log, in: serverIn, out: serverOut})
		serverIn.Close()
		serverOut.Close()
		served <- err
	}()
	converse(&mcp.IOTransport{Reader: clientIn, Writer: clientOut})
	clientOut.Close()
	return <-served
}

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "serve [service...]", Short: "Serve MCP over HTTP, or run some of the services",
		Long: "Run the named services (mcp-edge, browser, policy, hitl, audit; all by default), with MCP at /mcp on MCP_HTTP_ADDR.\n" +
			"To run only some, set NATS_URL, and DRAGON_HEAD_KEYS to a folder with public.json and each one's key.",
		ValidArgsFunction: func(_ *cobra.Command, given []string, _ string) (rest []string, _ cobra.ShellCompDirective) {
			for _, name := range services {
				if !slices.Contains(given, string(name)) {
					rest = append(rest, string(name))
				}
			}
			return rest, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			names := slices.Clone(services)
			for _, arg := range args {
				if !slices.Contains(services, events.Service(arg)) {
					return usagef("cannot serve %q: expected mcp-edge, browser, policy, hitl or audit", arg)
				}
			}
			if len(args) > 0 {
				names = slices.DeleteFunc(names, func(name events.Service) bool { return !slices.Contains(args, string(name)) })
			}
			cfg, log, err := loadConfig()
			if err != nil {
				return err
			}
			if cfg.NATSURL == "" && len(names) < len(services) {
				return errors.New("serving only some of the services needs NATS_URL; with none named, all run in this process")
			}
			// Whoever sits at a remote client is not a reviewer unless the operator says so.
			cfg.Approval.Elicitation = cfg.Approval.Elicitation && cfg.Approval.ElicitationSet
			return (&process{cfg: cfg, log: log, daemon: true}).serve(cmd.Context(), names...)
		},
	}
}

// process is the services that run together.
type process struct {
	cfg    *config.Config
	log    *slog.Logger
	in     io.Reader // the edge's
	out    io.Writer
	daemon bool // it serves many clients over HTTP, and not the one that started it

	telemetry export.Plan
	probes    *health.Probes
	debug     func(context.Context, *bus.Conn) error // if set, the browser service runs this and takes no other session
}

// warn writes whatever the log level.
func warn(warning string) { fmt.Fprintln(os.Stderr, "dragon-head: warning:", warning) }

// service is one that has been configured, with no side effect so far.
type service struct {
	run   func(context.Context, *bus.Conn) error
	warm  func() // optional: starts slow work that needs no bus
	close func() // optional
}

// serve runs the named services until ctx ends or one of them does.
func (p *process) serve(ctx context.Context, names ...events.Service) (err error) {
	// A client that has gone away is a failed write, not the end of the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	for _, warning := range p.cfg.Warnings {
		warn(warning)
	}
	p.probes = health.New(ctx, names)
	if p.telemetry, err = export.Read(); err != nil {
		return err
	}
	configured := map[events.Service]service{}
	for _, name := range names {
		s, err := p.configure(name)
		if err != nil {
			return err
		}
		if s.close != nil {
			defer s.close()
		}
		configured[name] = s
	}

	if dir := p.cfg.Audit.LogDir; dir != "" && slices.Contains(names, events.Audit) {
		if err := audit.CheckLogDir(dir); err != nil {
			return err
		}
	}
	stopExporting, err := p.telemetry.Start(ctx, version(), p.log)
	defer stopExporting()
	if err != nil {
		return err
	}
	limit := stopTimeout
	if p.daemon {
		limit += p.cfg.Serve.Drain
		stopProbes, err := p.serveProbes(ctx)
		if err != nil {
			return err
		}
		defer stopProbes()
	}
	for _, s := range configured {
		if s.warm != nil {
			s.warm()
		}
	}
	connect := func(role bus.Role) (*bus.Conn, error) { return connectExternal(p.cfg, role, p.log) }
	if p.cfg.NATSURL == "" {
		embedded, err := store.Open(context.WithoutCancel(ctx), store.Config{Home: p.cfg.Home, Sync: p.cfg.Audit.Durability == config.DurabilitySync, Log: p.log})
		if err != nil {
			return err
		}
		defer embedded.Close()
		p.log.Info("keeping the log", "store", embedded.Dir())
		connect = embedded.Connect
		if r, limited := retention(p.cfg); limited {
			conn, err := connect(bus.Setup)
			if err != nil {
				return err
			}
			defer conn.Close()
			var trimming sync.WaitGroup
			defer trimming.Wait()
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			trimming.Go(func() { keepTrimmed(ctx, conn, r, p.log) })
		}
	}
	runs := map[events.Service]func(context.Context) error{}
	for _, name := range names {
		conn, err := connect(name)
		if err != nil {
			return err
		}
		defer conn.Close()
		runs[name] = func(ctx context.Context) error { return configured[name].run(ctx, conn) }
	}
	return supervise(ctx, runs, limit)
}

func connectExternal(cfg *config.Config, role bus.Role, log *slog.Logger) (*bus.Conn, error) {
	id, err := bus.LoadIdentity(cfg.KeysDir, role)
	if err != nil {
		return nil, err
	}
	conn, err := bus.Connect(cfg.NATSURL, id, log)
	if err != nil {
		return nil, fmt.Errorf("%w; check NATS_URL, and that the server's configuration includes %s", err, authFile)
	}
	return conn, nil
}

// supervise runs services until ctx ends or one of them returns, and then stops the rest in order, each stage within limit.
func supervise(ctx context.Context, runs map[events.Service]func(context.Context) error, limit time.Duration) error {
	type stage struct {
		stop    context.CancelFunc
		running sync.WaitGroup
	}
	stages := make([]stage, len(stopOrder))
	ended := make(chan error, len(runs))
	for i, names := range stopOrder {
		stageCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		stages[i].stop = stop
		for _, name := range names {
			if run := runs[name]; run != nil {
				stages[i].running.Go(func() { ended <- verdict(stageCtx, name, run(stageCtx)) })
			}
		}
	}

	var errs []error
	select {
	case <-ctx.Done():
	case err := <-ended:
		errs = append(errs, err)
	}
	for i := range stages {
		stages[i].stop()
		stopped := make(chan struct{})
		go func() {
			stages[i].running.Wait()
			close(stopped)
		}()
		select {
		case <-stopped:
		case <-time.After(limit):
			errs = append(errs, fmt.Errorf("%v did not stop within %v", stopOrder[i], limit))
		}
	}
	for len(ended) > 0 {
		errs = append(errs, <-ended)
	}
	return errors.Join(errs...)
}

// verdict is what a service's return means for the process. Only the edge may end unasked, at the end of its input.
func verdict(ctx context.Context, name events.Service, err error) error {
	switch {
	case ctx.Err() != nil && (err == nil || errors.Is(err, context.Canceled)):
		return nil
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case name != events.Edge:
		return fmt.Errorf("%s stopped unasked", name)
	}
	return nil
}
