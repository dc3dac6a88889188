// Package edge is the service that speaks MCP. It checks a tool call, puts it
// in the log for the browser service, and turns the events that follow into its result.
//
// [Run] serves one client on a pair of streams, and [HTTP] any number over Streamable HTTP.
package edge

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/relay"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/stdio"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/usage"
)

// eofGrace is how long the calls already read may take after the input has ended, before they are cancelled.
// It lets a piped script finish, and soon frees the browser of a client that has died.
const eofGrace = 10 * time.Second

// Config is what the service runs with.
type Config struct {
	Bus         *bus.Conn
	Version     string
	Caller      string                   // who the log says made the calls, unless a token names another
	TrustClient bool                     // pass ask_human on as an approval
	Elicitation bool                     // put held calls to the person at the client
	Access      config.Access            // a caller that is not its own reviewer is shown no form
	Ceilings    map[string]events.Limits // by caller
	Ceiling     events.Limits            // of the connection
	Artifacts   artifact.Store
	Log         *slog.Logger
}

// newClient returns a caller's client, under the caller's ceiling and the connection's.
func (cfg Config) newClient(caller string, shared *relay.Shared) (*relay.Client, error) {
	client, err := relay.NewClient(cfg.Bus, caller, cfg.TrustClient, shared)
	if err == nil {
		client.Ceiling = limits.Narrow(cfg.Ceilings[caller], cfg.Ceiling)
	}
	return client, err
}

// Run serves one client until its input or ctx ends, and then closes its sessions. Out gets protocol messages and nothing else.
func Run(ctx context.Context, cfg Config, in io.Reader, out io.Writer) error {
	return run(ctx, cfg, in, out, eofGrace)
}

func run(ctx context.Context, cfg Config, in io.Reader, out io.Writer, grace time.Duration) error {
	client, err := cfg.newClient(cfg.Caller, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	head, err := cfg.Bus.Head(ctx)
	if err != nil {
		return err
	}
	serving, cancelCalls := context.WithCancel(ctx)
	defer cancelCalls()
	conn := stdio.New(in, out, func() { time.AfterFunc(grace, cancelCalls) })
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	s := &callerServer{Config: cfg, serving: serving, client: client, meter: usage.NewMeter(cfg.Bus, cfg.Caller, head), order: conn}
	session, err := s.server(toolspec.Tools()).Connect(ctx, conn, nil)
	if err != nil {
		return err
	}
	if err := session.Wait(); err != nil && !errors.Is(err, io.EOF) {
		cfg.Log.Debug("the client has gone", "error", err)
	}
	return nil
}
