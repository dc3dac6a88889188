package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

var (
	modalMarker  = &page.Line{Marker: "modal dialog"}
	behindMarker = &page.Line{Marker: "behind the dialog"}
	restMarker   = &page.Line{Marker: "around the main content"}
)

// ModalFirst moves an open modal dialog's lines to the front.
func ModalFirst(lines []*page.Line) []*page.Line {
	modal, rest := partition(lines, func(_ int, l *page.Line) bool { return l.Region == page.Modal })
	if len(modal) == 0 {
		return lines
	}
	if len(rest) > 0 {
		modal = append(modal, behindMarker)
	}
	return slices.Concat([]*page.Line{modalMarker}, modal, rest)
}

// mainFirst moves the main content to the front: the main landmark, or else what follows the first top heading.
func mainFirst(lines []*page.Line) []*page.Line {
	isMain := func(_ int, l *page.Line) bool { return l.Region == page.Main }
	if !slices.ContainsFunc(lines, func(l *page.Line) bool { return l.Region == page.Main }) {
		start := slices.IndexFunc(lines, func(l *page.Line) bool { return l.Heading == 1 && l.Region == page.Body })
		isMain = func(i int, l *page.Line) bool { return i >= start && l.Region == page.Body }
	}
	main, rest := partition(lines, func(i int, l *page.Line) bool { return isMain(i, l) || l.Region == page.Modal || l.Heading == 1 })
	if len(main) == 0 || len(rest) == 0 {
		return lines
	}
	return slices.Concat(main, []*page.Line{restMarker}, rest)
}

func partition(lines []*page.Line, test func(int, *page.Line) bool) (yes, no []*page.Line) {
	for i, l := range lines {
		if test(i, l) {
			yes = append(yes, l)
		} else {
			no = append(no, l)
		}
	}
	return yes, no
}

// Outline is a fixed list of lines that is read a budget at a time, so that paging gives each once.
type Outline struct {
	lines  []*page.Line
	opts   Options
	folded map[*page.Line]bool // left out, since the agent knows them
}

// Position is a place in an outline or a list of elements.
type Position struct{ Index, Offset int }

// Excerpt is one budget's worth of an outline.
type Excerpt struct {
	Text string
	Next *Position // nil at the end
	Left string    // what remains, in words
}

// WholeOutline outlines a page in document order if that fits the budget, and otherwise leads with its main content.
// It leaves out the known lines.
func WholeOutline(f *Filter, p *page.Page, opts Options, budget int, known Known) Outline {
	lines, folded := known.fold(f, p.Lines)
	for _, l := range lines {
		budget -= roughTokens(f, l)
		if budget < 0 {
			lines = mainFirst(lines)
			break
		}
	}
	return Outline{ModalFirst(lines), opts, folded}
}

// PartOutline outlines some lines as they are.
func PartOutline(lines []*page.Line, opts Options) Outline { return Outline{lines: lines, opts: opts} }

// roughTokens sizes a line without rendering it. It sizes the masked text, or budgets would measure what is masked.
func roughTokens(f *Filter, l *page.Line) int {
	tokens := 1
	for _, part := range l.Parts {
		tokens += Tokens(f.Masker.Peek(part.Text))
		if part.Control != nil {
			tokens += 4 + Tokens(f.Masker.Peek(part.Control.Name))
		}
	}
	return tokens
}

// Read renders from a position until the budget is spent. A line that is over the whole budget is cut between words.
func (o Outline) Read(f *Filter, from Position, budget int) Excerpt {
	var out []string
	left := budget
	for i := from.Index; i < len(o.lines); i++ {
		flagged := f.Flagged
		text, offset := Line(f, o.lines[i], o.opts), 0
		if i == from.Index {
			offset = min(from.Offset, len(text))
			text = strings.ToValidUTF8(text[offset:], "")
		}
		cost := Tokens(text) + 1
		if cost <= left {
			out, left = append(out, text), left-cost
			continue
		}
		next := Position{i, offset}
		if len(out) == 0 || cost > budget/2 && left > budget/4 {
			cut := fitting(text, left)
			out, next.Offset = append(out, text[:cut]), offset+cut
		} else {
			f.Flagged = flagged
		}
		return Excerpt{strings.Join(out, "\n"), &next, o.describeRest(f, i)}
	}
	return Excerpt{Text: strings.Join(out, "\n")}
}

// fitting is how many bytes of text fit in a number of tokens.
func fitting(text string, tokens int) int {
	cut := cutPoint(text, tokens*4)
	for cut > 8 && Tokens(text[:cut]) > tokens {
		cut = cutPoint(text, cut*4/5)
	}
	return cut
}

func (o Outline) describeRest(f *Filter, from int) string {
	const sampled = 5000 // lines, of a longer page
	tokens, step := 0, 1+(len(o.lines)-from)/sampled
	for i := from; i < len(o.lines); i += step {
		tokens += step * roughTokens(f, o.lines[i])
	}
	return fmt.Sprintf("%d more lines, about %d tokens: call get_state with this cursor, or with a query to find one", len(o.lines)-from, (tokens+99)/100*100)
}

// Matching keeps the lines that contain some text, as the agent would see it, and the heading over each.
func Matching(f *Filter, lines []*page.Line, query string) []*page.Line {
	scratch := *f // a copy, so that lines which are only searched are not flagged
	query = foldSpace(query)
	var kept []*page.Line
	var heading *page.Line
	for _, l := range lines {
		if strings.Contains(foldSpace(Line(&scratch, l, Options{})), query) || len(l.Parts) > 1 && strings.Contains(foldSpace(scratch.Text(l.Plain())), query) {
			if heading != nil && l.Heading == 0 {
				kept = append(kept, heading)
			}
			kept, heading = append(kept, l), nil
		} else if l.Heading > 0 {
			heading = l
		}
	}
	return kept
}

func foldSpace(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
