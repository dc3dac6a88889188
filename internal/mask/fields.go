package mask

import (
	"net/url"
	"slices"
	"strings"
)

// Field masks the value of a form field, header or JSON member: all of it if
// the name says that it is secret, and otherwise as Text does. A value that
// looks like a generated token is masked wherever it appears afterwards.
func (m *Masker) Field(name, value, site string) string {
	if value == "" || !SecretName(name) {
		return m.Text(value, site)
	}
	value = validUTF8(value)
	found := m.find(value, nil)
	if len(found) == 1 && found[0].start == 0 && found[0].end == len(value) && found[0].kind == kindCard && !isPasswordName(name) {
		return m.replace(value, found, site)
	}
	if m.isPlaceholder(value) {
		return value
	}
	m.searchIfToken(value)
	if _, credential, ok := strings.Cut(value, " "); ok { // Bearer ...
		m.searchIfToken(credential)
	}
	return m.replace(value, []span{{0, len(value), kindSecret, value}}, site)
}

// URL masks a URL as Text does, and also its user name and password, the
// values of parameters with secret names, and data encoded as a form would.
// Everything else keeps its spelling.
func (m *Masker) URL(u, site string) string {
	u = validUTF8(u)
	if scheme, rest, ok := strings.Cut(u, "//"); ok && !strings.ContainsAny(scheme, "/?#") {
		// Masked apart, or user@host would read as an email address and hide the host.
		if at := strings.LastIndexByte(rest[:indexAny(rest, "/?#")], '@'); at > 0 {
			user := m.replace(rest[:at], m.secretValue(nil, rest, 0, at), site)
			return m.Text(scheme, site) + "//" + user + m.parameters(rest[at:], site)
		}
	}
	return m.parameters(u, site)
}

// secretValue appends u[start:end] as a secret, unless it is masked already.
func (m *Masker) secretValue(found []span, u string, start, end int) []span {
	if raw := u[start:end]; raw != "" && !m.isPlaceholder(raw) {
		return append(found, span{start, end, kindSecret, queryUnescape(raw)})
	}
	return found
}

// parameters masks a URL that has no user name.
func (m *Masker) parameters(u, site string) string {
	return m.replace(u, m.find(u, m.secretParameters(u)), site)
}

// secretParameters finds what only the form of a URL shows to be masked.
func (m *Masker) secretParameters(u string) (found []span) {
	var (
		values []Piece // of the parameters, which may be the boxes of one value
		starts []int
	)
	for at := indexAny(u, "?#;") + 1; at < len(u); {
		parameter := u[at : at+indexAny(u[at:], "&#")]
		// A secret runs to the end of its parameter; other values may nest more.
		for rest := parameter; rest != ""; {
			start, piece := at+len(parameter)-len(rest), rest[:indexAny(rest, "?;")]
			if name, value, ok := strings.Cut(piece, "="); ok && SecretParameter(queryUnescape(name), value) {
				found = m.secretValue(found, u, start+len(name)+1, at+len(parameter))
				break
			}
			rest = rest[min(len(rest), len(piece)+1):]
		}
		found = m.decodedShapes(found, parameter, at)
		if name, value, ok := strings.Cut(parameter, "="); ok {
			values, starts = append(values, Piece{Text: value, Label: name, Field: true}), append(starts, at+len(name)+1)
		}
		at += len(parameter) + 1
	}
	if len(values) < 2 {
		return found
	}
	r := join(values, func(*Piece) bool { return true })
	for _, sp := range m.splitValues(r) {
		for _, c := range r.cut(nil, sp, "") {
			found = append(found, span{starts[c.Piece] + c.Start, starts[c.Piece] + c.End, sp.kind, sp.value})
		}
	}
	return found
}

// indexAny returns len(s) if s has none of chars.
func indexAny(s, chars string) int {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return i
	}
	return len(s)
}

func queryUnescape(s string) string {
	if plain, err := url.QueryUnescape(s); err == nil {
		return plain
	}
	return s
}

func (m *Masker) isPlaceholder(s string) bool {
	found := m.placeholders(s)
	return len(found) == 1 && found[0].end-found[0].start == len(s)
}

// searchIfToken leaves out words, numbers and anything short, which would
// blank out ordinary text.
func (m *Masker) searchIfToken(value string) {
	mixed := strings.ContainsAny(value, "0123456789") && strings.ToLower(value) != strings.ToUpper(value)
	if len(value) < 8 || len(value) < 20 && !mixed || strings.Contains(value, " ") {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known.hasSpareRoom(value) {
		m.search(kindSecret, value)
	}
}

var (
	// Secret when they are the whole name: a boarding_pass is not.
	secretNames = setOf("pass auth cc pan sid session sig signature")
	// Secret as any word of a name, or two adjacent words.
	secretWords = setOf(`pwd pw pin otp totp cvv cvc csc csrf xsrf jwt authorization cookie credential credentials
		apikey accesskey secretkey privatekey sessionid sessionkey sessid jsessionid phpsessid userpass amzsignature
		cardnumber cardnum cardno ccnumber ccnum creditcard debitcard securitycode cardcode
		verificationcode recoverycode backupcode authcode mfacode`)
	passwordEndings = []string{"password", "passwd", "passphrase", "passcode", "passwort"}
	secretEndings   = append([]string{"token", "secret"}, passwordEndings...)
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// SecretName reports whether the name of a field, a header or a member says that its value is secret.
func SecretName(name string) bool {
	words := splitWords(name)
	if len(words) == 1 && secretNames[words[0]] {
		return true
	}
	for i, word := range words {
		if secretWords[word] || endsInAny(word, secretEndings) || i > 0 && secretWords[words[i-1]+word] {
			return true
		}
	}
	return false
}

func isPasswordName(name string) bool {
	return slices.ContainsFunc(splitWords(name), func(word string) bool { return endsInAny(word, passwordEndings) })
}

// SecretParameter is SecretName for a URL. It adds names that hold a credential only if the value is
// long: ?code=US is a country, and a longer code is an OAuth grant.
func SecretParameter(name, value string) bool {
	return SecretName(name) || len(value) >= 16 && slices.Contains([]string{"code", "key", "ticket"}, strings.ToLower(name))
}

func endsInAny(word string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

// splitWords splits "X-APIKey2" into x, api and key.
func splitWords(name string) []string {
	var words []string
	for i := 0; i < len(name); {
		if !isLetter(name[i]) {
			i++
			continue
		}
		end := runEnd(name, i, isUpper)
		if end-i > 1 && isLetter(byteAt(name, end)) {
			end--
		} else {
			end = runEnd(name, end, func(c byte) bool { return isLetter(c) && !isUpper(c) })
		}
		words = append(words, strings.ToLower(name[i:end]))
		i = end
	}
	return words
}
