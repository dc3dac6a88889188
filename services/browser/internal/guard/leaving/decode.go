package leaving

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"html"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxEscapes is how often text may have been escaped, and maxPackings how often it may have been compressed or put into base64 or hex.
	maxEscapes, maxPackings = 3, 3
	// maxInflated bounds all that is decompressed for one search, in bytes.
	maxInflated = 32 << 20
	// minPacked is the length of the shortest value in base64.
	minPacked = 6
	// minStretch is how many printable bytes in a row are taken for text, among others that are not.
	minStretch = 6
)

// A decoder gives each reading of some text to visit.
type decoder struct {
	visit    func(string)
	inflated int
}

// readings visits text as it is, and again after each layer of escapes, compression, base64 or hex has been taken off.
func readings(visit func(string), texts ...string) {
	d := decoder{visit: visit}
	for _, text := range texts {
		d.read(text, maxPackings)
	}
}

func (d *decoder) read(text string, packings int) {
	if text == "" {
		return
	}
	d.visit(text)
	if packings > 0 {
		d.read(d.inflate(text), packings-1)
	}
	text = unescape(text, d.visit)
	if packings > 0 {
		d.read(d.unpack(text), packings-1)
	}
}

// unescape takes off percent, backslash and HTML escapes, and visits the text after each step.
func unescape(text string, visit func(string)) string {
	for range maxEscapes {
		before := text
		for _, step := range []func(string) string{unescapePercent, unescapeBackslash, unescapeHTML} {
			plain := step(text)
			if plain != text {
				text = plain
				visit(text)
			}
		}
		if text == before {
			break
		}
	}
	return text
}

// replaceEscapes decodes what follows each mark. Unlike the standard decoders, it leaves a malformed escape as it is and goes on.
func replaceEscapes(text, mark string, decode func(rest string) (plain string, length int)) string {
	if !strings.Contains(text, mark) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for {
		before, rest, found := strings.Cut(text, mark)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		plain, length := decode(rest)
		if length == 0 {
			plain = mark
		}
		out.WriteString(plain)
		text = rest[length:]
	}
}

func hexNumber(s string, digits int) (n uint64, ok bool) {
	if len(s) < digits || !isHex(s[0]) {
		return 0, false
	}
	n, err := strconv.ParseUint(s[:digits], 16, 16)
	return n, err == nil
}

func unescapePercent(text string) string {
	return replaceEscapes(text, "%", func(rest string) (string, int) {
		if n, ok := hexNumber(rest, 2); ok {
			return string([]byte{byte(n)}), 2
		}
		return "", 0
	})
}

func unescapeBackslash(text string) string {
	return replaceEscapes(text, `\`, func(rest string) (string, int) {
		const letters, meanings = `"'\/nrt`, "\"'\\/\n\r\t"
		if rest == "" {
			return "", 0
		}
		if n, ok := hexNumber(rest[1:], 4); ok && rest[0] == 'u' {
			return string(rune(n)), 5
		}
		if i := strings.IndexByte(letters, rest[0]); i >= 0 {
			return meanings[i : i+1], 1
		}
		return "", 0
	})
}

// unescapeHTML takes only entities that end in a semicolon, so that "&copy=1" in a query stays.
func unescapeHTML(text string) string {
	const maxEntity = 10
	return replaceEscapes(text, "&", func(rest string) (string, int) {
		end := strings.IndexByte(rest[:min(len(rest), maxEntity)], ';') + 1
		return html.UnescapeString("&" + rest[:end]), end
	})
}

// inflate returns as much as can be decompressed of gzip anywhere in text, or of deflate that begins it.
func (d *decoder) inflate(text string) string {
	var (
		z   io.Reader
		err error
	)
	switch at := strings.Index(text, "\x1f\x8b\x08"); {
	case at >= 0:
		z, err = gzip.NewReader(strings.NewReader(text[at:]))
	case utf8.ValidString(text):
		return ""
	default:
		if z, err = zlib.NewReader(strings.NewReader(text)); err != nil {
			z, err = flate.NewReader(strings.NewReader(text)), nil
		}
	}
	if err != nil {
		return ""
	}
	plain, _ := io.ReadAll(io.LimitReader(z, int64(maxInflated-d.inflated))) // what came before any damage is searched
	d.inflated += len(plain)
	return string(plain)
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

// unpack returns, a line each, the texts that words of base64 or hex stand for. Other letters may come before them, as in a path.
func (d *decoder) unpack(text string) string {
	var out []byte
	for word := range words(text, isBase64) {
		word = toStandardBase64.Replace(word)
		for skip := range 4 {
			data, _ := base64.RawStdEncoding.DecodeString(word[skip:]) // a last, odd letter is no loss
			out = appendText(out, data)
			if startsCompressed(data) {
				out = append(append(out, d.inflate(string(data))...), '\n')
			}
		}
	}
	for word := range words(text, isHex) {
		for skip := range 2 {
			data, _ := hex.DecodeString(word[skip:]) // likewise
			out = appendText(out, data)
		}
	}
	return string(out)
}

// startsCompressed reports whether data has the header of gzip, or the usual one of zlib.
func startsCompressed(data []byte) bool {
	return bytes.Contains(data, []byte("\x1f\x8b\x08")) || bytes.HasPrefix(data, []byte("\x78\x9c"))
}

// words yields the runs of an alphabet's letters that are long enough to hold a value.
func words(text string, inAlphabet func(byte) bool) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		start := 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) && inAlphabet(text[i]) {
				continue
			}
			if i-start >= minPacked && !yield(text[start:i]) {
				return
			}
			start = i + 1
		}
	}
}

// appendText appends the stretches of data that are text, a line each. What was never base64 decodes to noise, which has few.
func appendText(out, data []byte) []byte {
	start := 0
	for i := 0; i <= len(data); {
		r, size := utf8.DecodeRune(data[i:])
		if r == utf8.RuneError || r < '\t' && r != 0 || r > '\r' && r < ' ' {
			if i-start >= min(minStretch, len(data)) {
				out = append(append(out, data[start:i]...), '\n')
			}
			start = i + 1
		}
		i += max(size, 1)
	}
	return out
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isHex(c byte) bool    { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'f' }
func isBase64(c byte) bool {
	return isDigit(c) || isLetter(c) || c == '+' || c == '/' || c == '-' || c == '_'
}
