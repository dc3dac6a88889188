package plain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// maxFact bounds a fact's value, in characters.
const maxFact = 1000

// Fact is one line of a description. Its label is ours; its value may come from a page or an agent.
type Fact struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Facts is a description, which each channel lays out in its own markup.
type Facts []Fact

// Add appends a fact, unless its value is empty.
func (f *Facts) Add(label, value string) {
	value = termtext.Line(value, maxFact)
	if value != "" {
		*f = append(*f, Fact{label, value})
	}
}

// AddSummary adds what tells one request from another.
func (f *Facts) AddSummary(r events.ApprovalRequested) {
	f.Add("Action", Action(r.Effect))
	f.Add("Site", Host(r.Effect))
	f.Add("Amount", Money(r.Amount))
}

// AddChoices adds what each way of approving a request would cover.
func (f *Facts) AddChoices(r events.ApprovalRequested) {
	for _, c := range reach.Offered(r) {
		label := "For " + string(c.For)
		if c.For == events.ForOnce {
			label = "Covers"
		}
		f.Add(label, Covers(r, c))
	}
}

// AddDetails adds why a request is held and what it would send, with at most maxFields of its fields.
func (f *Facts) AddDetails(r events.ApprovalRequested, maxFields int) {
	e := r.Effect
	if r.Projection != nil {
		f.Add("Risk", r.Projection.Risk)
	}
	if e.Is(events.EffectWidening) {
		f.Add("Adds", limits.Beyond(e.Session.Limits, e.Widens))
	}
	f.Add("Rule", strings.TrimSuffix(r.Rule+": "+r.Reason, ": "))
	f.Add("Class", Class(r.Decision))
	f.Add("Changed", Changed(e))
	if e.Trigger != nil {
		f.Add("Sent after", Trigger(e.Trigger))
	}
	if e.Session.Task != "" {
		f.Add("Task", "(unverified) "+Quoted(e.Session.Task))
	}
	f.Add("Needs", Needs(r.Terms))
	f.Add("Flags", strings.Join(e.Session.Flags, ", "))
	if e.Withheld {
		f.Add("Not shown", "the fields, because a person was driving; the console has them while this waits")
	}
	f.Add("Page", e.Page.URL)
	f.Add("Title", Quoted(e.Page.Title))
	if v := e.Value; v != nil {
		f.Add("Enters", fmt.Sprintf("%s, length %d", v.Kind, v.Length))
		f.Add("Files", strings.Join(v.Files, ", "))
		f.Add("Seen on", strings.Join(v.Sites, ", "))
	}
	if t := e.Target; t != nil {
		f.Add("Row", Quoted(t.Row))
		f.Add("Link", t.Href)
		if t.Form != nil {
			f.Add("Form", t.Form.Method+" "+t.Form.Action)
		}
	}
	if e.Request != nil {
		f.Add("Part not read", e.Request.Unread)
	}
	fields := Fields(e)
	for _, field := range fields[:min(len(fields), maxFields)] {
		f.Add("Field", termtext.Line(field.Name, maxName)+" = "+cmp.Or(Quoted(field.Value), `""`))
	}
	if more := len(fields) - maxFields; more > 0 {
		f.Add("Not shown", fmt.Sprintf("%d more of the fields; the console has them", more))
	}
}
