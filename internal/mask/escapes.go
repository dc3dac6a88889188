package mask

import (
	"html"
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"
)

// An encoding is a way of escaping characters. Encoders disagree on which
// characters to escape, so text is decoded and searched, rather than searched
// for each encoded form. The standard decoders do not serve: they reject
// text that is only partly encoded, and lose the positions.
type encoding struct {
	mark   byte // begins every escape
	plus   bool // '+' is a space
	escape func(s string) (decoded string, length int)
}

var (
	formEncoding = encoding{'%', true, percentEscape}
	encodings    = []encoding{formEncoding, {'%', false, percentEscape}, {'\\', false, backslashEscape}, {'&', false, htmlEscape}}
)

// A view is decoded text that knows where each part of it came from.
type view struct {
	text    string
	escapes []escapeAt
}

type escapeAt struct {
	start, end             int // in the view
	sourceStart, sourceEnd int
}

// decode reports false if s has nothing to decode.
func (e encoding) decode(s string) (view, bool) {
	changed := e.plus && strings.Contains(s, "+")
	if changed {
		s = strings.ReplaceAll(s, "+", " ")
	}
	var (
		v    view
		out  strings.Builder
		last int
	)
	for i := 0; ; {
		n := strings.IndexByte(s[i:], e.mark)
		if n < 0 {
			break
		}
		i += n
		decoded, length := e.escape(s[i:])
		if length == 0 {
			i++
			continue
		}
		if last == 0 {
			out.Grow(len(s))
		}
		out.WriteString(s[last:i])
		v.escapes = append(v.escapes, escapeAt{out.Len(), out.Len() + len(decoded), i, i + length})
		out.WriteString(decoded)
		i += length
		last = i
	}
	if last == 0 {
		return view{text: s}, changed
	}
	out.WriteString(s[last:])
	v.text = out.String()
	return v, true
}

// locate moves spans of the view to where they are in its source.
func (v view) locate(spans []span) {
	for i := range spans {
		spans[i].start, _ = v.source(spans[i].start)
		_, spans[i].end = v.source(spans[i].end - 1)
	}
}

// source returns the range that one byte of the view was decoded from.
func (v view) source(at int) (start, end int) {
	i := sort.Search(len(v.escapes), func(i int) bool { return v.escapes[i].start > at })
	if i == 0 {
		return at, at + 1
	}
	e := v.escapes[i-1]
	if at < e.end {
		return e.sourceStart, e.sourceEnd
	}
	at += e.sourceEnd - e.end
	return at, at + 1
}

func percentEscape(s string) (string, int) {
	if b, ok := hexAt(s, 1, 2); ok {
		return string([]byte{byte(b)}), 3
	}
	return "", 0
}

func backslashEscape(s string) (string, int) {
	const letters, meanings = `"'\/bfnrt`, "\"'\\/\b\f\n\r\t"
	if i := strings.IndexByte(letters, byteAt(s, 1)); i >= 0 {
		return meanings[i : i+1], 2
	}
	r, ok := hexAt(s, 2, 4)
	if !ok || s[1] != 'u' {
		return "", 0
	}
	if low, ok := hexAt(s, 8, 4); ok && utf16.IsSurrogate(r) && s[6:8] == `\u` {
		return string(utf16.DecodeRune(r, low)), 12
	}
	return string(r), 6
}

func htmlEscape(s string) (string, int) {
	const maxEntity = 12
	end := 1
	for end < maxEntity && (isAlnum(byteAt(s, end)) || byteAt(s, end) == '#') {
		end++
	}
	if byteAt(s, end) == ';' {
		if decoded := html.UnescapeString(s[:end+1]); decoded != s[:end+1] {
			return decoded, end + 1
		}
	}
	return "", 0
}

func hexAt(s string, at, digits int) (rune, bool) {
	if at+digits > len(s) || !isAlnum(s[at]) {
		return 0, false
	}
	n, err := strconv.ParseUint(s[at:at+digits], 16, 16)
	return rune(n), err == nil
}
