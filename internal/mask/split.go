package mask

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Gap is what separates a piece of a page from the one before.
type Gap int

// The gaps, narrowest first.
const (
	NoGap    Gap = iota
	BoxGap       // the edge of a box, a cell or a line
	TableGap     // the edge of a table, or a stretch of the page that was left out
)

// Piece is a run of a page's text, or the value of a field.
type Piece struct {
	Text   string `json:"s"`
	Gap    Gap    `json:"gap"`
	Label  string `json:"label"`  // of its field or its column
	Field  bool   `json:"field"`  // it is a field's value
	Slot   bool   `json:"slot"`   // that field takes one character
	Unseen bool   `json:"unseen"` // a person cannot see it
	Public bool   `json:"public"` // it is never taken for a token, as the text of a link is not
}

// Cut is a byte range of one piece that is part of a masked value.
type Cut struct {
	Piece, Start, End int
	Placeholder       string
	Continues         bool // the value began in an earlier cut
}

// Split finds the values that are spread over several of a page's pieces, where Text would not know any one of them.
// The cuts are in order and do not overlap.
func (m *Masker) Split(pieces []Piece, site string) []Cut {
	readings := []func(*Piece) bool{
		func(p *Piece) bool { return !p.Field && !p.Unseen },
		func(p *Piece) bool { return p.Field && !p.Unseen },
	}
	if slices.ContainsFunc(pieces, func(p Piece) bool { return p.Unseen }) {
		readings = append(readings, func(p *Piece) bool { return !p.Field }, func(p *Piece) bool { return p.Field })
	}
	var cuts []Cut
	for _, keep := range readings {
		r := join(pieces, keep)
		for _, sp := range m.splitValues(r) {
			m.mu.Lock()
			placeholder := m.remember(sp.kind, sp.value, site)
			m.mu.Unlock()
			cuts = r.cut(cuts, sp, placeholder)
		}
	}
	// Once a code may have been entered, one character of it is masked whatever the other boxes hold.
	if m.Confining() {
		for i, p := range pieces {
			if p.Slot && p.Text != "" {
				cuts = append(cuts, Cut{Piece: i, End: len(p.Text), Placeholder: events.SecretPlaceholder})
			}
		}
	}
	return Ordered(cuts)
}

// MayHold reports whether Split or Tokens could find anything in some visible pieces, taken from a longer page. It remembers nothing.
func (m *Masker) MayHold(pieces []Piece) bool {
	if m.Confining() && slices.ContainsFunc(pieces, func(p Piece) bool { return p.Slot }) {
		return true
	}
	return HasTokenShape(pieces) ||
		len(m.splitValues(join(pieces, func(p *Piece) bool { return p.Field }))) > 0 ||
		len(m.splitValues(join(pieces, func(p *Piece) bool { return !p.Field }))) > 0
}

// Ordered sorts cuts, and joins those that overlap.
func Ordered(cuts []Cut) []Cut {
	sort.SliceStable(cuts, func(i, j int) bool {
		return cuts[i].Piece < cuts[j].Piece || cuts[i].Piece == cuts[j].Piece && cuts[i].Start < cuts[j].Start
	})
	out := cuts[:0]
	for _, c := range cuts {
		if last := len(out) - 1; last >= 0 && out[last].Piece == c.Piece && c.Start < out[last].End {
			out[last].End = max(out[last].End, c.End)
		} else {
			out = append(out, c)
		}
	}
	return out
}

// Replace returns the new text of each piece that has cuts, by its index. shown says what stands for a cut.
func Replace(pieces []Piece, cuts []Cut, shown func(Cut) string) map[int]string {
	texts := map[int]string{}
	for i := 0; i < len(cuts); {
		var b strings.Builder
		piece, last := cuts[i].Piece, 0
		for ; i < len(cuts) && cuts[i].Piece == piece; i++ {
			b.WriteString(pieces[piece].Text[last:cuts[i].Start])
			b.WriteString(shown(cuts[i]))
			last = cuts[i].End
		}
		texts[piece] = b.String() + pieces[piece].Text[last:]
	}
	return texts
}

