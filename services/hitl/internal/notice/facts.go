package notice

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// MaxValue keeps every message within what Slack and Teams accept. It is in bytes.
const MaxValue = 400

// Facts is what a reviewer needs in order to decide or, once there is an outcome, to tell which request had it.
func (n Notice) Facts() plain.Facts {
	var f plain.Facts
	if n.Takeover != nil {
		f.Add("Site", plain.HostOf(n.Takeover.URL))
		f.Add("Agent says (unverified)", plain.Quoted(n.Takeover.Reason))
	} else {
		if n.Pending() {
			f.AddLead(n.ApprovalRequested, plain.Brief)
		}
		f.AddSummary(n.ApprovalRequested)
	}
	f.Add("Asked by", n.Caller)
	if n.Pending() {
		if n.Takeover == nil {
			f.AddDetails(n.ApprovalRequested, n.Session, plain.Brief)
			f.AddChoices(n.ApprovalRequested)
		}
		if len(n.Votes) > 0 && n.Terms != nil {
			f.Add("Votes", fmt.Sprintf("%d of %d: %s", len(n.Votes), n.Terms.Quorum, strings.Join(n.Voters(), ", ")))
			f.AddVotes(slices.DeleteFunc(slices.Clone(n.Votes), func(v events.ApprovalVoted) bool { return v.Note == "" }))
		}
		f.Add("Expires", n.Expires.UTC().Format(time.DateTime)+" UTC")
	} else {
		f.Add("Reviewer", n.Reviewer)
		if n.For != "" {
			f.Add("Covers", plain.Covers(n.ApprovalRequested, n.Choice))
		}
		f.Add("Note", plain.Quoted(n.Note))
	}
	for i, fact := range f {
		f[i].Value = Shorten(fact.Value, MaxValue)
	}
	return f
}

// Shorten takes the middle out of a text of over limit bytes. Addresses, like sentences, often differ only at their ends.
func Shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	half := (limit - len("…")) / 2
	return strings.ToValidUTF8(s[:half], "") + "…" + strings.ToValidUTF8(s[len(s)-half:], "")
}

// Voters names those who have approved towards a quorum.
func (n Notice) Voters() []string {
	var names []string
	for _, v := range n.Votes {
		names = append(names, v.Reviewer)
	}
	return names
}
