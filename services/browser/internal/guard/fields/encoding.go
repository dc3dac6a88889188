package fields

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// inflated is a body without its gzip or deflate, up to a byte past MaxBody. Any other is returned as it is,
// and decoded is then false if it was said to have an encoding.
func inflated(body []byte, encoding string) (plain []byte, decoded bool) {
	encoding = strings.ToLower(strings.TrimSpace(encoding))
	plainly := encoding == "" || encoding == "identity"
	if plainly && utf8.Valid(body) {
		return body, true
	}
	for _, open := range []func(io.Reader) (io.Reader, error){
		func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) },
		func(r io.Reader) (io.Reader, error) { return flate.NewReader(r), nil },
	} {
		rest := bytes.NewReader(body)
		z, err := open(rest)
		if err == nil {
			plain, err = io.ReadAll(io.LimitReader(z, MaxBody+1))
		}
		if err == nil && (len(plain) > MaxBody || len(plain) > 0 && rest.Len() == 0) {
			return plain, plainly || encoding == "gzip" || encoding == "x-gzip" || encoding == "deflate"
		}
	}
	return body, plainly
}

// fromUTF16 is a body in UTF-8, if it has the byte order mark of UTF-16 or begins with two of its ASCII characters.
func fromUTF16(body []byte) []byte {
	if len(body) < 4 || len(body)%2 != 0 {
		return body
	}
	ascii := func(low, high int) bool { return body[high] == 0 && body[low] >= ' ' && body[low] < utf8.RuneSelf }
	order := unicode.LittleEndian
	switch {
	case bytes.HasPrefix(body, []byte("\xff\xfe")), ascii(0, 1) && ascii(2, 3):
	case bytes.HasPrefix(body, []byte("\xfe\xff")), ascii(1, 0) && ascii(3, 2):
		order = unicode.BigEndian
	default:
		return body
	}
	text, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(body)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
		return body
	}
	return text
}

// isBinary reports whether a body is no text.
func isBinary(body []byte) bool {
	return !utf8.Valid(body) || bytes.ContainsFunc(body, func(r rune) bool { return r < '\t' })
}
