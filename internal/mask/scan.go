package mask

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scan appends the built-in shapes in s. It makes one pass and looks closer
// only where a word begins; each closer look either reads a bounded stretch
// or is not repeated inside the stretch that it read.
func scan(found []span, s string) []span {
	keysFrom := 0
	add := func(kind string, start, end int) bool {
		if end > start {
			found = append(found, span{start, end, kind, s[start:end]})
		}
		return end > start
	}
	for i := 0; i < len(s); {
		c := s[i]
		if !isAlnum(c) {
			switch c {
			case '@':
				start, end := email(s, i)
				add(kindEmail, start, end)
			case '+':
				add(kindPhone, i, internationalPhone(s, i))
			case '(':
				add(kindPhone, i, americanPhone(s, i))
			}
			i++
			continue
		}
		if isDigit(c) {
			_ = add(kindCard, i, card(s, i)) || add(kindSSN, i, ssn(s, i)) || add(kindPhone, i, americanPhone(s, i))
		} else if isDigit(byteAt(s, i+2)) {
			add(kindIBAN, i, iban(s, i))
		}
		if keyStarts[c] && i >= keysFrom {
			end, ok := apiKey(s, i)
			keysFrom = end
			if ok {
				add(kindSecret, i, end)
			}
		}
		i = runEnd(s, i+1, isAlnum)
	}
	return found
}

var alnum = func() (table [256]bool) {
	for c := range table {
		table[c] = isDigit(byte(c)) || isLetter(byte(c))
	}
	return table
}()

func isAlnum(c byte) bool   { return alnum[c] }
func isDigit(c byte) bool   { return '0' <= c && c <= '9' }
func isUpper(c byte) bool   { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool  { return isUpper(c &^ 0x20) }
func isKeyChar(c byte) bool { return alnum[c] || c == '-' || c == '_' }

// byteAt returns 0 outside s.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

func runEnd(s string, i int, in func(byte) bool) int {
	for i < len(s) && in(s[i]) {
		i++
	}
	return i
}

func digitsEnd(s string, i int) int { return runEnd(s, i, isDigit) }

// email returns the address around the @ at s[at], or an empty range.
func email(s string, at int) (start, end int) {
	for start = at; start > 0; {
		r, size := utf8.DecodeLastRuneInString(s[:start])
		if !isAddressLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._+-'", r) {
			break
		}
		start -= size
	}
	if _, escaped := hexAt(s[:at], start, 2); escaped && byteAt(s, start-1) == '%' {
		start += 2
	}
	start = at - len(strings.TrimLeft(s[start:at], ".'"))

	// The domain ends after the letters of its last label that begins with two or more.
	topLevel := ""
	for i, label, letters := at+1, -1, 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		i += size
		if r == '.' && s[i-2] != '.' && i-2 != at {
			label, letters = i, 0
		} else if unicode.IsDigit(r) || r == '-' {
			label = -1
		} else if !isAddressLetter(r) {
			break
		} else {
			letters++
			if label >= 0 && letters >= 2 {
				end, topLevel = i, s[label:i]
			}
		}
	}
	switch topLevel {
	case "", "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "js", "css": // logo@2x.png
		return 0, 0
	}
	if start == at {
		return 0, 0
	}
	return start, end
}

// isAddressLetter leaves out scripts that are written without spaces, where an
// address runs straight on from the sentence around it.
func isAddressLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return isLetter(byte(r))
	}
	return unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek)
}

// keyShapes lists the prefixes that providers put on their credentials, with
// the least number of characters that follow.
var keyShapes = []struct {
	prefix string
	length int
}{
	{"sk-", 20}, {"sk_live_", 16}, {"sk_test_", 16}, {"rk_live_", 16}, {"rk_test_", 16}, {"whsec_", 24},
	{"ghp_", 30}, {"gho_", 30}, {"ghu_", 30}, {"ghs_", 30}, {"ghr_", 30}, {"github_pat_", 30}, {"glpat-", 20},
	{"xoxb-", 20}, {"xoxp-", 20}, {"xoxa-", 20}, {"xoxs-", 20}, {"xapp-", 20},
	{"AKIA", 16}, {"ASIA", 16}, {"AIza", 35}, {"ya29.", 30}, {"npm_", 36}, {"pypi-", 50}, {"hf_", 30},
}

var (
	keyStarts  = [256]bool{'e': true, 'B': true}
	keySeconds = [256]bool{'y': true, 'E': true}
	pemHeader  = regexp.MustCompile(`^BEGIN [A-Z ]*PRIVATE KEY-----`)
)

func init() {
	for _, k := range keyShapes {
		keyStarts[k.prefix[0]], keySeconds[k.prefix[1]] = true, true
	}
}

// apiKey reports whether a credential begins at s[i], and how far it read.
func apiKey(s string, i int) (end int, ok bool) {
	if !keySeconds[byteAt(s, i+1)] {
		return i, false
	}
	switch {
	case strings.HasPrefix(s[i:], "eyJ"):
		return jwt(s, i)
	case strings.HasPrefix(s[i:], "BEGIN "):
		header := pemHeader.FindString(s[i:min(len(s), i+64)])
		end = runEnd(s, i+len(header), func(c byte) bool { return header != "" && (isAlnum(c) || strings.IndexByte("+/=\\ \r\n", c) >= 0) })
		return end, end-i-len(header) >= 40
	}
	for _, k := range keyShapes {
		if k.prefix[0] != s[i] || !strings.HasPrefix(s[i:], k.prefix) {
			continue
		}
		// Unlike a key, a slug such as sk-telecom-reports-results is all lower-case words.
		body := i + len(k.prefix)
		if !looksRandom(s[body:runEnd(s[:min(len(s), body+64)], body, isKeyChar)], k.length) {
			return i, false
		}
		return runEnd(s, body, isKeyChar), true
	}
	return i, false
}

func looksRandom(body string, length int) bool {
	if len(body) < length {
		return false
	}
	longest := 0
	for word := range strings.FieldsFuncSeq(body, func(r rune) bool { return r == '-' || r == '_' }) {
		longest = max(longest, len(word))
	}
	return longest >= 16 || body != strings.ToLower(body)
}

func jwt(s string, i int) (end int, ok bool) {
	header := runEnd(s, i, isKeyChar)
	if header-i < 10 || byteAt(s, header) != '.' {
		return header, false
	}
	end = runEnd(s, header+1, isKeyChar)
	if byteAt(s, end) != '.' {
		return header, false
	}
	// A signed token has three parts and an encrypted one five.
	for part := 3; part <= 5 && byteAt(s, end) == '.' && (part == 3 || isKeyChar(byteAt(s, end+1))); part++ {
		end = runEnd(s, end+1, isKeyChar)
	}
	return end, true
}
