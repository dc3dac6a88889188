package cli

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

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
		if text = termtext.Line(text, maxDetail); text != "" {
			fmt.Fprintf(&out, "  %-12s %s\n", label, text)
		}
	}
	fields := func(list []events.Field) {
		for _, f := range list {
			row("  field", termtext.Line(f.Name, maxName)+" = "+cmp.Or(quoted(f.Value), `""`))
		}
	}
	e := a.Effect
	fmt.Fprintf(&out, "Approval %s: %s\n", a.ID, termtext.Line(a.Status, maxName))
	row("Action", action(e))
	row("Amount", money(a.Amount))
	if a.Projection != nil {
		row("Risk", a.Projection.Risk)
	}
	row("Rule", strings.TrimSuffix(a.Rule+": "+a.Reason, ": "))
	row("Page", e.Page.URL)
	row("Title", quoted(e.Page.Title))
	row("Frame", e.Page.FrameURL)
	if v := e.Value; v != nil {
		row("Enters", fmt.Sprintf("%s, length %d", v.Kind, v.Length))
		row("  files", strings.Join(v.Files, ", "))
		row("  seen on", strings.Join(v.Sites, ", "))
	}
	if t := e.Target; t != nil {
		row("Row", quoted(t.Row))
		row("Nearby", quoted(t.Nearby))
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
		row("Page says", quoted(e.Page.Text))
	}
	if t := e.Trigger; t != nil {
		row("Sent after", action(events.Effect{Verb: t.Verb, Target: t.Target}))
	}
	row("Flags", strings.Join(e.Session.Flags, ", "))
	if a.AgentReason != "" {
		row("Agent says", "(unverified) "+quoted(a.AgentReason))
	}
	row("Covers", reach(a.Terms))
	if a.Terms.Restricted() {
		row("Needs", fmt.Sprintf("%d of: %s", max(a.Terms.Quorum, 1), cmp.Or(strings.Join(a.Terms.Approvers, ", "), "any reviewers")))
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
	row("Note", quoted(a.Note))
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
	return termtext.Line(line+": "+action(a.Effect)+" "+money(a.Amount), maxDetail)
}

func reasonLine(a hitl.Approval) string {
	return "Approval " + a.ID + ": the agent says (unverified) " + quoted(a.AgentReason)
}

func action(e events.Effect) string {
	switch {
	case e.Request != nil && e.Request.URL == "":
		return "connect to " + net.JoinHostPort(e.Request.Host, strconv.Itoa(e.Request.Port))
	case e.Request != nil:
		return e.Request.Method + " " + e.Request.URL
	case e.Target != nil:
		return e.Verb + " " + termtext.Line(cmp.Or(e.Target.Role, e.Target.Tag), maxName) + " " + quoted(e.Target.Name)
	}
	return e.Verb
}

func reach(terms *events.ApprovalTerms) string {
	switch {
	case terms != nil && terms.Scope == events.UntilNavigation:
		return "this action and its repeats, until the page's URL changes"
	case terms != nil && terms.Scope == events.Timeboxed:
		return fmt.Sprintf("this action and its repeats on this page for %v", time.Duration(terms.ScopeMS)*time.Millisecond)
	}
	return "this action, once"
}

func money(m *events.Money) string {
	if m == nil {
		return ""
	}
	return m.Value + " " + m.Currency
}

// quoted marks where borrowed text starts and ends.
func quoted(s string) string {
	if s == "" {
		return ""
	}
	return `"` + strings.ReplaceAll(termtext.Line(s, maxDetail/2), `"`, "'") + `"`
}
