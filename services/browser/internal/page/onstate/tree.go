package onstate

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
)

// These keep any one node within a call, even if JSON takes six bytes for each of its own.
const (
	maxTextBytes  = 1500
	maxLabelBytes = 400
	maxWordBytes  = 60
	maxTitleBytes = 200
	maxLineBytes  = 8 << 10
)

// node has the shape of Dragon Head 0.4's tree. A control has its own id, a line a negative one, and text 0.
type node struct {
	Role       string            `json:"role"`
	Label      string            `json:"label,omitempty"`
	Children   []node            `json:"children,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
	StableKey  string            `json:"stable_key,omitempty"`
	Ambiguous  bool              `json:"ambiguous"`
	ID         int               `json:"id"`
}

func rootOf(f *view.Filter, p *page.Page) node {
	return node{Role: "#document", Label: view.Clip(f.Aside(p.Title), maxTitleBytes), Attributes: map[string]string{"url": view.Clip(f.URL(p.URL), maxLabelBytes)}}
}

// A stretch is some lines of one frame, and what a plugin is told of them.
type stretch struct {
	lines    []*page.Line
	nodes    []node         // one for a line, or several with the same id for a long one
	leaves   map[int][]node // by line id
	controls map[int]control
}

type control struct {
	*page.Control
	sent  node
	value string // masked and whole
}

// describe masks all that a plugin gets. Otherwise it could respell a secret so that masking misses it.
// The filter also notes suspect phrases, so a plugin that removes one does not keep it from the rules.
func describe(f *view.Filter, lines []*page.Line) stretch {
	defer func(was string) { f.Site = was }(f.Site)
	f.Site = cmp.Or(site.Of(lines[0].Origin), f.Site)
	s := stretch{lines: lines, leaves: map[int][]node{}, controls: map[int]control{}}
	for i, l := range lines {
		line := node{Role: "p", ID: -1 - i}
		if l.Heading > 0 {
			line.Role = "h" + strconv.Itoa(l.Heading)
		}
		leaves := s.leavesOf(f, view.Screen(f, l))
		for s.leaves[line.ID] = leaves; len(leaves) > 0; {
			n := fitting(leaves, maxLineBytes)
			line.Children, leaves = leaves[:n], leaves[n:]
			s.nodes = append(s.nodes, line)
		}
	}
	return s
}

func (s stretch) leavesOf(f *view.Filter, l *page.Line) (leaves []node) {
	var text strings.Builder
	flush := func() {
		for rest := f.Text(text.String()); rest != ""; {
			n := cut(rest)
			leaves, rest = append(leaves, node{Role: "text", Label: rest[:n]}), rest[n:]
		}
		text.Reset()
	}
	for _, part := range l.Parts {
		if part.Control == nil {
			view.AppendText(&text, part)
			continue
		}
		flush()
		c := describeControl(f, part.Control)
		s.controls[c.ID], leaves = c, append(leaves, c.sent)
	}
	flush()
	return leaves
}

// cut is where a text's first node ends: after a word, if there is one to end after.
func cut(text string) int {
	if len(text) <= maxTextBytes {
		return len(text)
	}
	if space := strings.LastIndexByte(text[:maxTextBytes], ' '); space > 0 {
		return space + 1
	}
	n := maxTextBytes
	for !utf8.RuneStart(text[n]) {
		n--
	}
	return n
}

func describeControl(f *view.Filter, c *page.Control) control {
	value := view.Value(f, c)
	attributes := map[string]string{}
	for name, text := range map[string]string{
		"role": view.Clip(c.Role, maxWordBytes), "type": view.Clip(f.Text(c.Type), maxWordBytes), "checked": view.Clip(f.Text(c.Checked), maxWordBytes),
		"href": view.Clip(f.URL(c.Href), maxLabelBytes), "value": view.Clip(value, maxLabelBytes),
	} {
		if text != "" {
			attributes[name] = text
		}
	}
	if c.Has("disabled") {
		attributes["disabled"] = "true"
	}
	label := view.Clip(f.Text(view.Caption(c)), maxLabelBytes)
	return control{c, node{Role: view.Clip(f.Text(c.Tag), maxWordBytes), Label: label, Attributes: attributes, StableKey: c.Key(), ID: c.ID}, value}
}
