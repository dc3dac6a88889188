package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl"
)

// Limits on what a reviewer is shown, in characters; --json has the rest.
const (
	maxDetail = 1000
	maxName   = 80
)

// describe lays out what a reviewer needs in order to decide. Text from a page or an agent never starts a line.
func describe(a hitl.Approval, sight hitl.Sight) string {
	var f plain.Facts
	f.Add("Over", gone(sight))
	f.AddLead(a.ApprovalRequested, plain.Whole)
	f.Add("Warning", sight.Remark)
	f.AddVotes(a.Votes)
	f.AddSummary(a.ApprovalRequested)
	f.AddDetails(a.ApprovalRequested, a.Session, plain.Whole)
	e := a.Effect
	f.Add("Frame", e.Page.FrameURL)
	if e.Value != nil {
		f.Add("Secrets", strings.Join(e.Value.Secrets, ", "))
	}
	if e.Target != nil {
		f.Add("Nearby", plain.Quoted(e.Target.Nearby))
	}
	if e.Request != nil {
		if e.Verb == events.VerbDownload {
			f.Add("Request", e.Request.Method+" "+e.Request.URL)
		}
		f.Add("Page says", plain.Quoted(e.Page.Text))
	}
	if e.Trigger != nil {
		f.Add("Dialog says", plain.Quoted(e.Trigger.Dialog))
	}
	if a.AgentReason != "" {
		f.Add("Agent says", "(unverified) "+plain.Quoted(a.AgentReason))
	}
	f.Add("Caller", a.Caller)
	f.Add("Requested", localTime(a.Requested))
	f.Add("Resolved", localTime(a.Resolved))
	f.Add("Reviewer", a.Reviewer)
	f.Add("Channel", a.Channel)
	f.Add("Note", plain.Quoted(a.Note))
	var howToAnswer string
	if a.Status == hitl.Pending && sight.Gone == "" {
		f.Add("Expires", localTime(a.Expires))
		f.AddChoices(a.ApprovalRequested)
		howToAnswer = fmt.Sprintf("Answer with `dragon-head approvals approve %s` or `dragon-head approvals reject %[1]s`.\n", a.ID) + wider(a)
	} else if a.Status == string(events.Approved) {
		f.Add("Covers", plain.Covers(a.ApprovalRequested, a.Choice))
	}

	var out strings.Builder
	fmt.Fprintf(&out, "Approval %s: %s\n", a.ID, termtext.Line(a.Status, maxName))
	for _, fact := range f {
		fmt.Fprintf(&out, "  %-12s %s\n", fact.Label, fact.Value)
		for _, line := range fact.Lines {
			fmt.Fprintf(&out, "    %s\n", line)
		}
	}
	return strings.TrimSuffix(out.String()+howToAnswer, "\n")
}

const listHeader = "ID\tEXPIRES IN\tRULE\tAMOUNT\tACTION\tPAGE\tSESSION\tCHANGED"

func listRow(a seen) []string {
	left := time.Until(a.Expires).Round(time.Second).String()
	changed := strings.Join(plain.ChangeOf(a.Decision, a.Effect).Lines, "; ")
	return []string{a.ID, left, a.Rule, plain.Money(a.Amount), plain.Action(a.Effect), a.Effect.Page.URL, fmt.Sprintf("%.8s", a.Session), cmp.Or(gone(a.sight), changed)}
}

func gone(sight hitl.Sight) string {
	if sight.Gone == "" {
		return ""
	}
	return "It can no longer happen: " + sight.Gone + "."
}

// wider gives the flags that approve a request for more than once, or "" if there are none.
func wider(a hitl.Approval) string {
	var flags []string
	for _, c := range reach.Offered(a.ApprovalRequested)[1:] {
		flag := "--for " + string(c.For)
		if c.Times > 0 {
			flag += fmt.Sprintf(" --times %d", c.Times)
		}
		flags = append(flags, "`"+flag+"`")
	}
	if flags == nil {
		return ""
	}
	return "To cover more, add " + strings.Join(flags, " or ") + ".\n"
}

func outcomeLine(a hitl.Approval) string {
	line := "Approval " + a.ID + " " + a.Status
	if a.Missing > 0 {
		line = fmt.Sprintf("Approval %s has your vote, and needs %d more from someone else", a.ID, a.Missing)
	}
	if a.Reviewer != "" {
		line += " by " + a.Reviewer
	}
	line = termtext.Line(line+": "+plain.Action(a.Effect)+" "+plain.Money(a.Amount), maxDetail)
	if a.For != "" {
		line += "\nIt covers " + plain.Covers(a.ApprovalRequested, a.Choice) + "."
	}
	return line
}

func reasonLine(a hitl.Approval) string {
	return "Approval " + a.ID + ": the agent says (unverified) " + plain.Quoted(a.AgentReason)
}
