package extract

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Limits on a table once its spans are spelt out.
const (
	maxColumns    = 256
	maxSlots      = 1_000_000
	maxHeaderRows = 8
)

// Row is one row of a table, as it is marked up.
type Row struct {
	Group int  // its thead, tbody or tfoot, which no cell spans out of
	Head  bool // that is a thead
	Cells []Cell
}

// Cell is one cell.
type Cell struct {
	Value
	Header     bool
	Column     int // where it starts, from 1; 0 for the next free place
	Cols, Rows int // its spans; no Rows means the rest of its group
}

// Table lays rows out, and returns each column's heading and the rows below.
// A cell that spans is in each place that it covers; a place with no cell is nil.
func Table(rows []Row) (headings []string, body [][]*Value, partial bool) {
	grid, partial := layOut(rows)
	heads, width := headerRows(rows[:len(grid)]), 0
	for _, line := range grid {
		width = max(width, len(line))
	}
	headings = make([]string, width)
	for x := range headings {
		var words []string
		for _, line := range grid[:heads] {
			if x < len(line) && line[x] != nil && line[x].Text != "" {
				words = append(words, strings.Join(strings.Fields(line[x].Text), " "))
			}
		}
		headings[x] = strings.Join(slices.Compact(words), " / ")
	}
	return headings, grid[heads:], partial
}

func layOut(rows []Row) (grid [][]*Value, partial bool) {
	var (
		above [maxColumns]*Value
		until [maxColumns]int // the row before which the cell above ends
		slots int
	)
	for y, row := range rows {
		if y > 0 && row.Group != rows[y-1].Group {
			clear(until[:])
		}
		x := 0
		for i := range row.Cells {
			cell := &row.Cells[i]
			for x < maxColumns && until[x] > y {
				x++
			}
			if cell.Column > 0 {
				x = min(cell.Column-1, maxColumns)
			}
			partial = partial || x == maxColumns
			for end := min(x+max(cell.Cols, 1), maxColumns); x < end; x++ {
				above[x], until[x] = &cell.Value, y+cell.Rows
				if cell.Rows <= 0 {
					until[x] = len(rows)
				}
			}
		}
		var line []*Value
		for x := range maxColumns {
			if until[x] > y {
				line = append(append(line, make([]*Value, x-len(line))...), above[x])
			}
		}
		slots += len(line)
		if slots > maxSlots {
			return grid, true
		}
		grid = append(grid, line)
	}
	return grid, partial
}

// headerRows counts the leading rows that are in a thead or, if none is, have only header cells and empty ones.
func headerRows(rows []Row) int {
	n := 0
	for n < min(len(rows), maxHeaderRows) && (rows[n].Head || !rows[0].Head && isHeading(rows[n])) {
		n++
	}
	if n > 1 && n == len(rows) && !rows[0].Head {
		return 1
	}
	return n
}

func isHeading(row Row) bool {
	return slices.ContainsFunc(row.Cells, func(c Cell) bool { return c.Header }) &&
		!slices.ContainsFunc(row.Cells, func(c Cell) bool { return !c.Header && c.Text != "" })
}

// Keys makes headings distinct: an empty one is column_3 after its place, and a second Price is Price_2.
func Keys(headings []string) []string {
	keys := make([]string, len(headings))
	taken := map[string]bool{}
	for i, heading := range headings {
		stem := cmp.Or(heading, "column_"+strconv.Itoa(i+1))
		key := stem
		for n := 2; taken[key] || key != heading && slices.Contains(headings, key); n++ {
			key = stem + "_" + strconv.Itoa(n)
		}
		keys[i], taken[key] = key, true
	}
	return keys
}
