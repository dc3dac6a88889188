package page

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/site"
)

const (
	// maxColumnLabel is the longest heading, in bytes, that labels the cells below it.
	maxColumnLabel = 60
	// changeReach is how many bytes of text on each side a change can bear on.
	changeReach = 1500
)

// Coverer masks what no single text of a page gives away: a value that is split over several nodes, and a token that
// only its surroundings show to be one. It works on the tree, so that whatever is made from that has none of the pieces.
type Coverer struct {
	masker    *mask.Masker
	documents map[string]*coveredFrame
}

// Spot is a text of one element.
type Spot struct {
	N    int
	Text string
}

type coveredFrame struct {
	from, to *Frame
	version  int
	pieces   []mask.Piece
	shown    map[*Node]string // what stands for each covered node's text
	spots    map[Spot]Cover
}

// Cover is what stands for a piece of a split value.
type Cover struct {
	Outline string // in the outline, where the value's placeholder is shown once
	Alone   string // in the form of Marked
}

// Marked is a cut's placeholder as the page's script takes it: one that continues a value follows a noncharacter.
func Marked(c mask.Cut) string {
	if c.Continues {
		return "\uFDD0" + c.Placeholder
	}
	return c.Placeholder
}

// NewCoverer returns a coverer that has seen nothing.
func NewCoverer(masker *mask.Masker) *Coverer { return &Coverer{masker: masker} }

// Spots returns what is covered in a document. The map does not change.
func (c *Coverer) Spots(document string) map[Spot]Cover {
	if covered := c.documents[document]; covered != nil {
		return covered.spots
	}
	return nil
}

// Apply returns a tree with the pieces replaced. It returns the same tree as before if nothing has changed.
func (c *Coverer) Apply(root *Frame) *Frame {
	for {
		version, documents := c.masker.Version(), map[string]*coveredFrame{}
		covered := c.frame(root, documents)
		c.documents = documents
		// One frame may have taught the masker a token that an earlier one holds in pieces.
		if len(root.Children) == 0 || version == c.masker.Version() {
			return covered
		}
	}
}

func (c *Coverer) frame(f *Frame, documents map[string]*coveredFrame) *Frame {
	if f.Document == "" {
		return f
	}
	children := make(map[int]*Frame, len(f.Children))
	for _, n := range slices.Sorted(maps.Keys(f.Children)) {
		children[n] = c.frame(f.Children[n], documents)
	}
	last := cmp.Or(c.documents[f.Document], &coveredFrame{})
	now := *last
	if last.from != f || last.version != c.masker.Version() {
		now = c.cover(f, last)
	}
	documents[f.Document] = &now
	if last.from == f && maps.Equal(last.shown, now.shown) && maps.Equal(last.to.Children, children) {
		now.to = last.to
		return now.to
	}
	to := *f
	to.Children, now.to = children, &to
	if len(now.shown) > 0 {
		to.Roots, _ = replaced(f.Roots, now.shown)
	}
	return now.to
}

// cover finds a frame's pieces. One that was covered stays so while its text stays, even if the rest of its value has gone.
func (c *Coverer) cover(f *Frame, last *coveredFrame) coveredFrame {
	g := gatherer{pieces: make([]mask.Piece, 0, len(last.pieces)+16), sources: make([]source, 0, len(last.pieces)+16)}
	g.nodes(f.Roots, 0, "")
	before, where := last.spots, site.Of(f.URL)
	var cuts []mask.Cut
	version := c.masker.Version()
	// Most changes are small and near nothing masked. The whole page is searched only if the change's surroundings hold something.
	if version != last.version || len(before) > 0 || c.mayHoldAny(g.pieces, last.pieces) {
		cuts = c.masker.Tokens(g.pieces, where)
		version = c.masker.Version()
		cuts = mask.Ordered(append(c.masker.Split(g.pieces, where), cuts...))
	}
	covered := coveredFrame{from: f, version: version, pieces: g.pieces, shown: map[*Node]string{}, spots: map[Spot]Cover{}}
	if len(cuts) == 0 && len(before) == 0 {
		return covered
	}
	alone := mask.Replace(g.pieces, cuts, Marked)
	outline := mask.Replace(g.pieces, cuts, func(cut mask.Cut) string {
		switch p := g.pieces[cut.Piece]; {
		case !cut.Continues || p.Field:
			return cut.Placeholder
		case p.Gap == mask.NoGap && cut.Start <= 1 && g.sources[cut.Piece].node.N == 0:
			return ""
		}
		return "…"
	})
	for i, p := range g.pieces {
		source := g.sources[i]
		spot := Spot{source.owner, p.Text}
		cover, found := before[spot]
		if alone[i] != "" {
			cover, found = Cover{outline[i], alone[i]}, true
		}
		if found && !source.node.Secret {
			covered.shown[source.node], covered.spots[spot] = cover.Outline, cover
		}
	}
	return covered
}

