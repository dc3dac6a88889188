package plain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// maxFact bounds a fact's value, in characters.
	maxFact = 1000
	// In brief, there are at most maxBrief changes and as many fields, and a changed value has briefValue bytes.
	maxBrief, briefValue = 8, 140
)

// Fact is one line of a description. Its label is ours; its value may come from a page or an agent.
type Fact struct {
	Label string `json:"label"`
	Value string `json:"value"`
	// Lines follow it, for a long value or a diff. Each starts with a mark of ours.
	Lines []string `json:"-"`
}

// Facts is a description, which each channel lays out in its own markup.
type Facts []Fact

// Depth is how much of each value a description gives.
type Depth bool

// A chat message is brief. One who decides gets all.
const (
	Brief Depth = false
	Whole Depth = true
)

// Add appends a fact, unless its value is empty.
func (f *Facts) Add(label, value string) {
	value = termtext.Line(value, maxFact)
	if value != "" {
		*f = append(*f, Fact{Label: label, Value: value})
	}
}

// addExact is Add for a line that is safe already, and must be neither cut nor respaced.
func (f *Facts) addExact(label, value string, lines ...string) {
	if value != "" {
		*f = append(*f, Fact{label, value, lines})
	}
}

// AddLead adds what a request does and why it is held, and then what the agent changed.
func (f *Facts) AddLead(r events.ApprovalRequested, depth Depth) {
	f.Add("Does", Does(r.Decision, r.Effect))
	f.Add("Held because", Why(r.Decision))
	changed, more := ChangedFields(r.Effect), r.Effect.MoreChanged
	if depth == Brief && len(changed) > maxBrief {
		changed, more = changed[:maxBrief], more+len(changed)-maxBrief
	}
	for _, c := range changed {
		switch {
		case depth == Brief:
			f.addExact("Changed", changeLine(c, briefValue))
		case IsLong(c.Old) || IsLong(c.New):
			f.addExact("Changed", strings.TrimSpace(termtext.Line(c.Label, maxFact)+": "+Caveat(c)), diffLines(c)...)
		default:
			f.addExact("Changed", ChangeLine(c))
		}
	}
	if more > 0 {
		f.Add("Changed", fmt.Sprintf("and %d more fields", more))
	}
}

// Caveat says what a diff lacks, or gives "".
func Caveat(c events.ChangedField) string {
	switch {
	case c.Partial:
		return "(only part of the text is shown)"
	case c.OldUnknown:
		return "(the page did not show the old value)"
	}
	return ""
}

func diffLines(c events.ChangedField) (lines []string) {
	for _, hunk := range Diff(c) {
		if hunk.Folded {
			lines = append(lines, fmt.Sprintf("@ %d unchanged lines", len(hunk.Lines)))
			continue
		}
		for _, line := range hunk.Lines {
			lines = append(lines, line.String())
		}
	}
	return lines
}

// AddSummary adds what tells one request from another.
func (f *Facts) AddSummary(r events.ApprovalRequested) {
	f.addExact("Action", Action(r.Effect))
	f.Add("Site", Host(r.Effect))
	if r.Amount != nil && r.Amount.Guessed {
		f.Add("Amount", sum(r.Amount)+" (a guess from the text of the page)")
	} else {
		f.Add("Amount", Money(r.Amount))
	}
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

// AddDetails adds where a request comes from and what it would send.
func (f *Facts) AddDetails(r events.ApprovalRequested, session string, depth Depth) {
	e := r.Effect
	if e.Session.Task != "" {
		f.Add("Task", "(unverified) "+Quoted(e.Session.Task))
	}
	f.addExact("Page", termtext.Line(e.Page.URL, maxURL))
	f.Add("Title", Quoted(e.Page.Title))
	f.Add("Session", session)
	if r.Projection != nil {
		f.Add("Risk", r.Projection.Risk)
	}
	if e.Is(events.EffectWidening) {
		f.Add("Adds", limits.Beyond(e.Session.Limits, e.Widens))
	}
	f.Add("Rule", r.Rule)
	f.Add("Class", string(r.Class))
	if e.Trigger != nil {
		f.Add("Sent after", Trigger(e.Trigger))
	}
	f.Add("Needs", Needs(r.Terms))
	f.Add("Flags", strings.Join(e.Session.Flags, ", "))
	if e.Withheld && Fields(e) == nil {
		f.Add("Not shown", "the fields, because a person was driving; the console has them while this waits")
	}
	if v := e.Value; v != nil {
		f.Add("Enters", fmt.Sprintf("%s, length %d", v.Kind, v.Length))
		f.Add("Files", strings.Join(v.Files, ", "))
		f.Add("Seen on", strings.Join(v.Sites, ", "))
	}
	if t := e.Target; t != nil {
		f.Add("Row", Quoted(t.Row))
		f.addExact("Link", termtext.Line(t.Href, maxURL))
		if t.Form != nil {
			f.addExact("Form", termtext.Line(t.Form.Method+" "+t.Form.Action, maxURL))
		}
	}
	if e.Request != nil {
		f.Add("Part not read", e.Request.Unread)
	}
	f.addFields(e, depth)
}

func (f *Facts) addFields(e events.Effect, depth Depth) {
	fields, more := Fields(e), 0
	if depth == Brief && len(fields) > maxBrief {
		fields, more = fields[:maxBrief], len(fields)-maxBrief
	}
	for _, field := range fields {
		name := termtext.Line(field.Name, maxFact)
		switch {
		case depth == Brief:
			f.Add("Field", termtext.Line(field.Name, maxName)+" = "+cmp.Or(Quoted(field.Value), `""`))
		case !IsLong(field.Value):
			f.addExact("Field", name+" = "+cmp.Or(exact(field.Value), `""`))
		case InDiff(e, field.Value):
			f.addExact("Field", name+" = the changed text above")
		default:
			lines := Lines(field.Value)
			for i := range lines {
				lines[i] = "| " + lines[i]
			}
			f.addExact("Field", name+" =", lines...)
		}
	}
	if more > 0 {
		f.Add("Not shown", fmt.Sprintf("%d more of the fields; the console has them", more))
	}
}

// InDiff reports whether a long value is in plain view as the new text of a changed field.
func InDiff(e events.Effect, value string) bool {
	value = strings.ReplaceAll(value, "\r\n", "\n")
	return IsLong(value) && slices.ContainsFunc(e.Changed, func(c events.ChangedField) bool {
		return strings.ReplaceAll(c.New, "\r\n", "\n") == value && !slices.ContainsFunc(Diff(c), func(h Hunk) bool { return h.Folded })
	})
}

// Vote says who has approved towards a quorum, with their note.
func Vote(v events.ApprovalVoted) string {
	text := termtext.Line(v.Reviewer+" through "+v.Channel, maxFact)
	if v.Note != "" {
		text += ": " + exact(strings.Join(strings.Fields(v.Note), " "))
	}
	return text
}

// AddVotes adds each approval that a quorum has so far.
func (f *Facts) AddVotes(votes []events.ApprovalVoted) {
	for _, v := range votes {
		f.addExact("Vote", Vote(v))
	}
}