// A reading is some pieces run together: with a line break at a table's edge, with nothing between single characters, and else with a space.
type reading struct {
	text   string
	parts  []part
	pieces []Piece
}

// A part is one line of a piece, trimmed.
type part struct {
	piece, offset int
	start, end    int  // in the reading
	apart         bool // there is a gap before it
}

func join(pieces []Piece, keep func(*Piece) bool) reading {
	var (
		r              = reading{pieces: pieces}
		b              strings.Builder
		gap            Gap
		spaced, single bool
	)
	for i := range pieces {
		gap = max(gap, pieces[i].Gap)
		if !keep(&pieces[i]) {
			continue
		}
		offset := 0
		for line := range strings.Lines(pieces[i].Text) {
			text := strings.TrimSpace(line)
			lead := strings.Index(line, text)
			offset += len(line)
			if text == "" {
				spaced = true
				continue
			}
			if n := len(r.parts); pieces[i].Field || n > 0 && r.parts[n-1].piece == i {
				gap = max(gap, BoxGap)
			}
			_, size := utf8.DecodeRuneInString(text)
			switch {
			case gap == TableGap:
				b.WriteByte('\n')
			case single && size == len(text), text == "-", strings.HasSuffix(b.String(), "-"):
			case gap != NoGap || spaced || lead > 0:
				b.WriteByte(' ')
			}
			r.parts = append(r.parts, part{i, offset - len(line) + lead, b.Len(), b.Len() + len(text), gap != NoGap})
			b.WriteString(text)
			gap, spaced, single = NoGap, lead+len(text) < len(line), size == len(text)
		}
	}
	r.text = b.String()
	return r
}

// partAt is the index of the first part that ends after a position.
func (r reading) partAt(at int) int {
	return sort.Search(len(r.parts), func(i int) bool { return r.parts[i].end > at })
}

func (r reading) partsOf(sp span) []part {
	first := r.partAt(sp.start)
	return r.parts[first:max(first, min(r.partAt(sp.end-1)+1, len(r.parts)))]
}

func (r reading) textOf(p part) string { return r.text[p.start:p.end] }

// cut appends the cuts of a span.
func (r reading) cut(cuts []Cut, sp span, placeholder string) []Cut {
	for i, p := range r.partsOf(sp) {
		from, to := max(sp.start, p.start)-p.start, min(sp.end, p.end)-p.start
		if from < to {
			cuts = append(cuts, Cut{p.piece, p.offset + from, p.offset + to, placeholder, i > 0})
		}
	}
	return cuts
}

// splitValues returns the values of a reading that lie in more than one part.
func (m *Masker) splitValues(r reading) []span {
	if len(r.parts) < 2 {
		return nil
	}
	m.mu.RLock()
	all := m.known.findPlain(nil, r.text)
	m.mu.RUnlock()
	all = append(m.plainShapes(all, r.text), r.spreadNumbers()...)
	slices.SortStableFunc(all, func(a, b span) int { return a.start - b.start })
	found := r.spreadEmails()
	for i, sp := range all {
		parts := r.partsOf(sp)
		if len(parts) < 2 {
			continue
		}
		apart := slices.ContainsFunc(parts[1:], func(p part) bool { return p.apart })
		if !apart || m.isMeant(r, all, i) {
			found = append(found, sp)
		}
	}
	return merge(r.text, found)
}

// isMeant tells a value that is spread over boxes from neighbours that only happen to look like one.
func (m *Masker) isMeant(r reading, all []span, i int) bool {
	sp := all[i]
	m.mu.RLock()
	seen := m.byValue[identify(sp.kind, sp.value)] != nil
	m.mu.RUnlock()
	switch {
	case seen || sp.kind == kindIBAN:
		return true
	case sp.kind == kindCard:
		return r.isLabelled(sp, cardWords) || !r.isAmongNumbers(all, i)
	case sp.kind == kindPhone || sp.kind == kindSSN:
		// A number that is whole in its first part does not run on into the next.
		whole := len(scan(nil, r.text[sp.start:r.partsOf(sp)[0].end])) > 0
		return !whole && (r.isLabelled(sp, numberWords[sp.kind]) || sp.kind == kindSSN && sp.value[3] == '-')
	}
	return true
}
