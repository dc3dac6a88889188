// Package termtext makes text from a page or an agent safe to show in a terminal.
package termtext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// hidden reports whether a terminal would obey r, or show nothing for it, instead of drawing it.
func hidden(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp)
}

// Line returns s as one line of at most limit characters and a "…". Runs of white space become
// one space, and control, escape and direction characters are spelled out, as in \u001b.
func Line(s string, limit int) string {
	s = strings.Join(strings.Fields(s), " ")
	for i := range s {
		limit--
		if limit < 0 {
			s = s[:i] + "…"
			break
		}
	}
	return escape(s)
}

// Exact is Line with no limit, and with spaces and tabs kept as they are.
func Exact(s string) string {
	parts := strings.Split(s, "\t")
	for i, part := range parts {
		parts[i] = escape(part)
	}
	return strings.Join(parts, "\t")
}

// JSON returns compact JSON with the same meaning and no character that a terminal would obey.
func JSON(compact []byte) []byte { return []byte(escape(string(compact))) }

func escape(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	for _, r := range s {
		if !hidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// Lines is Line for each line of a text, keeping their indentation.
func Lines(s string, limit int) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = line[:len(line)-len(strings.TrimLeft(line, " "))] + Line(line, limit)
	}
	return strings.Join(lines, "\n")
}
