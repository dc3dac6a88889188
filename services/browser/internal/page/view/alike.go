package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// worthGrouping is the shortest run of like clickables that is given as one. A rating's stars stay apart.
const worthGrouping = 12

// groupAlike replaces each long run of nameless clickables that only their ids tell apart, such as a calendar's squares, by its first, which names the others' ids.
func groupAlike(l *page.Line) *page.Line {
	if len(l.Parts) < worthGrouping {
		return l
	}
	grouped := *l
	grouped.Parts = make([]page.Part, 0, len(l.Parts))
	for rest := l.Parts; len(rest) > 0; {
		controls, parts := alikeRun(rest)
		if controls < worthGrouping {
			grouped.Parts = append(grouped.Parts, rest[:parts]...)
		} else {
			first, node := *rest[0].Control, *rest[0].Control.Node
			node.States = slices.Concat([]string{fmt.Sprintf("first of %d alike with ids %d to %d", controls, first.ID, first.ID+controls-1)}, node.States)
			first.Node = &node
			grouped.Parts = append(grouped.Parts, page.Part{Control: &first})
		}
		rest = rest[parts:]
	}
	return &grouped
}

// alikeRun counts the like clickables with consecutive ids that some parts start with, and the parts that they take up, which is at least one.
func alikeRun(all []page.Part) (controls, parts int) {
	first := all[0].Control
	for i, part := range all {
		c := part.Control
		if c == nil && i > 0 && !part.Divider && strings.TrimSpace(part.Text) == "" {
			continue
		}
		if c == nil || c.Role != page.RoleClickable || c.Name+c.Text+c.Checked != "" || c.Value != nil ||
			c.ID != first.ID+controls || c.Hint != first.Hint || c.Icon != first.Icon || !slices.Equal(c.States, first.States) {
			break
		}
		controls, parts = controls+1, i+1
	}
	return controls, max(parts, 1)
}
