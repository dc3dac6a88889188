package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl"
)

// Limits on what a reviewer is shown, in characters; --json has the rest.
const (
	maxDetail = 1000
	maxName   = 80
)

// describe lays out what a reviewer needs in order to decide. Borrowed text never starts a line.
func describe(a hitl.Approval) string {
	var out strings.Builder
	row := func(label, text string) {
		text = termtext.Line(text, maxDetail)
		if text != "" {
			fmt.Fprintf(&out, "  %-12s %s\n", label, text)
		}
	}
	fields := func(list []events.Field) {
		for _, f := range list {
			row("  field", termtext.Line(f.Name, maxName)+" = "+cmp.Or(plain.Quoted(f.Value), `""`))
		}
	}
	e := a.Effect
	fmt.Fprintf(&out, "Approval %s: %s\n", a.ID, termtext.Line(a.Status, maxName))
	row("Action", plain.Action(e))
	row("Amount", plain.Money(a.Amount))
	if a.Projection != nil {
		row("Risk", a.Projection.Risk)
	}
	row("Rule", strings.TrimSuffix(a.Rule+": "+a.Reason, ": "))
	if e.Withheld {
		row("Not shown", plain.Withheld)
	}
	row("Page", e.Page.URL)
	row("Title", plain.Quoted(e.Page.Title))
	row("Frame", e.Page.FrameURL)
	if v := e.Value; v != nil {
		row("Enters", fmt.Sprintf("%s, length %d", v.Kind, v.Length))
		row("  files", strings.Join(v.Files, ", "))
		row("  secrets", strings.Join(v.Secrets, ", "))
		row("  seen on", strings.Join(v.Sites, ", "))
	}
	if t := e.Target; t != nil {
		row("Row", plain.Quoted(t.Row))
		row("Nearby", plain.Quoted(t.Nearby))
		row("Link", t.Href)
		if t.Form != nil {
			row("Form", t.Form.Method+" "+t.Form.Action)
			fields(t.Form.Fields)
		}
	}
	if r := e.Request; r != nil {
		row("Request", r.Method+" "+r.URL)
		fields(r.Fields)
		row("  not read", r.Unread)
	}
	if e.Request != nil {
		row("Page says", plain.Quoted(e.Page.Text))
	}
	if t := e.Trigger; t != nil {
		row("Sent after", plain.Action(events.Effect{Verb: t.Verb, Target: t.Target}))
	}
	row("Flags", strings.Join(e.Session.Flags, ", "))
	if a.AgentReason != "" {
		row("Agent says", "(unverified) "+plain.Quoted(a.AgentReason))
	}
	row("Covers", plain.Reach(a.Terms))
	row("Needs", plain.Needs(a.Terms))
	for _, v := range a.Votes {
		row("Vote", v.Reviewer+" through "+v.Channel)
	}
	row("Session", a.Session)
	row("Caller", a.Caller)
	row("Requested", localTime(a.Requested))
	if a.Status == hitl.Pending {
		row("Expires", localTime(a.Expires))
		fmt.Fprintf(&out, "Answer with `dragon-head approvals approve %s` or `dragon-head approvals reject %[1]s`.\n", a.ID)
	}
	row("Resolved", localTime(a.Resolved))
	row("Reviewer", a.Reviewer)
	row("Channel", a.Channel)
	row("Note", plain.Quoted(a.Note))
	return out.String()
}

func outcomeLine(a hitl.Approval) string {
	line := "Approval " + a.ID + " " + a.Status
	if a.Missing > 0 {
		line = fmt.Sprintf("Approval %s has your vote, and needs %d more from someone else", a.ID, a.Missing)
	}
	if a.Reviewer != "" {
		line += " by " + a.Reviewer
	}
	return termtext.Line(line+": "+plain.Action(a.Effect)+" "+plain.Money(a.Amount), maxDetail)
}

func reasonLine(a hitl.Approval) string {
	return "Approval " + a.ID + ": the agent says (unverified) " + plain.Quoted(a.AgentReason)
}
