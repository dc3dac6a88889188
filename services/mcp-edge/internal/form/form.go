package form

import (
	"fmt"
	"regexp"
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

	maxMessage = 32 << 10 // bytes of facts
	maxCut     = 100      // characters of a fact that does not fit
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

// For is the form for one approval. remark says what its values lack, if anything.
func For(id, session string, r events.ApprovalRequested, remark string) *mcp.ElicitParams {
	return &mcp.ElicitParams{Mode: "form", Message: message(id, session, r, remark), RequestedSchema: schema(r)}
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

// Some clients render Markdown, where code is the one place in which nothing is a link, a picture or a tag.
func message(id, session string, r events.ApprovalRequested, remark string) string {
	var facts plain.Facts
	facts.AddLead(r, plain.Whole)
	facts.Add("Warning", remark)
	facts.AddSummary(r)
	facts.AddDetails(r, session, plain.Whole)
	var out strings.Builder
	out.WriteString("Dragon Head is holding this until a person approves. Names and values come from the page and are not verified.\n\n")
	left := 0
	for _, f := range facts {
		text := item(f)
		if out.Len()+len(text) > maxMessage {
			f.Value, f.Lines, left = termtext.Line(f.Value, maxCut)+" (too long for this form)", nil, left+1
			text = item(f)
		}
		if out.Len()+len(text) <= maxMessage {
			out.WriteString(text)
		}
	}
	if left > 0 {
		fmt.Fprintf(&out, "- Not shown: %d of the values, since a form holds at most %d KiB.\n", left, maxMessage>>10)
	}
	facts = nil
	facts.AddChoices(r)
	for _, f := range facts {
		out.WriteString(item(f))
	}
	fmt.Fprintf(&out, "\nClosing this form leaves the request open. To see all of it, run `dragon-head console` or `dragon-head approvals show %s` in a terminal of your own.", id)
	return out.String()
}

var backticks = regexp.MustCompile("`+")

// item sets a fact as code, between more backticks than it has in a row.
func item(f plain.Fact) string {
	fence := "`"
	for _, run := range backticks.FindAllString(f.Value+"\n"+strings.Join(f.Lines, "\n"), -1) {
		fence = max(fence, run+"`")
	}
	value := f.Value
	if fence != "`" {
		value = " " + value + " "
	}
	text := "- " + f.Label + ": " + fence + value + fence + "\n"
	if f.Lines != nil {
		fence = max(fence, "```")
		text += fence + "diff\n" + strings.Join(f.Lines, "\n") + "\n" + fence + "\n"
	}
	return text
}
