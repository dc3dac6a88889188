// Package prose masks free text that a person or an agent wrote: a note, a task, a reason.
//
// Such text can hold a password that no page or field has shown yet, so the words around it are the only sign.
package prose

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// reach is how many words from its label a secret may stand.
const reach = 8

var (
	// A word is quoted text, a colon or an equals sign, or a run of other characters.
	wordPattern = regexp.MustCompile(`"[^"\n]+"|“[^”\n]+”|'[^'\n]+'\B|` + "`[^`\n]+`" + `|\S+`)
	assignment  = regexp.MustCompile(`^(["']?[\pL_-]+["']?)([:=])(.*)$`)
	amount      = regexp.MustCompile(`^(#\d+|\p{Sc}[\d.,]+|[\d.,]+(\p{Sc}|%|st|nd|rd|th)|\d{4}-\d\d-\d\d|\d+[.,]\d\d)$`)
	hostName    = regexp.MustCompile(`^([a-z0-9-]+\.)+[a-z]{2,}(:\d+)?(/\S*)?$`)

	labels = setOf(`pass passwords code key creds 2fa mfa passwort kennwort contraseña senha wachtwoord passe пароль 密码 パスワード`)
	// signInWords introduce a name and a password, with no label for either.
	signInWords = setOf(`login logon signin log sign account user username`)
	// codeKinds make a secret of the code or key that follows.
	codeKinds  = setOf(`verification security recovery backup auth authentication access one-time login sign-in sms confirmation api secret private license licence`)
	connectors = setOf(`: = is was are be - – — -> => ist es est`)
	changes    = setOf(`set change changed reset update updated`)
	givers     = setOf(`with and using use enter type try`)
	// ordinary words follow a label in sentences that give no secret away.
	ordinary = setOf(`a an the my your our their his her its this that these those it them i you we they
		is was are be been being has have had will would should can cannot must may does did do not no never now still also too already just only
		in on at of for from to with without by as and or but if so then when which what where because before after again here there below above please
		wrong incorrect invalid correct right valid ok fine good bad weak strong short long old new same different empty blank missing unknown lost forgotten
		expired required needed changed updated reset set stored saved sent entered typed filled shown hidden masked rejected accepted refused locked
		field fields box page form manager policy prompt login sign-in protected authentication confirmation recovery change link email expiry rules`)
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// word is one word of the text, without the punctuation around it.
type word struct {
	start, end int
	text       string
	lower      string
	quoted     bool
	last       bool // of its sentence
	stated     bool // the sentence gives it as a secret, which is more than standing near a label
}

// Mask is m.Text, and also masks what the text presents as a password, a code or a token.
func Mask(m *mask.Masker, text string) string {
	words := split(text)
	secret := find(words)
	var out strings.Builder
	done := 0
	for i, w := range words {
		masked := w.text
		switch {
		case secret[i] && (isPlain(w.text) || !w.stated):
			masked = events.SecretPlaceholder // it may be an ordinary word or an id, so it is not sought elsewhere
		case strings.Contains(w.text, "://"):
			masked = m.URL(w.text, "")
		case secret[i]:
			masked = m.Field("password", w.text, "")
		}
		// A word inside a longer match, such as a group of a card number, is masked with the rest of that.
		if masked != w.text && (!secret[i] || !insideMatch(m, text, w)) {
			out.WriteString(text[done:w.start] + masked)
			done = w.end
		}
	}
	return m.Text(out.String()+text[done:], "")
}

func insideMatch(m *mask.Masker, text string, w word) bool {
	const context = 300
	from := max(0, w.start-context)
	for _, span := range m.Spans(text[from:min(len(text), w.end+context)]) {
		if from+span[0] < w.end && w.start < from+span[1] && (from+span[0] < w.start || w.end < from+span[1]) {
			return true
		}
	}
	return false
}

// Unnumbered takes the numbers off a text's placeholders. In another session they would stand for other values.
func Unnumbered(text string) string {
	return events.NumberedPlaceholder.ReplaceAllStringFunc(text, func(p string) string { return p[:strings.LastIndexByte(p, '_')] + "]" })
}

func split(text string) (words []word) {
	for at := 0; ; {
		found := wordPattern.FindStringIndex(text[at:])
		if found == nil {
			return words
		}
		start, end := at+found[0], at+found[1]
		// password=x and pin:1234 are three words each.
		if m := assignment.FindStringSubmatch(strings.TrimLeft(text[start:end], "({")); m != nil && !strings.HasPrefix(m[3], "//") && (m[3] == "" || mask.SecretName(m[1]) || labels[strings.ToLower(m[1])]) {
			sign := end - len(m[3]) - 1
			words = append(words, trimmed(text, start, sign), word{start: sign, end: sign + 1, text: m[2], lower: m[2]})
			end = sign + 1
		} else {
			words = append(words, trimmed(text, start, end))
		}
		at = end
	}
}

func trimmed(text string, start, end int) word {
	raw := text[start:end]
	inner := strings.TrimLeft(raw, "\"'`“({")
	w := word{start: end - len(inner), quoted: strings.ContainsAny(raw[:len(raw)-len(inner)], "\"'`“")}
	w.text = strings.TrimRight(inner, "\"'`”)}.,;")
	w.end, w.lower = w.start+len(w.text), strings.ToLower(strings.TrimRight(w.text, "!?"))
	w.last = strings.HasSuffix(raw, ".") || end == len(text)
	return w
}

// find says which words are secrets.
func find(words []word) []bool {
	secret := make([]bool, len(words))
	for i, w := range words {
		switch {
		case isLabel(words, i):
			markAfter(words, i, secret)
			markBefore(words, i, secret)
		case signInWords[w.lower]:
			for j := i + 1; j < min(len(words), i+1+reach); j++ {
				secret[j] = secret[j] || isStrong(words[j].text) || words[j-1].text == "/" && !ordinary[words[j].lower]
			}
		}
		secret[i] = secret[i] || isStrong(w.text) && strings.ContainsAny(w.text, "!$%^&*") && !strings.ContainsAny(w.text, "=/")
	}
	for i, w := range words {
		if w.text == "" || events.AnyPlaceholder.FindString(w.text) == w.text || strings.HasPrefix(w.text, "secret.") {
			secret[i] = false
		}
	}
	return secret
}

func isLabel(words []word, i int) bool {
	switch w := words[i]; {
	case w.lower == "code" || w.lower == "key": // but not a postal code, or a sort key
		return i == 0 || codeKinds[words[i-1].lower] || w.lower == "code" && (ordinary[words[i-1].lower] || givers[words[i-1].lower])
	case strings.ContainsAny(w.text, " 0123456789[") || w.lower == "session" || w.lower == "signature" || w.lower == "cc" || w.lower == "cookie":
		return labels[w.lower]
	default:
		return labels[w.lower] || mask.SecretName(w.text) && !strings.ContainsAny(w.text, "/.")
	}
}

// markAfter looks for a secret in the rest of a label's sentence.
func markAfter(words []word, label int, secret []bool) {
	before := func(set map[string]bool, within int) bool {
		for _, w := range words[max(0, label-within):label] {
			if set[w.lower] {
				return true
			}
		}
		return false
	}
	// An ordinary-looking word counts only where the sentence gives it as the value.
	isKey := words[label].lower == "code" || words[label].lower == "key" || words[label].lower == "pass"
	given := before(givers, 1) || label+1 < len(words) && words[label+1].last
	for j := label + 1; j < min(len(words), label+1+reach) && !words[j-1].last; j++ {
		w := words[j]
		switch {
		case connectors[w.lower] || w.lower == "to" && before(changes, 4):
			given, isKey = true, isKey && w.text != ":" && w.text != "="
		case w.lower == "now" || w.lower == "still" || w.lower == "just":
		case w.quoted && (given || j == label+1), isCoded(w.text), given && !isKey && !ordinary[w.lower] && !isLabel(words, j):
			secret[j], words[j].stated = true, given || j == label+1
			for isDigits(words[j].text) && j+1 < len(words) && !words[j].last && isDigits(words[j+1].text) { // 559 021
				j++
				secret[j] = true
			}
			if given || words[label+1].stated {
				return
			}
		default:
			given = false
		}
	}
}

// markBefore finds the secret in "use hunter2 as the password".
func markBefore(words []word, label int, secret []bool) {
	for j := label - 1; j >= max(1, label-4); j-- {
		if link, w := words[j].lower, words[j-1]; link == "as" || link == "is" || link == "for" {
			secret[j-1] = secret[j-1] || w.quoted || isCoded(w.text) || link == "as" && j >= 2 && givers[words[j-2].lower] && !ordinary[w.lower]
			return
		}
	}
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// isPlain reports whether s could be a word of ordinary text.
func isPlain(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && r != ' ' })
}

// isCoded reports whether s looks like no word, amount or address.
func isCoded(s string) bool {
	if isDigits(s) {
		return len(s) >= 3
	}
	if utf8.RuneCountInString(s) < 4 || amount.MatchString(s) || hostName.MatchString(s) || isAddress(s) || strings.Contains(s, " ") {
		return false
	}
	return strings.ContainsAny(strings.TrimRight(s, "!?"), "0123456789!@#$%^&*+~") || strings.Count(s, "-") >= 3
}

func isAddress(s string) bool {
	_, domain, _ := strings.Cut(s, "@")
	return strings.Contains(s, "://") || hostName.MatchString(strings.ToLower(domain))
}

// isStrong reports whether s is made as password rules demand.
func isStrong(s string) bool {
	return len(s) >= 8 && isCoded(s) && strings.ContainsAny(s, "0123456789") && strings.ContainsFunc(s, unicode.IsLower) &&
		(strings.ContainsFunc(s, unicode.IsUpper) || strings.ContainsAny(s, "!@#$%^&*"))
}
