package view

import (
	"fmt"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

const (
	shownRows = 10 // of a long table, its header included
	longTable = 30 // rows
)

// shortenTables splits lines into the page with only the first rows of each long table, and the other rows.
// A table of another origin stays whole, since its rows would leave their frame's markers behind.
func shortenTables(lines []*page.Line, origin string) (first, later []*page.Line) {
	for tables := 0; len(lines) > 0; {
		rows := 1
		for edges := cellEdges(lines[0]); edges > 0 && rows < len(lines) && cellEdges(lines[rows]) == edges; {
			rows++
		}
		if rows < longTable || lines[0].Origin != origin {
			first = append(first, lines[:rows]...)
		} else {
			tables++
			first = append(first, lines[:shownRows]...)
			first = append(first, &page.Line{Marker: fmt.Sprintf("%d more rows of table %d: the cursor gives them", rows-shownRows, tables)})
			later = append(later, &page.Line{Marker: fmt.Sprintf("the other rows of table %d", tables)})
			later = append(later, lines[shownRows:rows]...)
		}
		lines = lines[rows:]
	}
	return first, later
}

func cellEdges(l *page.Line) (n int) {
	for _, part := range l.Parts {
		if part.Divider {
			n++
		}
	}
	return n
}
