package page

import (
	"cmp"
	"slices"
	"strings"
)

// Sizes, in bytes of text, up to which side-by-side content stays on one line.
const (
	maxRowText        = 2000
	maxHeadingRowText = 300
	maxFlowText       = 120
)

// block is an element's extent among the page's controls and pieces of text.
type block struct {
	parent           *block
	n                int
	row              bool // a table row or a list item
	controls, pieces [2]int
}

// flattener turns trees into lines.
type flattener struct {
	known map[Ref]*Control // when set, the controls to use in place of new ones

	lines    []*Line
	controls []*Control
	pieces   []string // the text runs and link names, which tell rows apart
	partial  bool
	undrawn  bool
	inert    []*Control
	images   imageSet

	scope
	parts      []Part
	heading    int    // of the line being built
	lastHeader string // the latest heading
}

// scope is what a node inherits.
type scope struct {
	frame   *Frame
	origin  string
	region  Region
	block   *block
	group   string
	label   Ref
	oneLine bool
	isInert bool
}

func (f *flattener) enter(frame *Frame) {
	f.frame, f.origin = frame, cmp.Or(Origin(frame.URL), f.origin)
	f.partial = f.partial || frame.Partial
}

func (f *flattener) node(n *Node) {
	if n.N == 0 {
		f.text(n.Chars, n.Pre)
		return
	}
	outer := f.scope
	if !n.Inline {
		f.separate()
	}
	switch n.Kind {
	case kindFrame:
		f.childFrame(f.frame.Children[n.N])
	case kindImage, kindCell:
		if n.Name != "" && n.Role == "" {
			f.parts = append(f.parts, Part{Text: n.Name, Image: true})
			break
		}
		fallthrough
	default:
		f.element(n)
	}
	if !n.Inline {
		f.oneLine = outer.oneLine
		f.separate()
	}
	f.scope = outer
	if n.Undrawn != "" {
		f.endLine()
		f.marker(n.Undrawn)
		f.undrawn = true
	}
}

func (f *flattener) element(n *Node) {
	f.enterScope(n)
	isRow := n.Kind == kindRow && !n.layout && !n.code && n.size <= maxRowText && (!n.heading || n.size <= maxHeadingRowText)
	b := &block{parent: f.block, n: n.N, row: isRow || n.Kind == kindItem}
	b.controls[0], b.pieces[0] = len(f.controls), len(f.pieces)
	f.block = b
	if n.Role != "" {
		f.control(n)
		if n.Role == RoleScrollable {
			f.separate()
		}
	}
	f.oneLine = f.oneLine || isRow || n.Kind == kindHeading && !n.layout || n.Kind == kindFlow && !n.layout && !n.code && !n.heading && n.size <= maxFlowText
	cells := 0
	for _, child := range n.Children {
		if isRow && child.Kind == kindCell {
			cells++
			if cells > 1 {
				f.parts = append(f.parts, Part{Divider: true})
			}
		}
		f.node(child)
	}
	b.controls[1], b.pieces[1] = len(f.controls), len(f.pieces)
	if n.Kind == kindHeading {
		f.lastHeader = cmp.Or(strings.Join(f.pieces[b.pieces[0]:], " "), f.lastHeader)
	}
}

// enterScope applies what an element says about everything inside it.
func (f *flattener) enterScope(n *Node) {
	f.isInert = f.isInert || n.Inert
	if slices.Contains(f.frame.Dialogs, n.N) {
		f.endLine()
		f.region, f.oneLine = Modal, false
	}
	switch n.Kind {
	case kindHeading:
		if !f.oneLine {
			f.heading = min(max(n.Level, 1), 6)
		}
	case kindLabel:
		f.label = Ref{f.frame.Document, n.For}
	case kindGroup:
		f.group = cmp.Or(n.Name, f.group)
	case kindDialog:
		f.group = cmp.Or(n.Name, "dialog")
		if n.Modal {
			f.endLine()
			f.region = Modal
		}
	case kindMain:
		if f.region == Body {
			f.region = Main
		}
	case kindAside:
		if f.region != Modal {
			f.region = Aside
		}
	}
}

