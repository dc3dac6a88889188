package edge

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/form"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/relay"
)

const (
	// From this version of MCP on, a server sends no requests: a form is a call's result, and its answer comes with a repeat of the call.
	formsAsResults = "2026-07-28"
	formKey        = "approval"
)

// person is the way to whoever sits at req's client, or nil if it shows no forms.
func person(req *mcp.CallToolRequest) *relay.Person {
	can := req.ClientCapabilities()
	if can == nil || can.Elicitation == nil || can.Elicitation.Form == nil && can.Elicitation.URL != nil {
		return nil
	}
	if version, _ := req.Params.Meta[mcp.MetaKeyProtocolVersion].(string); version >= formsAsResults {
		answer, _ := req.Params.InputResponses[formKey].(*mcp.ElicitResult)
		return &relay.Person{Ticket: req.Params.RequestState, Decision: form.Decision(answer)}
	}
	// The SDK could bridge a form in a result, but would fail the call on a client's error and wait for ever on its silence.
	return &relay.Person{Ask: func(ctx context.Context, q relay.Question) *events.ApprovalRelayed {
		answer, err := req.Session.Elicit(ctx, form.For(q.Approval, q.Session, q.Request, q.Remark))
		if err != nil {
			return nil
		}
		return form.Decision(answer)
	}}
}

func formResult(q *relay.Question) *mcp.CallToolResult {
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{formKey: form.For(q.Approval, q.Session, q.Request, q.Remark)}, RequestState: q.Ticket}
}
