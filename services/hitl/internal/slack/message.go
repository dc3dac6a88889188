package slack

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
)

const (
	maxSection = 3000 // Slack's limit in characters, kept here in bytes
	maxName    = 200
)

var (
	entities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// unmarked matches text in which mrkdwn finds nothing to format. It has no escape for that.
	unmarked = regexp.MustCompile(`^[\pL\pN]+([,.@_-]? ?[\pL\pN]+)*$`)
)

// escape makes one line with no mention or link, and with no more bytes than a fact may have.
func escape(s string) string {
	escaped := entities.Replace(s)
	for limit := notice.MaxValue; len(escaped) > notice.MaxValue; limit = limit * 9 / 10 {
		escaped = entities.Replace(notice.Shorten(s, limit))
	}
	return escaped
}

func plainText(s string) object  { return object{"type": "plain_text", "text": s, "emoji": false} }
func mrkdwn(s string) object     { return object{"type": "mrkdwn", "text": s, "verbatim": true} }
func section(text object) object { return object{"type": "section", "text": text} }

// message puts text from a page or an agent only in plain_text objects. Its own text member is what a notification shows.
func message(n notice.Notice, console string) object {
	if !n.Pending() && n.For != "" {
		covers := "It covers " + escape(plain.Covers(n.ApprovalRequested, n.Choice)) + "."
		return object{"text": n.Headline(), "blocks": []object{section(resolution(n)), section(plainText(covers))}}
	}
	if !n.Pending() {
		return object{"text": n.Headline(), "blocks": []object{section(resolution(n))}}
	}
	blocks := []object{section(mrkdwn("*" + n.Headline() + "*"))}
	if n.Takeover == nil {
		rule := strings.ReplaceAll(escape(termtext.Line(n.Rule, maxName)), "`", "'")
		blocks = []object{section(mrkdwn(fmt.Sprintf("*%s*\nRule `%s` holds `%s`", n.Headline(), rule, escape(n.Effect.Verb)))), section(plainText(projection(n)))}
	}
	var lines string
	for _, f := range n.Facts() {
		if f.Label == "Risk" { // the projection has it
			continue
		}
		line := f.Label + ": " + escape(f.Value)
		if len(lines)+len(line) > maxSection {
			blocks, lines = append(blocks, section(plainText(strings.TrimSpace(lines)))), ""
		}
		lines += line + "\n"
	}
	// A link, because a link button would send a press.
	blocks = append(blocks, section(plainText(strings.TrimSpace(lines))), section(mrkdwn("<"+entities.Replace(n.Link(console))+"|Open in the console>")))
	if n.Takeover == nil {
		blocks = append(blocks, object{"type": "actions", "elements": buttons(n)})
	}
	return object{"text": n.Headline(), "blocks": blocks}
}

func buttons(n notice.Notice) []object {
	var all []object
	for _, c := range reach.Offered(n.ApprovalRequested) {
		label := plain.Choice(c)
		all = append(all, object{"type": "button", "action_id": actionID(c), "value": n.ID, "text": plainText(strings.ToUpper(label[:1]) + label[1:])})
	}
	all[0]["style"] = "primary"
	return append(all, object{"type": "button", "action_id": reject, "style": "danger", "value": n.ID, "text": plainText("Reject")})
}

func projection(n notice.Notice) string {
	amount, risk := "(not available)", "(not available)"
	p, m := n.Projection, n.Amount
	switch projected := p != nil && p.Amount != nil; {
	case projected && m != nil && m.Currency != "" && m.Currency != "USD":
		amount = fmt.Sprintf("%.2f %s", *p.Amount, m.Currency)
	case projected:
		amount = fmt.Sprintf("$%.2f", *p.Amount)
	case m != nil:
		amount = plain.Money(m)
	}
	if p != nil && p.Risk != "" {
		risk = strings.ToUpper(p.Risk[:1]) + p.Risk[1:]
	}
	return "Projected amount: " + escape(amount) + "\nRisk level: " + escape(risk)
}

func resolution(n notice.Notice) object {
	if n.Reviewer == "" {
		return mrkdwn("*Resolved:* " + n.Status)
	}
	name, id := shown(n.Reviewer)
	name = termtext.Line(name, maxName)
	if id != "" && id != name {
		id = " (Slack user " + id + ")"
	} else {
		id = ""
	}
	if !unmarked.MatchString(name) {
		return plainText("Resolved: " + n.Status + " by " + escape(name) + id)
	}
	return mrkdwn("*Resolved:* " + n.Status + " by *" + name + "*" + id)
}
