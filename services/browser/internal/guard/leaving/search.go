package leaving

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// minSought is the fewest characters that can be told from ordinary text.
	minSought = 4
	// From these lengths on, a value is looked for inside other text. A shorter one, such as "admin" or a one-time code, must be a whole value.
	minMixed, minDigits, minLetters = 6, 9, 12
	// phoneDigits is how much of a telephone number's end is the same with and without its country code.
	phoneDigits = 9
)

// A pattern is the ways in which one value may be written.
type pattern struct {
	folded []string
	whole  []string
}

func newPattern(kind, text string) (p pattern) {
	if utf8.RuneCountInString(text) < minSought {
		return p
	}
	// Decoding a request also decodes whatever looks like an escape in the value itself.
	spellings := []string{text}
	unescape(text, func(s string) { spellings = append(spellings, s) })
	for i, s := range spellings {
		folded := fold(s)
		if kind == "phone" {
			folded = folded[max(0, len(folded)-phoneDigits):]
		}
		switch {
		case distinct(folded):
			p.folded = append(p.folded, folded)
		case i == 0:
			p.whole = slices.Compact([]string{s, strings.ReplaceAll(s, " ", "+")})
		}
	}
	return p
}

// fold leaves out what varies when a page sends a value: letter case, spacing, grouping, and bytes that depend on the character set.
func fold(s string) string {
	out := make([]byte, 0, len(s))
	for i := range len(s) {
		switch c := s[i]; {
		case c == 0, c == ' ', c == '+', c == '-', c == '.', c == '(', c == ')', c >= utf8.RuneSelf:
		case isLetter(c):
			out = append(out, c|0x20)
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

// distinct reports whether folded text is unlikely to turn up by chance.
func distinct(folded string) bool {
	switch {
	case strings.Trim(folded, "0123456789") == "":
		return len(folded) >= minDigits
	case strings.Trim(folded, "abcdefghijklmnopqrstuvwxyz") == "":
		return len(folded) >= minLetters
	}
	return len(folded) >= minMixed
}

func (p pattern) in(text, folded string) bool {
	return slices.ContainsFunc(p.folded, func(s string) bool { return strings.Contains(folded, s) }) ||
		slices.ContainsFunc(p.whole, func(s string) bool { return hasWhole(text, s) })
}

// hasWhole reports whether value is all of text, or of one field of a query, a form, JSON or XML in it.
func hasWhole(text, value string) bool {
	const opens, closes = "=?#:\"'>\n", "&#,;}\"'<\r\n"
	for from := 0; ; {
		i := strings.Index(text[from:], value)
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(value)
		if (start == 0 || strings.IndexByte(opens, text[start-1]) >= 0) && (end == len(text) || strings.IndexByte(closes, text[end]) >= 0) {
			return true
		}
		from = start + 1
	}
}

// search returns those of some values that are in any of some texts.
func search(values []*value, texts ...string) []*value {
	if len(values) == 0 {
		return nil
	}
	found := map[*value]bool{}
	readings(func(text string) {
		folded := fold(text)
		for _, v := range values {
			if !found[v] && v.pattern.in(text, folded) {
				found[v] = true
			}
		}
	}, texts...)
	return slices.DeleteFunc(slices.Clone(values), func(v *value) bool { return !found[v] })
}
