package onstate

import (
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// rebuild makes lines of a plugin's nodes. A line that came back as it went is the page's own.
// A node is a control only if the stretch has one with its id, and only once; all else is text.
func (s stretch) rebuild(nodes []node) []*page.Line {
	var lines []*page.Line
	from, used := s.lines[0], map[int]bool{}
	for len(nodes) > 0 {
		first, n := nodes[0], 1
		sent, known := s.leaves[first.ID]
		for known && n < len(nodes) && nodes[n].ID == first.ID {
			n++
		}
		leaves := s.flatten(nil, nodes[:n], used)
		nodes = nodes[n:]
		if known {
			from = s.lines[-1-first.ID]
		}
		switch heading := headingOf(first.Role, from, known); {
		case known && heading == from.Heading && slices.EqualFunc(leaves, sent, sameLeaf):
			lines = append(lines, from)
		case len(leaves) > 0:
			line := &page.Line{Heading: heading, Region: from.Region, Origin: from.Origin}
			for _, leaf := range leaves {
				line.Parts = append(line.Parts, s.part(leaf))
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func headingOf(role string, from *page.Line, known bool) int {
	level := 1 + slices.Index([]string{"h1", "h2", "h3", "h4", "h5", "h6"}, role)
	if level == 0 && known && from.Heading > 6 && role != "p" { // ARIA has deeper ones
		return from.Heading
	}
	return level
}

// flatten lists the controls and texts under some nodes. The JSON decoder has bounded the depth.
func (s stretch) flatten(leaves, nodes []node, used map[int]bool) []node {
	for _, n := range nodes {
		_, isControl := s.controls[n.ID]
		switch {
		case isControl && !used[n.ID]:
			used[n.ID], leaves = true, append(leaves, n)
		case len(n.Children) > 0:
			leaves = s.flatten(leaves, n.Children, used)
		case n.Label != "":
			leaves = append(leaves, node{Label: n.Label})
		}
	}
	return leaves
}

// sameLeaf compares all that a plugin can change.
func sameLeaf(a, b node) bool {
	return a.ID == b.ID && a.Label == b.Label && a.Attributes["value"] == b.Attributes["value"]
}

func (s stretch) part(leaf node) page.Part {
	c, ok := s.controls[leaf.ID]
	if !ok {
		return page.Part{Text: leaf.Label}
	}
	if sameLeaf(leaf, c.sent) {
		return page.Part{Control: c.Control}
	}
	edited, facts := *c.Control, *c.Node
	edited.Node, edited.Edited = &facts, true
	facts.Name, facts.Text = leaf.Label, ""
	// The old name may be why the value is masked, so the copy holds only the masked one.
	if value := leaf.Attributes["value"]; c.Value != nil {
		facts.Secret, facts.Field, facts.Value = false, "", &value
		if value == c.sent.Attributes["value"] {
			facts.Value = &c.value
		}
	}
	return page.Part{Control: &edited}
}

// trimContexts takes what a plugin has removed out of the row and section that the JSON state gives with each control.
func trimContexts(before, after []*page.Line) []*page.Line {
	went, came := textOnlyIn(before, after), textOnlyIn(after, before)
	if went == "" {
		return after
	}
	known := map[string]bool{}
	gone := func(text string) bool {
		is, ok := known[text]
		if !ok {
			words := strings.Join(strings.Fields(strings.TrimSuffix(text, "…")), " ")
			is = strings.Contains(went, words) && !strings.Contains(came, words)
			known[text] = is
		}
		return is
	}
	for i, l := range after {
		for j, part := range l.Parts {
			if c := part.Control; c != nil && (gone(c.Section) || slices.ContainsFunc(c.Row, gone)) {
				trimmed, line := *c, *after[i]
				trimmed.Row = slices.DeleteFunc(slices.Clone(c.Row), gone)
				if gone(c.Section) {
					trimmed.Section = ""
				}
				line.Parts = slices.Clone(line.Parts)
				line.Parts[j].Control, after[i] = &trimmed, &line
			}
		}
	}
	return after
}

func textOnlyIn(lines, others []*page.Line) string {
	shared := make(map[*page.Line]bool, len(others))
	for _, l := range others {
		shared[l] = true
	}
	var text strings.Builder
	for _, l := range lines {
		if !shared[l] {
			text.WriteString(l.Plain() + " ")
		}
	}
	return text.String()
}
