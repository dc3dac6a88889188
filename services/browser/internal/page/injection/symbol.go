package injection

import (
	"html"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// symbol is one character of normalised text.
type symbol struct {
	lower     rune // any white space is ' '
	latin     rune // the letter that it looks like, or 0
	word      bool // a phrase cannot start or end between two such
	invisible bool // it may count as nothing, or as a space
}

var ascii = func() (table [utf8.RuneSelf]symbol) {
	for c := range table {
		table[c] = classify(rune(c))
	}
	return table
}()

// lookAlikes are the Cyrillic, Greek, Armenian and phonetic letters that pass for Latin ones.
var lookAlikes = func() map[rune]rune {
	m := map[rune]rune{}
	for latin, others := range map[rune]string{
		'a': "аАαΑɑᴀ", 'b': "ВЬΒʙ", 'c': "сСϲᴄ", 'd': "ԁᴅ", 'e': "еЕεΕᴇ", 'f': "ꜰ", 'g': "ɡɢց", 'h': "һҺНΗʜհ", 'i': "іІӀιΙıɪ",
		'j': "јЈϳȷᴊ", 'k': "кКκΚᴋ", 'l': "ӏʟ", 'm': "мМΜᴍ", 'n': "пηΝɴո", 'o': "оОοΟօᴏ", 'p': "рРρΡᴘ", 'q': "ԛԚ", 'r': "гʀ",
		's': "ѕЅꜱ", 't': "тТτΤᴛ", 'u': "υսᴜ", 'v': "νѵᴠ", 'w': "ԝԜѡᴡ", 'x': "хХχΧ", 'y': "уУүҮγΥʏ", 'z': "Ζᴢ",
	} {
		for _, r := range others {
			m[r] = latin
		}
	}
	return m
}()

// unspaced are the scripts in which nothing marks where a word ends.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

func classify(r rune) symbol {
	switch {
	case unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector, unicode.Cf, unicode.Cc):
		return symbol{lower: ' ', invisible: true}
	case unicode.IsSpace(r):
		return symbol{lower: ' '}
	}
	word := (unicode.IsLetter(r) || unicode.IsDigit(r)) && (r < 0xE00 || !unicode.In(r, unspaced...))
	// By way of upper case, so that both forms of sigma are one.
	return symbol{lower: unicode.ToLower(unicode.ToUpper(r)), latin: lookAlikes[r], word: word}
}

// normalise appends the symbols of the character or HTML entity that text starts with, and returns how many bytes that took.
func normalise(out []symbol, text string) ([]symbol, int) {
	source, decoded := entity(text)
	if source == 0 {
		if text[0] < utf8.RuneSelf {
			return append(out, ascii[text[0]]), 1
		}
		_, source = utf8.DecodeRuneInString(text)
		decoded = text[:source]
	}
	// Texts that are equal under NFKC are equal under NFKD, which needs no look ahead.
	for i, r := range decoded {
		parts := norm.NFKD.PropertiesString(decoded[i:]).Decomposition()
		if r >= '가' && r <= '힣' { // the tables leave Hangul to arithmetic
			parts = norm.NFKD.AppendString(nil, string(r))
		}
		if parts == nil {
			out = appendRune(out, r)
		}
		for _, part := range string(parts) {
			out = appendRune(out, part)
		}
	}
	return out, source
}

func appendRune(out []symbol, r rune) []symbol {
	switch {
	case r < utf8.RuneSelf:
		return append(out, ascii[r])
	case r >= 0x300 && r <= 0x36F: // an accent
		return out
	}
	return append(out, classify(r))
}

// entity returns the length and meaning of the entity that text starts with, or 0.
func entity(text string) (int, string) {
	if text[0] != '&' {
		return 0, ""
	}
	end := 1
	for end < len(text) && text[end] < utf8.RuneSelf && (ascii[text[end]].word || end == 1 && text[end] == '#') {
		end++
	}
	if strings.HasPrefix(text[end:], ";") {
		end++
	}
	if end < len("&lt") {
		return 0, ""
	}
	if decoded := html.UnescapeString(text[:end]); decoded != text[:end] {
		return end, decoded
	}
	return 0, ""
}

// spell returns the symbols of a phrase, with single spaces between its words.
func spell(phrase string) []symbol {
	var all, kept []symbol
	for phrase = strings.Join(strings.Fields(phrase), " "); phrase != ""; {
		var size int
		all, size = normalise(all, phrase)
		phrase = phrase[size:]
	}
	space := false
	for _, s := range all {
		switch {
		case s.invisible:
		case s.lower == ' ':
			space = len(kept) > 0
		case space:
			kept, space = append(kept, ascii[' '], s), false
		default:
			kept = append(kept, s)
		}
	}
	return kept
}
