package view

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Tokens estimates what text costs a model. It leans high, and never allows a token more than 4.5 bytes.
func Tokens(s string) int {
	tenths, run := 0, 0
	previous := ' '
	for _, r := range s {
		switch {
		case r == ' ':
			run = 0
		case r >= '0' && r <= '9':
			if !unicode.IsDigit(previous) {
				run = 0
				if previous == ' ' {
					tenths += 10
				}
			}
			run++
			if run%3 == 1 {
				tenths += 10
			}
		case r < utf8.RuneSelf && unicode.IsLetter(r):
			if !unicode.IsLetter(previous) || unicode.IsUpper(r) && unicode.IsLower(previous) {
				run = 0
			}
			run++
			if run == 1 {
				tenths += 10
			} else if run > 5 {
				tenths += 2
			}
		case r < utf8.RuneSelf:
			tenths += 8
		case r < 0x800:
			tenths += 5
		case r < 0x10000:
			tenths += 10
		default:
			tenths += 25
		}
		previous = r
	}
	return max((tenths+9)/10, (len(s)*2+8)/9)
}

// Clip shortens text that has been filtered to about limit bytes, between characters and if possible between words.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.TrimRight(s[:cutPoint(s, limit)], " ") + "…"
}

// cutPoint is the best place at or before limit to cut s, and at least one character in.
func cutPoint(s string, limit int) int {
	if limit >= len(s) {
		return len(s)
	}
	head := s[:limit]
	if open := strings.LastIndexByte(head, '['); open > limit/2 && open > strings.LastIndexByte(head, ']') && head[open-1] != '\\' {
		return open
	}
	if space := strings.LastIndexByte(head, ' '); space > limit/2 {
		return space + 1
	}
	for limit > 0 && (!utf8.RuneStart(s[limit]) || s[limit-1] == '\\') {
		limit--
	}
	_, first := utf8.DecodeRuneInString(s)
	return max(limit, first)
}
