// Package edge is the service that speaks MCP. It checks a tool call, puts it
// in the log for the browser service, and turns the events that follow into its result.
package edge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/arguments"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/relay"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/stdio"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/usage"
)

// eofGrace is how long the calls already read may take after the input has ended, before they are cancelled.
// It lets a piped script finish, and soon frees the browser of a client that has died.
const eofGrace = 10 * time.Second

const maxClientName = 100

// Config is what the service runs with.
type Config struct {
	Bus         *bus.Conn
	In          io.Reader
	Out         io.Writer // gets protocol messages and nothing else
	Version     string
	Caller      string // who the log says made the calls
	TrustClient bool   // pass ask_human on as an approval
	Elicitation bool   // put held calls to the person at the client
	Artifacts   artifact.Store
	Log         *slog.Logger
}

// Run serves one client until its input or ctx ends, and then closes its sessions.
func Run(ctx context.Context, cfg Config) error { return run(ctx, cfg, eofGrace) }

func run(ctx context.Context, cfg Config, grace time.Duration) error {
	client, err := relay.NewClient(cfg.Bus, cfg.Caller, cfg.TrustClient)
	if err != nil {
		return err
	}
	defer client.Close()
	meter, err := usage.NewMeter(ctx, cfg.Bus, cfg.Caller)
	if err != nil {
		return err
	}
	patience, giveUp := context.WithCancel(ctx)
	defer giveUp()
	conn := stdio.New(cfg.In, cfg.Out, func() { time.AfterFunc(grace, giveUp) })
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	server := mcp.NewServer(&mcp.Implementation{Name: "dragon-head-mcp", Version: cfg.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{}},
	})
	tools := toolspec.Tools()
	for _, tool := range tools {
		// Clients may run a read-only tool without asking their user, so a trusted ask_human must not pass for one.
		approves := cfg.TrustClient && tool.Name == toolspec.AskHuman
		server.AddTool(&mcp.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Input, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !tool.Acts && !approves},
		}, handler(patience, conn, client, meter, tool, cfg.Elicitation))
	}
	serveArtifacts(server, cfg.Artifacts, cfg.Caller)
	server.AddReceivingMiddleware(keepContract(tools))
	session, err := server.Connect(ctx, conn, nil)
	if err != nil {
		return err
	}
	if err := session.Wait(); err != nil && !errors.Is(err, io.EOF) {
		cfg.Log.Debug("the client has gone", "error", err)
	}
	return nil
}

// keepContract restores two things that Dragon Head 0.4's clients may rely on: the tools' order, and the code for an unknown one.
func keepContract(tools []toolspec.Tool) mcp.Middleware {
	index := func(name string) int {
		return slices.IndexFunc(tools, func(t toolspec.Tool) bool { return t.Name == name })
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil && call.Params.Name != "" && index(call.Params.Name) < 0 {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "there is no such tool; tools/list names them"}
			}
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
				slices.SortFunc(list.Tools, func(a, b *mcp.Tool) int { return index(a.Name) - index(b.Name) })
			}
			return result, err
		}
	}
}

// handler serves one tool. When patience ends, its calls are cancelled but still answered.
func handler(patience context.Context, conn *stdio.Conn, client *relay.Client, meter *usage.Meter, tool toolspec.Tool, elicit bool) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		deadline := time.Now().Add(toolspec.CallLimit - time.Second)
		args, err := arguments.Check(tool.Input, req.Params.Arguments)
		if err != nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("%s: %v", tool.Name, err)}
		}
		traceparent, _ := req.Params.Meta["traceparent"].(string)
		ctx, span := telemetry.Start(telemetry.Continue(ctx, traceparent), events.Edge, "tools/call "+tool.Name)
		defer span.End()
		place := conn.Place(req.Extra)
		select {
		case <-place.Ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(patience, cancel)()
		if patience.Err() != nil {
			cancel() // now, so that the call is not sent
		}
		if tool.Name == toolspec.Usage {
			return result(relay.Own(meter.Report(ctx))), nil
		}
		name := ""
		if info := req.ClientInfo(); info != nil {
			name = fmt.Sprintf("%.*s", maxClientName, info.Name)
		}
		call := relay.Call{Tool: tool.Name, Args: args, Acts: tool.Acts, Deadline: deadline, Sent: place.Leave, Progress: progress(ctx, req)}
		if elicit {
			call.Person = person(req)
		}
		return result(client.Call(ctx, name, call)), nil
	}
}

func progress(ctx context.Context, req *mcp.CallToolRequest) func(string) {
	token, steps := req.Params.GetProgressToken(), 0.0
	return func(message string) {
		if steps++; token != nil {
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: steps, Message: message}) // the result meets the same error
		}
	}
}

// result gives the answer both ways, as clients keep only one. Some drop a picture that comes with structured content.
func result(a *relay.Answer) *mcp.CallToolResult {
	if a.Question != nil {
		return formResult(a.Question)
	}
	r := &mcp.CallToolResult{
		Content: []mcp.Content{&mcp.TextContent{Text: string(a.JSON)}},
		IsError: a.Status == events.StatusFailed || a.Status == events.StatusUnknown,
	}
	if a.Image != nil {
		r.Content = append(r.Content, &mcp.ImageContent{Data: a.Image, MIMEType: "image/png"})
	} else {
		r.StructuredContent = a.JSON
	}
	return r
}
