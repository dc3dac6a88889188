package mask

import "strings"

// minUnbounded is the shortest value that is found spaced out in the middle of a word. A shorter one must stand alone.
const minUnbounded = 8

// spacer returns the length of the character at s[i] if pages put it between the groups of a value, and otherwise 0.
func spacer(s string, i int) int {
	switch c := s[i]; {
	case c <= ' ' || c == '-' || c == '.' || c == ',' || c == '|' || c == '/':
		return 1
	case c == 0xC2 && (byteAt(s, i+1) == 0xA0 || byteAt(s, i+1) == 0xB7 || byteAt(s, i+1) == 0xAD): // no-break space, middle dot, soft hyphen
		return 2
	case c == 0xE2 && byteAt(s, i+1) == 0x80 && i+2 < len(s): // U+2000 to U+203F: spaces, dashes and bullets
		return 3
	}
	return 0
}

// unspaced is s without its spacers.
func unspaced(s string) string {
	var b strings.Builder
	for i := 0; i < len(s); {
		n := spacer(s, i)
		if n == 0 {
			b.WriteByte(s[i])
		}
		i += max(n, 1)
	}
	return b.String()
}

// findLoose appends the known values that s holds with other spacing, as 559 021 for 559021.
func (x *index) findLoose(found []span, s string) []span {
	if x.loose.needles == nil {
		return found
	}
	var (
		key    uint32 // the last four bytes that are no spacers
		starts [4]int // and where they are
		count  int
	)
	for i := 0; i < len(s); i++ {
		if !alnum[s[i]] {
			if n := spacer(s, i); n > 0 {
				i += n - 1
				continue
			}
		}
		key, starts[count%4] = key>>8|uint32(s[i])<<24, i
		count++
		if count < 4 || !x.loose.mayHave(key) {
			continue
		}
		var best span
		for _, n := range x.loose.needles[key] {
			start := starts[count%4]
			end := looseEnd(s, start, n.text)
			alone := !isAlnum(byteAt(s, start-1)) && !isAlnum(byteAt(s, end))
			if end > best.end && (alone || len(n.text) >= minUnbounded) {
				best = span{start, end, n.kind, n.value}
			}
		}
		if best.end > 0 {
			found = append(found, best)
		}
	}
	return found
}

// looseEnd returns where text ends if s has it from i on, with any spacers in between, and otherwise 0.
func looseEnd(s string, i int, text string) int {
	for text != "" && i < len(s) {
		n := spacer(s, i)
		switch {
		case n > 0:
			i += n
		case s[i] != text[0]:
			return 0
		default:
			i, text = i+1, text[1:]
		}
	}
	if text != "" {
		return 0
	}
	return i
}
