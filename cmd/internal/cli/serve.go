package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/cmd/internal/supervisor"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func mcpCommand() *cobra.Command {
	var (
		readOnly bool
		sites    []string
	)
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve MCP on stdin and stdout", Args: cobra.NoArgs,
		Long: "Serve MCP on stdin and stdout, with every service and the log in this process.\nWith NATS_URL, run only the MCP edge.",
		RunE: operate(func(ctx context.Context, o operator, _ []string) error {
			ceiling, err := connectionCeiling(readOnly, sites, o.cfg.Ceilings[osUser()])
			if err != nil {
				return err
			}
			p := o.process()
			p.In, p.Out, p.Stdio, p.Ceiling = os.Stdin, os.Stdout, true, ceiling
			return serveMCP(ctx, p)
		}),
	}
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "block writes that are not classed as harmless, in all of this connection's sessions")
	cmd.Flags().StringArrayVar(&sites, "site", nil, "keep this connection's navigations and writes on this `origin`; repeat it for several")
	return cmd
}

// connectionCeiling reads the flags of mcp, which cannot go beyond the caller's ceiling.
func connectionCeiling(readOnly bool, sites []string, ofCaller events.Limits) (ceiling events.Limits, err error) {
	if readOnly {
		ceiling.Mode = events.ModeRead
	}
	if sites != nil {
		if ceiling.Sites, err = limits.ParseSites(sites); err != nil {
			return ceiling, usagef("--site: %v", err)
		}
	}
	if ceiling, err = limits.Under(ceiling, ofCaller); err != nil {
		return ceiling, usagef("--site: %v; see callers.%s.sites", err, osUser())
	}
	return ceiling, nil
}

func (o operator) process() *supervisor.Process {
	p := &supervisor.Process{Config: o.cfg, Log: o.log, Warn: warn, Version: version(), User: osUser()}
	if o.cfg.NATSURL == "" {
		p.Neighbours = func(ctx context.Context, visit func(context.Context, *bus.Conn) error) error {
			return o.eachRunning(ctx, func(ctx context.Context, s source) error { return visit(ctx, s.conn) })
		}
	}
	return p
}

func serveMCP(ctx context.Context, p *supervisor.Process) error {
	if p.Config.NATSURL != "" {
		return p.Run(ctx, events.Edge)
	}
	return p.Run(ctx, supervisor.Services...)
}

// inProcess serves MCP to a client in this process, for as long as converse runs.
func (o operator) inProcess(ctx context.Context, converse func(mcp.Transport)) error {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	served := make(chan error, 1)
	go func() {
		p := o.process()
		p.In, p.Out = serverIn, serverOut
		err := serveMCP(ctx, p)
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
			for _, name := range supervisor.Services {
				if !slices.Contains(given, string(name)) {
					rest = append(rest, string(name))
				}
			}
			return rest, cobra.ShellCompDirectiveNoFileComp
		},
		Args: func(_ *cobra.Command, args []string) error {
			for _, arg := range args {
				if !slices.Contains(supervisor.Services, events.Service(arg)) {
					return fmt.Errorf("cannot serve %q: expected mcp-edge, browser, policy, hitl or audit", arg)
				}
			}
			return nil
		},
		RunE: operate(func(ctx context.Context, o operator, args []string) error {
			names := slices.DeleteFunc(slices.Clone(supervisor.Services), func(name events.Service) bool { return len(args) > 0 && !slices.Contains(args, string(name)) })
			if o.cfg.NATSURL == "" && len(names) < len(supervisor.Services) {
				return errors.New("serving only some of the services needs NATS_URL; with none named, all run in this process")
			}
			// Whoever sits at a remote client is not a reviewer unless the operator says so.
			o.cfg.Approval.Elicitation = o.cfg.Approval.Elicitation && o.cfg.Approval.ElicitationSet
			p := o.process()
			p.Daemon = true
			return p.Run(ctx, names...)
		}),
	}
}
