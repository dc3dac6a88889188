package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/dirs"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/internal/toolspec"
)

const (
	selfTestTimeout = time.Minute

	// selfTestProtocol is the last version of MCP that starts with initialize.
	selfTestProtocol = "2025-11-25"
)

func selfTestCommand() *cobra.Command {
	return &cobra.Command{
		Use: "self-test", Short: "Run the doctor's checks, then the real server and Chromium", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var r report
			if cfg, log := r.examine(cmd.Context()); !r.failed {
				r.check("Server", "stopped cleanly", r.exercise(cmd.Context(), *cfg, log))
			}
			return r.conclude("Self-test: PASS", "Self-test: FAIL")
		},
	}
}

// exercise runs the whole server in a state directory of its own, so it is safe beside a live one.
func (r *report) exercise(ctx context.Context, cfg config.Config, log *slog.Logger) error {
	home, err := dirs.MakeTemp("dragon-head-self-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	cfg.Home, cfg.NATSURL, cfg.Warnings, cfg.HITLBridge.Enabled = home, "", nil, false
	cfg.WasmCacheDir = home                                    // the packs stay those of the real state directory
	cfg.Audit = config.Audit{Durability: cfg.Audit.Durability} // a trial has no place in the real files and sinks

	ctx, cancel := context.WithTimeout(ctx, selfTestTimeout)
	defer cancel()
	return operator{&cfg, log}.inProcess(ctx, func(transport mcp.Transport) { r.converse(ctx, transport) })
}

func (r *report) converse(ctx context.Context, transport mcp.Transport) {
	client := mcp.NewClient(&mcp.Implementation{Name: "dragon-head self-test", Version: version()}, nil)
	session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: selfTestProtocol})
	if err != nil {
		r.check("initialize", "", err)
		return
	}
	defer session.Close()
	r.check("initialize", "protocol "+session.InitializeResult().ProtocolVersion, nil)

	list, err := session.ListTools(ctx, nil)
	if err != nil {
		r.check("tools/list", "", err)
		return
	}
	r.check("tools/list", fmt.Sprintf("%d tools", len(list.Tools)), nil)
	report, err := session.CallTool(ctx, &mcp.CallToolParams{Name: toolspec.Usage})
	if err == nil && report.IsError {
		err = errors.New("the log could not be read")
	}
	r.check("get_usage_report", "read from the log", err)
	opened, err := callTool(ctx, session, toolspec.Session, map[string]any{"op": "open"})
	if err == nil && (opened.isError || opened.Session == "") {
		err = errors.New(termtext.Line(opened.text, maxDetail))
	}
	r.check("session", "opened in Chromium", err)
}
