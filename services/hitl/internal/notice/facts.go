package notice

import (
	"fmt"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
)

// These limits keep every message within what Slack and Teams accept.
const (
	MaxValue  = 400 // bytes
	maxFields = 8
)

// Facts is what a reviewer needs in order to decide or, once there is an outcome, to tell which request had it.
func (n Notice) Facts() plain.Facts {
	var f plain.Facts
	if n.Takeover != nil {
		f.Add("Site", plain.HostOf(n.Takeover.URL))
		f.Add("Agent says (unverified)", plain.Quoted(n.Takeover.Reason))
	} else {
		f.AddSummary(n.ApprovalRequested)
	}
	f.Add("Asked by", n.Caller)
	if n.Pending() {
		if n.Takeover == nil {
			f.AddDetails(n.ApprovalRequested, maxFields)
			f.AddChoices(n.ApprovalRequested)
		}
		if len(n.Votes) > 0 && n.Terms != nil {
			f.Add("Votes", fmt.Sprintf("%d of %d: %s", len(n.Votes), n.Terms.Quorum, strings.Join(n.Voters(), ", ")))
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
		if len(fact.Value) > MaxValue {
			f[i].Value = strings.ToValidUTF8(fact.Value[:MaxValue], "") + "…"
		}
	}
	return f
}

// Voters names those who have approved towards a quorum.
func (n Notice) Voters() []string {
	var names []string
	for _, v := range n.Votes {
		names = append(names, v.Reviewer)
	}
	return names
}
