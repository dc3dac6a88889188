package mask

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// maxRounds bounds how often the text between matches is searched again.
const maxRounds = 8

// A span is a stretch of text to replace. One with no kind is a placeholder
// that is already there.
type span struct {
	start, end int
	kind       string
	value      string // decoded; "" if it is not to be remembered
}

// find returns the spans of s to mask, in order and without overlaps, given
// some that the caller has found already.
func (m *Masker) find(s string, found []span) []span {
	if s == "" {
		return nil
	}
	m.mu.RLock()
	overflowed := m.known.overflowed
	found = m.known.find(found, s)
	m.mu.RUnlock()
	if overflowed {
		return []span{{0, len(s), kindSecret, ""}}
	}

	last := 0
	for _, p := range m.placeholders(s) {
		found = append(m.shapes(found, s, last, p.start), p)
		last = p.end
	}
	found = merge(s, m.shapes(found, s, last, len(s)))
	if !slices.ContainsFunc(found, func(sp span) bool { return sp.kind != "" }) {
		return nil
	}
	return m.resolve(nil, s, 0, len(s), found, 1)
}

// resolve appends found, and whatever the text between its spans holds when
// read alone. A placeholder's brackets make word boundaries where there were
// none, so without this a second masking could find more than the first.
func (m *Masker) resolve(out []span, s string, start, end int, found []span, round int) []span {
	for _, sp := range append(found, span{start: end, end: end}) {
		switch more := merge(s, m.shapes(nil, s, start, sp.start)); {
		case len(more) == 0:
		case round == maxRounds:
			out = append(out, span{start, sp.start, more[0].kind, ""})
		default:
			out = m.resolve(out, s, start, sp.start, more, round+1)
		}
		if sp.kind != "" {
			out = append(out, sp)
		}
		start = sp.end
	}
	return out
}

// shapes appends what s[start:end] holds that can be told by its shape alone, and the known values that it spaces out.
func (m *Masker) shapes(found []span, s string, start, end int) []span {
	text, first := s[start:end], len(found)
	found = m.plainShapes(found, text)

	// A word with a percent escape is read a second time, decoded.
	for at := 0; ; {
		i := strings.IndexByte(text[at:], '%')
		if i < 0 {
			break
		}
		if _, n := percentEscape(text[at+i:]); n == 0 {
			at += i + 1
			continue
		}
		from := at + strings.LastIndexAny(text[at:at+i], " \t\r\n") + 1
		at += i + indexAny(text[at+i:], " \t\r\n")
		found = m.decodedShapes(found, text[from:at], from)
	}
	return shift(found, first, start)
}

// decodedShapes appends the shapes in a piece of a URL that begins at offset.
func (m *Masker) decodedShapes(found []span, piece string, offset int) []span {
	first := len(found)
	if v, ok := formEncoding.decode(piece); ok {
		found = m.plainShapes(found, v.text)
		v.locate(found[first:])
	}
	return shift(found, first, offset)
}

func (m *Masker) plainShapes(found []span, text string) []span {
	m.mu.RLock()
	found = m.known.findLoose(found, text)
	m.mu.RUnlock()
	for _, p := range m.patterns {
		for _, at := range p.re.FindAllStringIndex(text, -1) {
			if at[0] < at[1] {
				found = append(found, span{at[0], at[1], p.kind, text[at[0]:at[1]]})
			}
		}
	}
	return scan(found, text)
}

func shift(spans []span, first, by int) []span {
	for i := first; i < len(spans); i++ {
		spans[i].start += by
		spans[i].end += by
	}
	return spans
}

// merge sorts spans and joins those that overlap, so that no part of either is
// left showing. Whatever overlaps a secret becomes a secret.
func merge(s string, spans []span) []span {
	for i := range spans {
		sp := &spans[i]
		for n := 1; n < utf8.UTFMax && sp.start > 0 && !utf8.RuneStart(s[sp.start]); n++ {
			sp.start--
		}
		for n := 1; n < utf8.UTFMax && sp.end < len(s) && !utf8.RuneStart(s[sp.end]); n++ {
			sp.end++
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, b.end-a.end, min(len(a.kind), 1)-min(len(b.kind), 1))
	})
	out := spans[:0]
	for _, sp := range spans {
		if len(out) == 0 || sp.start >= out[len(out)-1].end {
			out = append(out, sp)
			continue
		}
		prev := &out[len(out)-1]
		if sp.end > prev.end {
			prev.end = sp.end
			prev.kind = cmp.Or(prev.kind, sp.kind)
			prev.value = s[prev.start:prev.end]
		}
		if sp.kind == kindSecret && prev.kind != "" {
			prev.kind = kindSecret
		}
	}
	return out
}

// placeholders finds the placeholders of known kinds in s, numbered or not.
func (m *Masker) placeholders(s string) []span {
	var found []span
	for i := 0; ; i++ {
		n := strings.IndexByte(s[i:], '[')
		if n < 0 {
			return found
		}
		i += n
		if kind, length := events.CutPlaceholder(s[i:]); m.kinds[kind] {
			found = append(found, span{start: i, end: i + length})
		}
	}
}
