package notice

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// These limits keep every message within what Slack and Teams accept.
const (
	MaxValue  = 400 // bytes
	maxFields = 8
	maxName   = 60 // characters
)

// Fact is one line of a message. Its label is ours; its value is borrowed, and not escaped for any markup.
type Fact struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

type facts []Fact

func (f *facts) add(label, value string) {
	value = termtext.Line(value, MaxValue)
	if value != "" {
		*f = append(*f, Fact{label, Cut(value, MaxValue)})
	}
}

// Cut shortens s to a number of bytes and a "…".
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// Facts is what a reviewer needs in order to decide or, once there is an outcome, to tell which request had it.
func (n Notice) Facts() []Fact {
	var f facts
	if n.Takeover != nil {
		f.add("Site", plain.HostOf(n.Takeover.URL))
		f.add("Agent says (unverified)", plain.Quoted(n.Takeover.Reason))
	} else {
		f.add("Action", plain.Action(n.Effect))
		f.add("Site", plain.Host(n.Effect))
		f.add("Amount", plain.Money(n.Amount))
	}
	f.add("Asked by", n.Caller)
	if !n.Pending() {
		f.add("Reviewer", n.Reviewer)
		f.add("Note", plain.Quoted(n.Note))
		return f
	}
	if n.Takeover == nil {
		f.grounds(n)
		f.effect(n.Effect)
	}
	f.add("Expires", n.Expires.UTC().Format(time.DateTime)+" UTC")
	return f
}

func (f *facts) grounds(n Notice) {
	if n.Projection != nil {
		f.add("Risk", n.Projection.Risk)
	}
	f.add("Rule", strings.TrimSuffix(n.Rule+": "+n.Reason, ": "))
	f.add("Covers", plain.Reach(n.Terms))
	f.add("Needs", plain.Needs(n.Terms))
	if len(n.Votes) > 0 && n.Terms != nil {
		f.add("Votes", fmt.Sprintf("%d of %d: %s", len(n.Votes), n.Terms.Quorum, strings.Join(n.Voters(), ", ")))
	}
}

// Voters names those who have approved towards a quorum.
func (n Notice) Voters() []string {
	var names []string
	for _, v := range n.Votes {
		names = append(names, v.Reviewer)
	}
	return names
}

func (f *facts) effect(e events.Effect) {
	f.add("Flags", strings.Join(e.Session.Flags, ", "))
	if e.Withheld {
		f.add("Not shown", plain.Withheld)
	}
	f.add("Page", e.Page.URL)
	f.add("Title", plain.Quoted(e.Page.Title))
	if v := e.Value; v != nil {
		f.add("Enters", fmt.Sprintf("%s, length %d %s", v.Kind, v.Length, strings.Join(v.Files, ", ")))
	}
	var fields []events.Field
	if t := e.Target; t != nil {
		f.add("Row", plain.Quoted(t.Row))
		f.add("Link", t.Href)
		if t.Form != nil {
			f.add("Form", t.Form.Method+" "+t.Form.Action)
			fields = t.Form.Fields
		}
	}
	if r := e.Request; r != nil {
		f.add("Not read", r.Unread)
		fields = r.Fields
	}
	for _, field := range fields[:min(len(fields), maxFields)] {
		f.add("Field", termtext.Line(field.Name, maxName)+" = "+cmp.Or(plain.Quoted(field.Value), `""`))
	}
	if more := len(fields) - maxFields; more > 0 {
		f.add("Not shown", fmt.Sprintf("%d more of the fields; the console has them", more))
	}
}
