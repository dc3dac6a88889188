package main

import (
	"errors"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/bench/internal/stats"
)

// The targets: our median over the best peer's.
const (
	smallClickTarget = 0.25
	writeTarget      = 0.5
	startTarget      = 0.6
	memoryTarget     = 1.0
	// These are for a page as large as targetPage. On any other the ratios are only reported.
	largeClickTarget = 0.08
	openTarget       = 0.5
	targetPage       = "wikipedia.html"
)

// row is one thing measured, with the samples of each tool.
type row struct {
	name, unit string
	target     float64 // 0 for none
	samples    [][]float64
}

func (r *row) medians() []float64 {
	medians := make([]float64, len(r.samples))
	for i, samples := range r.samples {
		medians[i] = stats.Median(samples)
	}
	return medians
}

type pageRows struct {
	file        string
	click, open *row
}

type table struct {
	rows                                          []*row
	smallClick, pausedClick, write, start, memory *row
	pages                                         []pageRows
}

func newTable(files []string) *table {
	t := &table{}
	add := func(name, unit string, target float64) *row {
		r := &row{name, unit, target, make([][]float64, len(tools))}
		t.rows = append(t.rows, r)
		return r
	}
	t.smallClick = add("Click and see the result, 40 links", "ms", smallClickTarget)
	t.pausedClick = add("The same after a pause", "ms", 0)
	for _, file := range files {
		p := pageRows{file, add("Click and see the result, "+file, "ms", 0), add("Open and read all of "+file, "ms", 0)}
		if file == targetPage {
			p.click.target, p.open.target = largeClickTarget, openTarget
		}
		t.pages = append(t.pages, p)
	}
	t.write = add("Submit a form and see the result", "ms", writeTarget)
	t.start, t.memory = add("Process start to first page read", "ms", startTarget), add("Memory of all processes, one page", "MB", memoryTarget)
	return t
}

// print writes a Markdown table, and returns the targets that were missed.
func (t *table) print() error {
	fmt.Print("| Median |")
	for _, tool := range tools {
		fmt.Printf(" %s |", tool.name)
	}
	fmt.Printf(" Against the best peer | Target |\n|---|%s\n", strings.Repeat("--:|", len(tools)+2))
	var missed []error
	for _, r := range t.rows {
		medians := r.medians()
		fmt.Printf("| %s, %s |", r.name, r.unit)
		for _, median := range medians {
			fmt.Printf(" %.0f |", median)
		}
		ratio, target := medians[0]/slices.Min(medians[1:]), ""
		if r.target > 0 {
			target = fmt.Sprintf("%.2f× ", r.target)
			if ratio > r.target {
				missed = append(missed, fmt.Errorf("over its target: %s", r.name))
			}
		}
		fmt.Printf(" %.2f× | %s|\n", ratio, target)
	}
	return errors.Join(missed...)
}

// chart draws a group of bars for each row, to that row's own scale.
func (t *table) chart() []byte {
	const width, left, longest, line = 720, 170, 460.0, 18
	var body []byte
	y := 0
	for _, r := range t.rows {
		y += 2 * line
		body = fmt.Appendf(body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y-6, html.EscapeString(r.name))
		medians := r.medians()
		for i, median := range medians {
			length, colour := longest*median/slices.Max(medians), "#9aa4b0"
			if i == 0 {
				colour = "#b3261e"
			}
			body = fmt.Appendf(body, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="14" fill="%s"/><text x="%.1f" y="%[2]d">%.0[9]f %s</text>`+"\n",
				left-8, y+12, tools[i].name, left, y, length, colour, left+length+6, median, r.unit)
			y += line
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">`+
		"\n"+`<rect width="100%%" height="100%%" fill="white"/>`+"\n%s</svg>\n", width, y+line, body)
}
