package edge

import (
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/arguments"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/relay"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/stdio"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/usage"
)

const maxClientName = 100

// callerServer serves one caller's calls.
type callerServer struct {
	Config
	serving context.Context // when it ends, calls are cancelled but still answered
	client  *relay.Client
	meter   *usage.Meter
	order   *stdio.Conn // nil if calls arrive in no order
}

func (s *callerServer) server(tools []toolspec.Tool) *mcp.Server {
	var instructions string
	if limits.Any(s.client.Ceiling) {
		instructions = "The operator has limited every session to " + limits.Describe(s.client.Ceiling) + "."
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "dragon-head-mcp", Version: s.Version}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{}},
	})
	for _, tool := range tools {
		// Clients may run a read-only tool without asking their user, so a trusted ask_human must not pass for one.
		// get_visual is one even with save_as: an artifact, like the log, is our own record, and is never overwritten.
		approves := s.TrustClient && tool.Name == toolspec.AskHuman
		server.AddTool(&mcp.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Input, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !tool.Acts && !approves},
		}, s.handler(tool))
	}
	serveArtifacts(server, s.Artifacts, s.Caller)
	return server
}

func (s *callerServer) handler(tool toolspec.Tool) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		call := relay.Call{Tool: tool.Name, Acts: tool.Acts, Deadline: time.Now().Add(toolspec.CallLimit - time.Second), Sent: func() {}}
		var err error
		if call.Args, err = arguments.Check(tool.Input, req.Params.Arguments); err != nil {
			return result(relay.Refusal("invalid_arguments", fmt.Sprintf("Nothing was done: %v.", err))), nil
		}
		traceparent, _ := req.Params.Meta["traceparent"].(string)
		ctx, span := telemetry.Start(telemetry.Continue(ctx, traceparent), events.Edge, "tools/call "+tool.Name)
		defer span.End()
		if s.order != nil {
			place := s.order.Place(req.Extra)
			select {
			case <-place.Ready:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			call.Sent = place.Leave
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.serving, cancel)()
		if s.serving.Err() != nil {
			cancel() // now, so that the call is not sent
		}
		if tool.Name == toolspec.Usage {
			ctx, cancel := context.WithDeadline(ctx, call.Deadline)
			defer cancel()
			return result(relay.LogReport(s.meter.Report(ctx))), nil
		}
		if info := req.ClientInfo(); info != nil {
			call.Client = fmt.Sprintf("%.*s", maxClientName, info.Name)
		}
		call.Progress = progress(ctx, req)
		if s.Elicitation && s.Access.MayReview(s.Caller, s.Caller) {
			call.Person = person(req)
		}
		return result(s.client.Call(ctx, call)), nil
	}
}

func progress(ctx context.Context, req *mcp.CallToolRequest) func(string) {
	token, steps := req.Params.GetProgressToken(), 0.0
	return func(message string) {
		steps++
		if token != nil {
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