func (f *flattener) childFrame(child *Frame) {
	if child == nil {
		return
	}
	f.endLine()
	origin, header, before := f.origin, f.lastHeader, len(f.lines)
	f.enter(child)
	f.oneLine, f.group, f.lastHeader = false, "", ""
	if child.Problem != "" {
		f.marker("frame " + f.origin + ": " + child.Problem)
	} else if f.origin != origin {
		f.marker("frame " + f.origin)
	}
	for _, n := range child.Roots {
		f.node(n)
	}
	f.endLine()
	if child.Problem == "" && f.origin != origin {
		if len(f.lines) == before+1 {
			f.lines = f.lines[:before]
		} else {
			f.marker("end of frame")
		}
	}
	f.lastHeader = header
}

func (f *flattener) marker(text string) {
	f.lines = append(f.lines, &Line{Marker: text, Region: f.region, Origin: f.origin})
}

func (f *flattener) control(n *Node) {
	ref := Ref{f.frame.Document, n.N}
	c := f.known[ref]
	if c == nil {
		c = &Control{Node: n, Ref: ref, Origin: f.origin, Section: cmp.Or(f.group, f.lastHeader), block: f.block}
		if f.region == Aside && f.group == "" {
			c.Section = "" // the heading above a footer is not the footer's
		}
		c.pieces[0] = len(f.pieces)
		if (n.Role == "link" || n.Role == RoleClickable) && n.Text != "" {
			f.pieces = append(f.pieces, n.Text)
		}
		c.pieces[1] = len(f.pieces)
		if f.isInert && !c.Has("disabled") {
			f.inert = append(f.inert, c)
		}
	}
	f.write(n.Indent, true)
	f.controls = append(f.controls, c)
	f.parts = append(f.parts, Part{Control: c})
}

func (f *flattener) text(chars string, pre bool) {
	for {
		text, rest, broken := strings.Cut(chars, "\n")
		if piece := strings.TrimSpace(text); piece != "" {
			f.pieces = append(f.pieces, piece)
		}
		f.write(text, pre)
		if !broken {
			return
		}
		f.separate()
		chars = rest
	}
}

// write adds text to the line. With pre it keeps its spaces.
func (f *flattener) write(text string, pre bool) {
	if !pre && (len(f.parts) == 0 || f.parts[len(f.parts)-1].Divider) {
		text = strings.TrimLeft(text, " \t")
	}
	if text == "" {
		return
	}
	if i := len(f.parts) - 1; i >= 0 {
		if last := &f.parts[i]; last.Control == nil && !last.Image && !last.Divider && last.label == f.label {
			if !pre && strings.HasSuffix(last.Text, " ") {
				text = strings.TrimPrefix(text, " ")
			}
			last.Text += text
			return
		}
	}
	f.parts = append(f.parts, Part{Text: text, Pre: pre, label: f.label})
}

// separate ends the line, or within a row only the word.
func (f *flattener) separate() {
	if f.oneLine {
		f.write(" ", false)
	} else {
		f.endLine()
	}
}

func (f *flattener) endLine() {
	if len(f.parts) > 0 {
		f.lines = append(f.lines, &Line{Parts: f.parts, Heading: f.heading, Region: f.region, Origin: f.origin})
	}
	f.parts, f.heading = nil, 0
}

// finish drops the text that only repeats a control's name, and the lines that leaves empty.
func (f *flattener) finish() {
	f.endLine()
	f.disableInert()
	names := make(map[Ref]string, len(f.controls))
	for _, c := range f.controls {
		names[c.Ref] = c.Name
	}
	repeats := func(p Part) bool {
		if p.Image && !p.fillsCell {
			return f.images.repeats(p.Text, f.pieces)
		}
		text := strings.TrimSpace(p.Text)
		return p.label.N != 0 && text != "" && strings.Contains(names[p.label], text)
	}
	f.lines = slices.DeleteFunc(f.lines, func(l *Line) bool {
		markIconCells(l.Parts)
		l.Parts = slices.DeleteFunc(l.Parts, repeats)
		return l.blank()
	})
}

func (l *Line) blank() bool {
	return l.Marker == "" && !slices.ContainsFunc(l.Parts, func(p Part) bool { return p.Control != nil || strings.TrimSpace(p.Text) != "" })
}

// disableInert marks the controls that take no input. Behind a modal dialog none does, and its marker says so for all.
func (f *flattener) disableInert() {
	if len(f.inert) == 0 || slices.ContainsFunc(f.lines, func(l *Line) bool { return l.Region == Modal }) {
		return
	}
	for _, c := range f.inert {
		disabled := *c.Node
		disabled.States = append([]string{"disabled"}, c.States...)
		c.Node = &disabled
	}
}
