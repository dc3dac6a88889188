package plain

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// maxShort is the longest value, in characters, that reads well beside another.
	maxShort = 80
	// diffContext is how many unchanged lines stay in view on each side of a change.
	diffContext = 3
)

// The marks of a line of a diff.
const (
	Kept    = " "
	Removed = "-"
	Added   = "+"
)

// Hunk is a run of a diff's lines. A folded one is unchanged, and far from any change.
type Hunk struct {
	Lines  []DiffLine
	Folded bool
}

// DiffLine is a line of the old text, of the new or of both. Its text has no character that a terminal would obey.
type DiffLine struct {
	Mark  string
	Spans []Span
}

// Span is part of a line. Changed marks the words in which a line differs from the one that it replaces.
type Span struct {
	Text    string
	Changed bool
}

func (l DiffLine) String() string {
	var text strings.Builder
	for _, span := range l.Spans {
		text.WriteString(span.Text)
	}
	return l.Mark + " " + text.String()
}

// IsLong reports whether a value needs lines of its own.
func IsLong(value string) bool {
	return strings.ContainsAny(value, "\r\n") || utf8.RuneCountInString(value) > maxShort
}

// Diff compares a field's values line by line. It returns nil if both are short.
func Diff(f events.ChangedField) (hunks []Hunk) {
	if !IsLong(f.Old) && !IsLong(f.New) {
		return nil
	}
	was, now := Lines(f.Old), Lines(f.New)
	add := func(lines []DiffLine, folded bool) {
		if len(lines) > 0 {
			hunks = append(hunks, Hunk{lines, folded})
		}
	}
	keep := func(from, to int, first, last bool) {
		head, tail := diffContext, diffContext
		if first {
			head = 0
		}
		if last {
			tail = 0
		}
		if to-from <= head+tail+diffContext {
			add(marked(Kept, was[from:to]), false)
			return
		}
		add(marked(Kept, was[from:from+head]), false)
		add(marked(Kept, was[from+head:to-tail]), true)
		add(marked(Kept, was[to-tail:to]), false)
	}
	at := 0
	for i, d := range lcs.DiffLines(was, now) {
		keep(at, d.Start, i == 0, false)
		removed, added := marked(Removed, was[d.Start:d.End]), marked(Added, now[d.ReplStart:d.ReplEnd])
		for j := range min(len(removed), len(added)) {
			removed[j].Spans, added[j].Spans = diffWords(was[d.Start+j], now[d.ReplStart+j])
		}
		add(append(removed, added...), false)
		at = d.End
	}
	keep(at, len(was), false, true)
	return hunks
}

// Lines splits a whole value into lines that are safe to show, with their spaces as they are.
func Lines(value string) []string {
	if value == "" {
		return nil
	}
	lines := strings.Split(strings.ReplaceAll(value, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = termtext.Exact(line)
	}
	return lines
}

func marked(mark string, texts []string) []DiffLine {
	lines := make([]DiffLine, len(texts))
	for i, text := range texts {
		lines[i] = DiffLine{mark, []Span{{Text: text}}}
	}
	return lines
}

var word = regexp.MustCompile(`[\p{Latin}\p{Cyrillic}\p{Greek}\p{Arabic}\p{Hebrew}\pN\pM_]+|\s+|.`)

// diffWords marks where two lines differ, unless they have too little in common for that to help.
func diffWords(a, b string) (was, now []Span) {
	old, fresh := word.FindAllString(a, -1), word.FindAllString(b, -1)
	add := func(spans []Span, words []string, changed bool) []Span {
		if len(words) == 0 {
			return spans
		}
		return append(spans, Span{strings.Join(words, ""), changed})
	}
	at, common := 0, len(a)
	for _, d := range lcs.DiffLines(old, fresh) {
		was = add(add(was, old[at:d.Start], false), old[d.Start:d.End], true)
		now = add(add(now, old[at:d.Start], false), fresh[d.ReplStart:d.ReplEnd], true)
		at, common = d.End, common-len(strings.Join(old[d.Start:d.End], ""))
	}
	if 2*common < min(len(a), len(b)) {
		return []Span{{Text: a}}, []Span{{Text: b}}
	}
	return add(was, old[at:], false), add(now, old[at:], false)
}
