package page

import (
	"slices"
	"strings"
)

const (
	maxRowPieces  = 40 // a block with more text runs than this is a section, not a row
	keptRowPieces = 12
	maxNearPieces = 6
)

// roleAndName is what two controls share if they are twins: only their surroundings tell them apart.
type roleAndName struct{ role, name string }

func (c *Control) roleAndName() roleAndName { return roleAndName{c.Role, c.Name} }

// findRows gives each control the text that a person would tell it apart by.
// Where the markup has no row, twins get a card: the largest block around one
// that holds no other. That needs no class names and ignores wrappers.
func (t *Tracker) findRows(p *Page, pieces []string) {
	twins := map[roleAndName][]int{}
	for i, c := range p.Controls {
		twins[c.roleAndName()] = append(twins[c.roleAndName()], i)
	}
	for _, group := range twins {
		for at, i := range group {
			before, after := -1, len(p.Controls)
			if at > 0 {
				before = group[at-1]
			}
			if at+1 < len(group) {
				after = group[at+1]
			}
			c := p.Controls[i]
			formerCard := 0
			if old := t.current.ByRef(c.Ref); old != nil {
				formerCard = old.rowAt
				c.asSkimmed = t.current.Skim != nil && len(group) > 1 && c.isAloneLike(old, pieces, len(p.Controls))
			}
			c.findRow(pieces, [2]int{before, after}, len(group) > 1, t.toldByRow[c.roleAndName()], formerCard)
			if c.Row != nil && len(group) > 1 {
				t.toldByRow[c.roleAndName()] = true
			}
			if c.Row == nil && len(group) > 1 {
				c.Row = textBefore(p.Lines[c.Line], c)
			}
		}
	}
	for _, c := range p.Controls {
		c.findLabels(pieces)
		c.block = nil
	}
}

// isAloneLike reports whether c would have another control's row and nearby text if it had no twins.
func (c *Control) isAloneLike(other *Control, pieces []string, controls int) bool {
	alone := *c
	alone.findRow(pieces, [2]int{-1, controls}, false, false, 0)
	return slices.Equal(alone.Row, other.Row) && alone.near == other.near
}

// findLabels takes the text just before a field in its row, or else just after, and the first of the row. A row is known by all of its text.
func (c *Control) findLabels(pieces []string) {
	if c.Kind == kindRow {
		c.Labels = c.Row
	}
	if c.Value == nil && c.Checked == "" {
		return
	}
	for b := c.block; b != nil && b.pieces[1]-b.pieces[0] <= maxRowPieces; b = b.parent {
		around := pieces[b.pieces[0]:b.pieces[1]]
		if len(around) > 0 && c.Labels == nil && (b.row || len(around) <= maxNearPieces) {
			c.Labels = []string{around[max(0, c.pieces[0]-b.pieces[0]-1)]}
		}
		if b.row {
			c.Labels = append(c.Labels, around[:min(len(around), 1)]...)
			return
		}
	}
}

// findRow looks outward from c, as far as its neighbouring twins.
func (c *Control) findRow(pieces []string, neighbours [2]int, twinned, wasTwinned bool, formerCard int) {
	var smallest, row, card, former *block
	own := c.pieces[1] - c.pieces[0]
	for b := c.block; b != nil && row == nil; b = b.parent {
		size := b.pieces[1] - b.pieces[0] - own
		if size > maxRowPieces || b.controls[0] <= neighbours[0] || b.controls[1] > neighbours[1] {
			break
		}
		if size == 0 {
			if b.row && c.Role == "link" && !twinned {
				break // an entry of a menu
			}
			continue
		}
		if smallest == nil {
			smallest = b
		}
		card = b
		if b.row {
			row = b
		}
		if b.n == formerCard {
			former = b
		}
	}
	text := func(b *block) []string {
		before, after := pieces[b.pieces[0]:c.pieces[0]], pieces[c.pieces[1]:b.pieces[1]]
		all := slices.Concat(before[:min(len(before), keptRowPieces)], after[:min(len(after), keptRowPieces)])
		return all[:min(len(all), keptRowPieces)]
	}
	if smallest != nil && smallest.pieces[1]-smallest.pieces[0] <= maxNearPieces {
		c.near = strings.Join(text(smallest), "\x00")
	}
	switch {
	case row != nil:
	case twinned:
		row = card
	case former != nil: // the last of its twins is still known by its card
		row = former
	case wasTwinned && c.Role != "link", c.Name == "" && c.Role != RoleScrollable && c.near != "":
		row = smallest
	}
	if row != nil {
		c.Row, c.rowAt = text(row), row.n
	}
}

// textBefore is the text between a control and the one before it on its line.
func textBefore(line *Line, c *Control) []string {
	const reach = 200 // keeps a line of thousands of twins linear
	for i, part := range line.Parts[:min(len(line.Parts), reach)] {
		if part.Control == c && i > 0 {
			if text := strings.TrimSpace(line.Parts[i-1].Text); text != "" {
				return []string{text}
			}
		}
	}
	return nil
}
