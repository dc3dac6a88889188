// Package noticetest makes notices that are as long and as full of markup as a page can make them.
package noticetest

import (
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
)

// Bold is among the markup.
const Bold = "*bold*"

var pieces = []string{Bold, "<!channel>", "<@U1>", "&", "&lt;", `"`, `\`, "\n*Resolved:* ", "\u202e", "\U000e0041", "𝕏", "é", "\xff", "[a](b)", "{{DATE(", "{{TIME("}

// Each calls check with a pending and a resolved approval and takeover, for each kind of markup in each of several lengths.
func Each(check func(notice.Notice)) {
	for _, piece := range append(slices.Clone(pieces), strings.Join(pieces, "")) {
		for _, count := range []int{0, 1, 79, 2000} {
			for _, status := range []string{approval.Pending, string(events.Rejected)} {
				s := strings.Repeat(piece, count)
				n := filled(s)
				n.Status = status
				check(n)
				n.Takeover = &events.TakeoverRequested{Reason: s, URL: s}
				check(n)
			}
		}
	}
}

func filled(s string) (n notice.Notice) {
	fields := slices.Repeat([]events.Field{{Name: s, Value: s}}, 20)
	n.ID, n.Session, n.Caller, n.Reviewer, n.Note, n.Votes = "3f1c", "s", s, s, s, []events.ApprovalVoted{{Reviewer: s}}
	n.Decision = events.Decision{
		Rule: "pay", Reason: s, Amount: &events.Money{Value: s}, Projection: &events.Projection{Risk: "high"},
		Terms: &events.ApprovalTerms{Approvers: []string{s}, Quorum: 2},
	}
	n.Effect = events.Effect{
		Verb: "click", Page: events.Page{URL: s, Title: s}, Value: &events.Value{Files: []string{s}, Sites: []string{s}}, Session: events.SessionFacts{Flags: []string{s}},
		Target:  &events.Target{Name: s, Row: s, Href: s, Form: &events.Form{Action: s, Fields: fields}},
		Request: &events.Request{URL: s, Host: s, Unread: s, Fields: fields},
	}
	return n
}
