// Package form words an approval as an MCP elicitation, and reads the answer.
package form

import (
	"cmp"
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
	maxName   = 80  // characters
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
	var out strings.Builder
	// Some clients render Markdown, where a code span is the one place in which nothing is a link, a picture or a tag.
	row := func(label, text string) {
		text = termtext.Line(text, maxLine)
		if text != "" {
			fmt.Fprintf(&out, "- %s: `%s`\n", label, strings.ReplaceAll(text, "`", "'"))
		}
	}
	fields := func(list []events.Field) {
		for _, f := range list[:min(len(list), maxFields)] {
			row("Field", termtext.Line(f.Name, maxName)+" = "+cmp.Or(plain.Quoted(f.Value), `""`))
		}
		if len(list) > maxFields {
			fmt.Fprintf(&out, "- Fields not shown: %d\n", len(list)-maxFields)
		}
	}
	e := r.Effect
	out.WriteString("Dragon Head is holding this until a person approves. Names and values come from the page and are not verified.\n\n")
	row("Action", plain.Action(e))
	row("Site", plain.Host(e))
	row("Amount", plain.Money(r.Amount))
	if r.Projection != nil {
		row("Risk", r.Projection.Risk)
	}
	row("Rule", strings.TrimSuffix(r.Rule+": "+r.Reason, ": "))
	row("Page", e.Page.URL)
	row("Title", e.Page.Title)
	if v := e.Value; v != nil {
		row("Enters", fmt.Sprintf("%s of length %d", v.Kind, v.Length))
		row("Files", strings.Join(v.Files, ", "))
		row("Seen on", strings.Join(v.Sites, ", "))
	}
	if t := e.Target; t != nil {
		row("In the row", t.Row)
		row("Links to", t.Href)
		if t.Form != nil {
			row("Form", t.Form.Method+" "+t.Form.Action)
			fields(t.Form.Fields)
		}
	}
	if e.Request != nil {
		fields(e.Request.Fields)
		row("Not read", e.Request.Unread)
	}
	row("Flags", strings.Join(e.Session.Flags, ", "))
	fmt.Fprintf(&out, "\nApproving covers %s. Any other answer leaves it open. To see all of it or to reject it, use `dragon-head console` or `dragon-head approvals show %s`.",
		plain.Reach(r.Terms), id)
	return out.String()
}
