// Package form words an approval as an MCP elicitation, and reads the answer.
package form

import (
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	field     = "decision"
	approve   = "approve"
	leaveOpen = "leave open"

	maxFields = 12
	maxLine   = 300 // characters
)

// schema has no default and puts approve last, so a client that fills a form in by itself does not approve.
// Nothing is required, since some clients fail the whole tool call over a form that was sent back empty.
var schema = map[string]any{
	"type": "object",
	"properties": map[string]any{
		field: map[string]any{"type": "string", "title": "Decision", "enum": []string{leaveOpen, approve}},
	},
}

// For is the form for one approval. The request comes from the log, so it is masked already.
func For(id string, r events.ApprovalRequested) *mcp.ElicitParams {
	return &mcp.ElicitParams{Mode: "form", Message: message(id, r), RequestedSchema: schema}
}

// Approves reports whether the form was sent back with approve chosen.
func Approves(answer *mcp.ElicitResult) bool {
	return answer != nil && answer.Action == "accept" && answer.Content[field] == approve
}

func message(id string, r events.ApprovalRequested) string {
	var facts plain.Facts
	facts.AddSummary(r)
	facts.AddDetails(r, maxFields)
	var out strings.Builder
	out.WriteString("Dragon Head is holding this until a person approves. Names and values come from the page and are not verified.\n\n")
	for _, f := range facts {
		// Some clients render Markdown, where a code span is the one place in which nothing is a link, a picture or a tag.
		fmt.Fprintf(&out, "- %s: `%s`\n", f.Label, strings.ReplaceAll(termtext.Line(f.Value, maxLine), "`", "'"))
	}
	fmt.Fprintf(&out, "\nAny answer but approve leaves it open. To see all of it or to reject it, use `dragon-head console` or `dragon-head approvals show %s`.", id)
	return out.String()
}
