// Package form words an approval as an MCP elicitation, and reads the answer.
package form

import (
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	field     = "decision"
	reject    = "reject"
	leaveOpen = "leave open"

	maxFields = 12
	maxLine   = 300 // characters
)

// schema has no default and starts with leave open, so a client that fills a form in by itself decides nothing.
// Nothing is required, since some clients fail the whole tool call over a form that was sent back empty.
func schema(r events.ApprovalRequested) map[string]any {
	options := []string{leaveOpen, reject}
	for _, c := range reach.Offered(r) {
		options = append(options, plain.Choice(c))
	}
	return map[string]any{
		"type":       "object",
		"properties": map[string]any{field: map[string]any{"type": "string", "title": "Decision", "enum": options}},
	}
}

// For is the form for one approval. The request comes from the log, so it is masked already.
func For(id string, r events.ApprovalRequested) *mcp.ElicitParams {
	return &mcp.ElicitParams{Mode: "form", Message: message(id, r), RequestedSchema: schema(r)}
}

// Decision is what the person chose in a form that was sent back, or nil if that leaves the request open.
func Decision(answer *mcp.ElicitResult) *events.ApprovalRelayed {
	if answer == nil || answer.Action != "accept" {
		return nil
	}
	if answer.Content[field] == reject {
		return &events.ApprovalRelayed{Channel: events.ChannelElicitation}
	}
	for _, c := range reach.Choices {
		if answer.Content[field] == plain.Choice(c) {
			return &events.ApprovalRelayed{Approve: true, Channel: events.ChannelElicitation, Choice: c}
		}
	}
	return nil
}

func message(id string, r events.ApprovalRequested) string {
	var facts plain.Facts
	facts.AddSummary(r)
	facts.AddDetails(r, maxFields)
	facts.AddChoices(r)
	var out strings.Builder
	out.WriteString("Dragon Head is holding this until a person approves. Names and values come from the page and are not verified.\n\n")
	for _, f := range facts {
		// Some clients render Markdown, where a code span is the one place in which nothing is a link, a picture or a tag.
		fmt.Fprintf(&out, "- %s: `%s`\n", f.Label, strings.ReplaceAll(termtext.Line(f.Value, maxLine), "`", "'"))
	}
	fmt.Fprintf(&out, "\nClosing this form leaves the request open. To see all of it, run `dragon-head console` or `dragon-head approvals show %s` in a terminal of your own.", id)
	return out.String()
}
