package document

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The header is among a table's first headerWithin rows, and is judged against the first sampleRows.
const (
	headerWithin = 30
	sampleRows   = 100
)

// table collects the rows of a CSV file or a sheet.
type table struct {
	tally    *tally
	rows     [][]string
	afterGap [headerWithin]bool // an empty row came before
}

func (t *table) add(cells []string) error {
	width := 0
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
		if cells[i] != "" {
			width = i + 1
		}
	}
	if width == 0 {
		if len(t.rows) < headerWithin {
			t.afterGap[len(t.rows)] = true
		}
		return nil
	}
	if err := t.tally.addRow(cells[:width]); err != nil {
		return err
	}
	t.rows = append(t.rows, slices.Clone(cells[:width]))
	return nil
}

// part finds the header. Whatever is guessed, every row is kept.
func (t *table) part() Part {
	p := Part{Rows: t.rows, Header: -1}
	if len(t.rows) == 0 {
		return p
	}
	first := t.firstRow()
	if isData(t.rows[first]) {
		p.Body = first
	} else {
		p.Header, p.Body = first, first+1
	}
	return p
}

// firstRow skips titles, and lines such as "Account: | 123", to the row with which the table begins.
func (t *table) firstRow() int {
	var widths []int
	for _, row := range t.rows[:min(len(t.rows), sampleRows)] {
		if filled(row) > 1 {
			widths = append(widths, len(row))
		}
	}
	top := t.rows[:min(len(t.rows), headerWithin)]
	first := 0
	if widths != nil {
		slices.Sort(widths)
		usual := widths[len(widths)/2]
		first = max(0, slices.IndexFunc(top, func(row []string) bool {
			return len(row) > 1 && filled(row)*2 >= usual && (filled(row) > 1 || len(row) == usual)
		}))
	}
	// A later row of labels is the header instead, given two of three signs: it is wider, it follows a gap, or this row is a pair.
	for i := first + 1; i < len(top) && i+1 < len(t.rows); i++ {
		earlier, later := top[first], top[i]
		wider := len(later) > len(earlier) && filled(later) > filled(earlier)
		pair := !allLabels(earlier) && (len(earlier) == 2 || strings.HasSuffix(earlier[0], ":")) // a name and its value
		if allLabels(later) && filled(later) > 1 && (wider && (t.afterGap[i] || pair) || pair && t.afterGap[i]) {
			first = i
		}
	}
	if widths == nil && len(top) > 2 && t.afterGap[1] && !t.afterGap[2] { // one column, under a title
		return 1
	}
	return first
}

func filled(row []string) (n int) {
	for _, cell := range row {
		if cell != "" {
			n++
		}
	}
	return n
}

func allLabels(row []string) bool {
	return !slices.ContainsFunc(row, func(cell string) bool { return isValue(cell) || strings.HasSuffix(cell, ":") })
}

// isValue reports whether a cell is a number, a date or an email address. A year may be a heading.
func isValue(cell string) bool {
	year, err := strconv.Atoi(cell)
	if err == nil && year >= 1900 && year <= 2100 {
		return false
	}
	return strings.ContainsFunc(cell, unicode.IsDigit) && !strings.ContainsFunc(cell, unicode.IsLetter) || isEmail(cell)
}

func isEmail(cell string) bool {
	user, host, _ := strings.Cut(cell, "@")
	return user != "" && strings.Contains(host, ".") && !strings.Contains(cell, " ")
}

// isData reports whether a first row is no header. Headings after the first may be sizes or dates.
func isData(row []string) bool {
	return isValue(row[0]) || slices.ContainsFunc(row, func(cell string) bool {
		return isEmail(cell) || isValue(cell) && strings.Count(cell, ".")+strings.Count(cell, ",") == 1
	})
}