// mayHoldAny reports whether the pieces that have changed, with their neighbours, may hold a split value or a token.
func (c *Coverer) mayHoldAny(pieces, old []mask.Piece) bool {
	from, to := 0, len(pieces)
	for from < min(len(pieces), len(old)) && pieces[from] == old[from] {
		from++
	}
	for end := len(old); to > from && end > from && pieces[to-1] == old[end-1]; end-- {
		to--
	}
	if from == to && len(pieces) == len(old) {
		return false
	}
	if to-from > len(pieces)/2 {
		return true
	}
	// Texts and fields are read apart, so each kind has its own neighbours.
	var near []mask.Piece
	for _, side := range []struct{ at, step int }{{from - 1, -1}, {to, 1}} {
		texts, fields := changeReach, changeReach
		for i := side.at; i >= 0 && i < len(pieces); i += side.step {
			left := &texts
			if pieces[i].Field {
				left = &fields
			}
			if *left > 0 {
				near = append(near, pieces[i])
				*left -= len(strings.TrimSpace(pieces[i].Text))
			}
		}
		if side.step < 0 {
			slices.Reverse(near)
			near = append(near, pieces[from:to]...)
		}
	}
	return c.masker.MayHold(near)
}

// gatherer lists the texts of a tree in order.
type gatherer struct {
	pieces  []mask.Piece
	sources []source
	gap     mask.Gap
	columns []string // the headings of the table that it is in
}

// source is the node that a piece is from, and the number of the element that holds it.
type source struct {
	node  *Node
	owner int
}

func (g *gatherer) add(p mask.Piece, n *Node, owner int) {
	if p.Text != "" {
		p.Gap, g.gap = g.gap, mask.NoGap
		g.pieces, g.sources = append(g.pieces, p), append(g.sources, source{n, owner})
	}
}

func (g *gatherer) nodes(nodes []*Node, owner int, label string) {
	cell := 0
	for _, n := range nodes {
		own := label
		if n.Kind == kindCell && cell < len(g.columns) {
			own = g.columns[cell]
			cell++
		}
		if n.N == 0 {
			g.add(mask.Piece{Text: n.Chars, Label: label}, n, owner)
		} else {
			g.element(n, own)
		}
	}
}

func (g *gatherer) element(n *Node, label string) {
	edge := mask.BoxGap
	if n.Inline && n.Value == nil && (n.Role == "" || n.Role == "link" || n.Role == RoleClickable) {
		edge = mask.NoGap
	}
	if n.Kind != kindRow && n.layout {
		if i := slices.IndexFunc(n.Children, func(child *Node) bool { return child.Kind == kindRow }); i >= 0 {
			edge = mask.TableGap
			if g.columns == nil {
				g.columns = headings(n.Children[i])
			}
		}
	}
	g.gap = max(g.gap, edge)
	switch {
	case n.Value != nil && n.Tag != "select":
		g.add(mask.Piece{Text: *n.Value, Label: cmp.Or(n.Name, label, n.Field), Field: true, Slot: n.Slot}, n, n.N)
	case n.Role != "" && n.Children == nil:
		g.add(mask.Piece{Text: cmp.Or(n.Text, n.Name), Label: label, Public: n.Role == "link"}, n, n.N)
	}
	outer := g.columns
	if n.Kind == kindRow && n.layout {
		g.columns = nil // it may hold tables of its own
	}
	g.nodes(n.Children, n.N, label)
	g.gap = max(g.gap, edge)
	// A table's head and body share their headings, which end with the element around both.
	if n.Kind == kindRow || edge != mask.TableGap && n.layout {
		g.columns = nil
		if n.Kind == kindRow {
			g.columns = outer
		}
	}
}

// headings is the text of a table's first row, or none if that has numbers, and so is no row of headings.
func headings(row *Node) []string {
	texts := []string{}
	for _, cell := range row.Children {
		if cell.Kind != kindCell {
			continue
		}
		if cell.size > maxColumnLabel {
			return []string{}
		}
		texts = append(texts, textOf(cell))
	}
	if slices.ContainsFunc(texts, func(text string) bool { return len(text)-len(withoutDigits(text)) > 3 }) {
		return []string{}
	}
	return texts
}

func textOf(n *Node) string {
	text := n.Chars + n.Text
	for _, child := range n.Children {
		text += textOf(child)
	}
	return text
}

// replaced copies the nodes that have a new text, and those around them.
func replaced(nodes []*Node, shown map[*Node]string) (out []*Node, changed bool) {
	out = nodes
	for i, n := range nodes {
		children, inside := replaced(n.Children, shown)
		text, covered := shown[n]
		if !inside && !covered {
			continue
		}
		m := *n
		m.Children = children
		switch {
		case !covered:
		case n.N == 0:
			m.Chars = text
		case n.Value != nil:
			m.Value, m.Uncovered = &text, cmp.Or(n.Uncovered, n.Value)
		case n.Text == "":
			m.Name = text
		default:
			m.Text, m.Name = text, text
		}
		m.Measure()
		if !changed {
			out, changed = slices.Clone(nodes), true
		}
		out[i] = &m
	}
	return out, changed
}
