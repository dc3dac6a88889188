package view

import (
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

const (
	goneLineBytes = 80 // a removed line is shown only this far
	goneLinesKept = 3
	wholeLine     = 120 // a longer line that changed is shown around its change
	contextAtoms  = 4
)

// Diff is how one capture's lines became another's.
type Diff struct {
	hunks []hunk
	Came  int // lines that came or changed
}

type hunk struct{ went, came []*page.Line }

// Empty reports whether no line changed.
func (d Diff) Empty() bool { return len(d.hunks) == 0 }

// Compare finds the lines that came, went or changed.
func Compare(before, after *page.Page) Diff {
	if before == after {
		return Diff{}
	}
	a, b := ModalFirst(after.OmitImages(completeLines(before))), ModalFirst(before.OmitImages(after.Lines))
	for len(a) > 0 && len(b) > 0 && sameLine(a[0], b[0]) {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && sameLine(a[len(a)-1], b[len(b)-1]) {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	var d Diff
	i, j := 0, 0
	for _, pair := range append(common(a, b), [2]int{len(a), len(b)}) {
		if pair[0] > i || pair[1] > j {
			d.hunks = append(d.hunks, hunk{a[i:pair[0]], b[j:pair[1]]})
			d.Came += pair[1] - j
		}
		i, j = pair[0]+1, pair[1]+1
	}
	return d
}

func sameLine(a, b *page.Line) bool {
	return a.Heading == b.Heading && a.Marker == b.Marker && slices.EqualFunc(a.Parts, b.Parts, func(p, q page.Part) bool {
		if p.Control == nil || q.Control == nil {
			return p.Control == q.Control && p.Text == q.Text && p.Divider == q.Divider
		}
		return p.Control.ID == q.Control.ID && (p.Control.Node == q.Control.Node || controlSignature(p.Control) == controlSignature(q.Control))
	})
}

func controlSignature(c *page.Control) string {
	parts := append([]string{strconv.Itoa(c.ID), c.Role, c.Type, c.Name, c.Text, c.Hint, c.Icon, c.Checked}, c.States...)
	if c.Value != nil {
		parts = append(parts, *c.Value)
	}
	if c.Role == "listbox" {
		parts = append(parts, fmt.Sprint(c.Options))
	}
	return strings.Join(parts, "\x00")
}

func signature(l *page.Line) string {
	var b strings.Builder
	b.WriteString(strconv.Itoa(l.Heading) + l.Marker)
	for _, part := range l.Parts {
		b.WriteString("\x01" + part.Text)
		if part.Control != nil {
			b.WriteString(controlSignature(part.Control))
		}
	}
	return b.String()
}

// common pairs equal lines, keeping the most pairs that are in the same order on both sides.
func common(a, b []*page.Line) [][2]int {
	places := map[string][]int{}
	for i, l := range a {
		s := signature(l)
		places[s] = append(places[s], i)
	}
	type link struct {
		pair [2]int
		prev *link
	}
	var tails []*link // tails[n] ends the best increasing run of n+1 pairs
	for j, l := range b {
		s := signature(l)
		if len(places[s]) == 0 {
			continue
		}
		next := &link{pair: [2]int{places[s][0], j}}
		places[s] = places[s][1:]
		n := sort.Search(len(tails), func(n int) bool { return tails[n].pair[0] > next.pair[0] })
		if n > 0 {
			next.prev = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, nil)
		}
		tails[n] = next
	}
	pairs := make([][2]int, len(tails))
	if len(tails) > 0 {
		for at, n := tails[len(tails)-1], len(tails)-1; at != nil; at, n = at.prev, n-1 {
			pairs[n] = at.pair
		}
	}
	return pairs
}

// Render writes the changes, one a line: + came, - went, ~ changed. Past the budget it says how many are left.
func (d Diff) Render(f *Filter, budget int) string {
	var out []string
	skipped := 0
	add := func(lines int, render func() string) {
		if skipped == 0 {
			text := render()
			if cost := Tokens(text) + 1; cost <= budget {
				out, budget = append(out, text), budget-cost
				return
			}
		}
		skipped += lines
	}
	for _, h := range d.hunks {
		went, was := h.pair()
		for _, l := range went[:min(len(went), goneLinesKept)] {
			add(1, func() string { return "- " + Clip(Line(f, l, Options{}), goneLineBytes) })
		}
		if more := len(went) - goneLinesKept; more > 0 {
			add(more, func() string { return fmt.Sprintf("- …and %d more lines", more) })
		}
		for i, l := range h.came {
			add(1, func() string {
				if was[i] == nil {
					return "+ " + Line(f, l, Options{})
				}
				return "~ " + aroundChange(spans(f, was[i], Options{}), spans(f, l, Options{}))
			})
		}
	}
	if skipped > 0 {
		out = append(out, fmt.Sprintf("…%d more lines changed: call get_state to read them", skipped))
	}
	return strings.Join(out, "\n")
}

// pair finds the line that each new line used to be: one that shares a control, or else the one in its place.
func (h hunk) pair() (went, was []*page.Line) {
	holder := map[int]*page.Line{}
	for _, l := range h.went {
		for _, part := range l.Parts {
			if part.Control != nil {
				holder[part.Control.ID] = l
			}
		}
	}
	was = make([]*page.Line, len(h.came))
	used := map[*page.Line]bool{}
	for i, l := range h.came {
		for _, part := range l.Parts {
			if part.Control != nil && was[i] == nil {
				was[i] = holder[part.Control.ID]
			}
		}
		if was[i] == nil && len(h.went) == len(h.came) && !hasControl(h.went[i]) && h.went[i].Marker == "" {
			was[i] = h.went[i]
		}
		if used[was[i]] {
			was[i] = nil
		}
		used[was[i]] = was[i] != nil
	}
	return slices.DeleteFunc(slices.Clone(h.went), func(l *page.Line) bool { return used[l] }), was
}

func hasControl(l *page.Line) bool {
	return slices.ContainsFunc(l.Parts, func(p page.Part) bool { return p.Control != nil })
}

// aroundChange is the new line, without the long stretches that are as they were.
func aroundChange(before, after []span) string {
	whole := joinSpans(after)
	if len(whole) <= wholeLine {
		return whole
	}
	a, b := atoms(before), atoms(after)
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	reach := func(from, step int) int {
		bytes := 0
		for n := 0; n < contextAtoms && from >= 0 && from < len(b) && bytes+len(b[from]) < wholeLine/3; n++ {
			bytes, from = bytes+len(b[from]), from+step
		}
		return from
	}
	start, end := reach(head-1, -1)+1, reach(len(b)-tail, 1)
	text := strings.TrimRight(strings.Join(b[start:end], ""), " \t")
	if start > 0 {
		text = "…" + strings.TrimSpace(text)
	}
	if end < len(b) {
		text += "…"
	}
	return text
}

// atoms splits a line into words and whole controls.
func atoms(spans []span) []string {
	var out []string
	for _, s := range spans {
		if s.control {
			out = append(out, s.text)
		} else if s.text != "" {
			out = append(out, strings.SplitAfter(s.text, " ")...)
		}
	}
	return slices.DeleteFunc(out, func(atom string) bool { return atom == "" })
}
