package view

import (
	"fmt"
	"regexp"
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
	pause  int                 // if set, the first part ends before this line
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
func WholeOutline(f *Filter, p *page.Page, opts Options, budget int) Outline {
	lines := p.Lines
	if !fits(f, lines, budget) {
		lines = mainFirst(lines)
	}
	return Outline{lines: ModalFirst(lines), opts: opts}
}

// BriefOutline is WholeOutline without the known lines. If long tables alone put the page over the budget, most of their rows wait for the second part.
func BriefOutline(f *Filter, p *page.Page, opts Options, budget int, known Known) Outline {
	lines, folded := known.fold(f, p.Lines)
	if fits(f, lines, budget) {
		return Outline{lines: ModalFirst(lines), opts: opts, folded: folded}
	}
	lines = ModalFirst(mainFirst(lines))
	first, later := shortenTables(lines, opts.Origin)
	if later != nil && fits(f, first, budget) {
		return Outline{lines: slices.Concat(first, later), opts: opts, folded: folded, pause: len(first)}
	}
	return Outline{lines: lines, opts: opts, folded: folded}
}

func fits(f *Filter, lines []*page.Line, budget int) bool {
	for _, l := range lines {
		budget -= roughTokens(f, l)
		if budget < 0 {
			return false
		}
	}
	return true
}

// PartOutline outlines some lines as they are.
func PartOutline(lines []*page.Line, opts Options) Outline { return Outline{lines: lines, opts: opts} }

// roughTokens sizes a line without rendering it. It sizes the masked text, or budgets would measure what is masked.
func roughTokens(f *Filter, l *page.Line) int {
	tokens := 1
	for _, part := range groupAlike(l).Parts {
		tokens += Tokens(f.Masker.Peek(part.Text))
		if part.Control != nil {
			tokens += 4 + Tokens(f.Masker.Peek(part.Control.Name))
		}
	}
	return tokens
}

// startsLikeID matches a line that would complete a control, after one that ends in a bracket.
var startsLikeID = regexp.MustCompile(`^\s*\d+ `)

// Read renders from a position until the budget is spent. A line that is over the whole budget is cut between words.
func (o Outline) Read(f *Filter, from Position, budget int) Excerpt {
	var out strings.Builder
	add := func(i int, text string) {
		if i > from.Index && !runTogether(o.lines[i-1], o.lines[i]) {
			last := out.String()
			out.WriteByte('\n')
			if strings.HasSuffix(last, "[") && startsLikeID.MatchString(text) {
				out.WriteByte('\\')
			}
		}
		out.WriteString(text)
	}
	left := budget
	for i := from.Index; i < len(o.lines); i++ {
		if i > 0 && i == o.pause && from == (Position{}) {
			return Excerpt{out.String(), &Position{Index: i}, o.describeRest(f, i)}
		}
		flagged := f.Flagged
		text, offset := Line(f, o.lines[i], o.opts), 0
		if i == from.Index {
			offset = min(from.Offset, len(text))
			text = strings.ToValidUTF8(text[offset:], "")
		}
		cost := Tokens(text) + 1
		if cost <= left {
			add(i, text)
			left -= cost
			continue
		}
		next := Position{i, offset}
		if i == from.Index || cost > budget/2 && left > budget/4 {
			cut := fitting(text, left)
			add(i, text[:cut])
			next.Offset += cut
		} else {
			f.Flagged = flagged
		}
		return Excerpt{out.String(), &next, o.describeRest(f, i)}
	}
	return Excerpt{Text: out.String()}
}

// runTogether reports whether a line break between two lines would say nothing, as between the entries of a menu.
func runTogether(a, b *page.Line) bool {
	return a.Region == b.Region && a.Origin == b.Origin && isLoneControl(a) && isLoneControl(b)
}

// isLoneControl reports whether a line is one control and no more. A clickable does not count, since it may be a line of code, nor does a scrollable, which heads the lines below it.
func isLoneControl(l *page.Line) bool {
	controls := 0
	for _, part := range l.Parts {
		switch c := part.Control; {
		case c != nil && c.Role != page.RoleClickable && c.Role != page.RoleScrollable:
			controls++
		case c != nil, part.Divider, part.Pre, strings.TrimSpace(part.Text) != "":
			return false
		}
	}
	return controls == 1 && l.Marker == "" && l.Heading == 0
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
