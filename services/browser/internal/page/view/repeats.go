package view

import (
	"slices"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// worthFolding is the least that a run of lines must cost, in tokens, to be replaced by a marker.
const worthFolding = 30

// Known is the navigation, header and footer lines that the agent has been sent of a page, each with its place there. It may be nil.
type Known map[string]int

// fold replaces each run of known lines by a marker, and returns the lines that it left out. A run ends where a line has come, gone or changed.
func (k Known) fold(f *Filter, lines []*page.Line) (kept []*page.Line, folded map[*page.Line]bool) {
	if len(k) == 0 {
		return lines, nil
	}
	folded = map[*page.Line]bool{}
	for len(lines) > 0 {
		run := lines[:k.runAt(lines)]
		marker := markerFor(f, run)
		if marker == nil {
			n := max(1, len(run))
			kept, lines = append(kept, lines[:n]...), lines[n:]
			continue
		}
		for _, l := range run {
			folded[l] = true
		}
		kept, lines = append(kept, marker), lines[len(run):]
	}
	return kept, folded
}

// runAt counts the lines, from the first, that are known and follow each other as they did then.
// The first and the last have a control, so that the marker can say just where the run starts and ends.
func (k Known) runAt(lines []*page.Line) (length int) {
	start := 0
	for n, l := range lines {
		if !mayRepeat(l) || n == 0 && !hasControl(l) {
			break
		}
		place, known := k[signature(l)]
		if n == 0 {
			start = place
		}
		if !known || place != start+n {
			break
		}
		if hasControl(l) {
			length = n + 1
		}
	}
	return length
}

// mayRepeat leaves out markers, without which a frame's text would pass for the page's.
func mayRepeat(l *page.Line) bool { return l.Region == page.Aside && l.Marker == "" }

// markerFor names a run by its first and last link. It is nil if the run has none, or is short.
func markerFor(f *Filter, run []*page.Line) *page.Line {
	var links []page.Part
	tokens := 0
	for _, l := range run {
		tokens += roughTokens(f, l)
		for _, part := range l.Parts {
			if part.Control != nil {
				links = append(links, part)
			}
		}
	}
	if links == nil || tokens < worthFolding {
		return nil
	}
	ends := slices.Compact([]page.Part{links[0], links[len(links)-1]})
	return &page.Line{Marker: "as on the last page:", Parts: ends, Region: page.Aside, Origin: run[0].Origin}
}

// Known returns what the agent knows of p once it has read the outline of p up to next, or all of it if that is nil.
func (o Outline) Known(p *page.Page, next *Position) Known {
	read := o.lines
	if next != nil {
		read = read[:next.Index]
	}
	sent := map[*page.Line]bool{}
	for _, l := range read {
		sent[l] = true
	}
	known := Known{}
	for place, l := range p.Lines {
		if mayRepeat(l) && (sent[l] || o.folded[l]) {
			known[signature(l)] = place
		}
	}
	return known
}
