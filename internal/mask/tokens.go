package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Limits on a token's length, and on how far its label and its announcement may be from it, in bytes.
const (
	minToken      = 16
	minPassword   = 12
	maxToken      = 1024
	nearReach     = 80
	announceReach = 300
)

// A vocabulary is words in many languages, for text in lower case. Those with spaces around them match whole words only.
type vocabulary []string

func vocabularyOf(list string) vocabulary {
	words := strings.Fields(list)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "_", " ")
	}
	return words
}

// lastIn returns where the last of the words ends in some plain words, or -1.
func (v vocabulary) lastIn(words string) int {
	last := -1
	for _, word := range v {
		if strings.Contains(words, word) { // many times faster than LastIndex
			last = max(last, strings.LastIndex(words, word)+len(word))
		}
	}
	return last
}

func (v vocabulary) in(words string) bool { return v.lastIn(words) >= 0 }

var (
	credentialWords = vocabularyOf(`token secret password passphrase credential _key_ _keys_ apikey _pat_ bearer recovery_code backup_code
		passwort kennwort schlüssel geheim jeton _clé_ mot_de_passe _clave contraseña _senha _chave segredo chiave segreto sleutel wachtwoord
		nyckel lösenord nøkkel nøgle avain salasana pääsymerkki klucz hasło klíč heslo kulcs jelszó anahtar parola jeton pilnvar
		токен ключ пароль секрет κλειδί διακριτικό رمز مفتاح توکن אסימון מפתח टोकन โทเค็น khóa kunci
		令牌 密钥 密鑰 金鑰 權杖 符記 密码 密碼 トークン キー シークレット パスワード 토큰 _키 비밀`)
	// These name a value that grants nothing.
	publicWords = vocabularyOf(`commit _sha_ hash checksum _md_ digest fingerprint thumbprint revision _parent_ _tree_ _id_ _ids_ uuid guid identifi
		public_key_ publishable_key_ site_key_ idempotency_key_ cache_key_ ssh_key_ gpg_key_ _order_ invoice transaction tracking reference address _name_ _version_ _build_
		primary_key_ foreign_key_ partition_key_ sort_key_ row_key_ object_key_ routing_key_ message_key_ issue_key_ project_key_ translation_key_
		kennung prüfsumme empreinte коммит 提交 コミット 커밋`)
	// These tell the reader to take a value now.
	copyWords = vocabularyOf(`copy copie copia kopi kopy kopír másol копир копію αντιγρ 复制 複製 コピー 복사 نسخ کپی salin sao_chép _again_ _once_ your_new`)
	// These, less surely, say that it is new or worth keeping.
	keepWords   = append(vocabularyOf(`_save_ _store_ _keep_ _safe generat generier généré generad gerad created erstellt créé cread criad создан 生成 생성`), copyWords...)
	buttonWords = append(vocabularyOf(`_show_ _hide_ _reveal_ _revoke_ _delete_ regenerate`), copyWords...)
	fillerWords = setOf("is ist est es é value")
	// purposeWords end the part of a label that says what a value is, as in "Token for the build server".
	purposeWords = vocabularyOf(`_for_ _to_ _of_ _für_ _pour_ _para_ _per_ _voor_ _для_`)
	// groupedToken is how application passwords and recovery keys are shown.
	groupedToken = regexp.MustCompile(`^(?:(?:[A-Za-z0-9]{4}[ -]){3,15}[A-Za-z0-9]{4}|(?:[A-Za-z0-9]{5,6}[ -]){3,15}[A-Za-z0-9]{5,6})$`)
	uuidShape    = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
)

// plainWords is the words of a text or a name in lower case, with a space around each.
func plainWords(s string) string {
	var b strings.Builder
	b.Grow(len(s) + 2)
	last := ' '
	for _, r := range s {
		if !unicode.IsLetter(r) && !unicode.IsMark(r) {
			last = ' '
			continue
		}
		if last == ' ' || unicode.IsLower(last) && unicode.IsUpper(r) {
			b.WriteByte(' ')
		}
		b.WriteRune(unicode.ToLower(r))
		last = r
	}
	b.WriteByte(' ')
	return b.String()
}

// A candidate is a word that looks generated.
type candidate struct {
	span
	part  part
	label verdict
}

// A verdict is what the words nearest to a value call it.
type verdict int

const (
	unnamed verdict = iota
	public
	mentioned // as a credential, but perhaps by chance, as in a commit's message
	declared  // as a credential, by its field, its column or a label with a colon
)

// Tokens finds the tokens that a page presents as such, by the words around them. From now on each is masked wherever
// it appears. It returns the cuts of those that there is no room to search for.
func (m *Masker) Tokens(pieces []Piece, site string) (cuts []Cut) {
	r := join(pieces, func(*Piece) bool { return true })
	candidates := r.candidates()
	if len(candidates) == 0 {
		return nil
	}
	labels := map[string]verdict{}
	for i, c := range candidates {
		if !r.pieces[c.part.piece].Public {
			candidates[i].label = r.labelOf(c, labels)
		}
	}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.label == public })
	for i, c := range candidates {
		if r.pieces[c.part.piece].Public || !r.isPresented(candidates, i) {
			continue
		}
		if placeholder, searched := m.learnToken(c.value, site); !searched {
			cuts = r.cut(cuts, c.span, placeholder)
		}
	}
	return cuts
}

// HasTokenShape reports whether some pieces hold a value that Tokens would mask if the words around it called it one.
func HasTokenShape(pieces []Piece) bool {
	return len(join(pieces, func(*Piece) bool { return true }).candidates()) > 0
}

// Message is Text for a dialog's message, which may present a token.
func (m *Masker) Message(s, site string) string {
	m.Tokens([]Piece{{Text: s}}, site)
	return m.Text(s, site)
}

func (m *Masker) learnToken(value, site string) (placeholder string, searched bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	id := identify(kindSecret, value)
	isNew := m.byValue[id] == nil
	placeholder = m.remember(kindSecret, value, site)
	if e := m.byValue[id]; isNew && e != nil {
		e.confined = m.withheld.hasPart(value) // the site made it, so the agent may type it
	}
	if m.known.hasSpareRoom(value) {
		m.search(kindSecret, value)
	}
	return placeholder, m.known.values[id]
}

func isTokenChar(c byte) bool {
	return isKeyChar(c) || c == '+' || c == '/' || c == '.' || c == '~'
}

func (r reading) candidates() (found []candidate) {
	add := func(start, end int) {
		found = append(found, candidate{span: span{start, end, kindSecret, r.text[start:end]}, part: r.parts[r.partAt(start)]})
	}
	for at := 0; at < len(r.text); at++ {
		end := runEnd(r.text, at, isTokenChar)
		if end-at >= minToken && end-at <= maxToken && byteAt(r.text, end) != '@' {
			from, to := r.withoutCaptions(at, end)
			word := strings.TrimRight(r.text[from:to], ".")
			if looksGenerated(word) {
				add(from, runEnd(r.text, from+len(word), func(c byte) bool { return c == '=' }))
			}
		}
		at = end
	}
	// Groups, or a word with symbols, are a token only if they are all of a box, or all that follows a colon.
	for i := 0; i < len(r.parts); {
		start := r.parts[i].start
		for i++; i < len(r.parts) && (!r.parts[i].apart || r.isGroup(i-1) && r.isGroup(i)); {
			i++
		}
		text := r.text[start:r.parts[i-1].end]
		if colon := strings.LastIndex(text, ": "); colon >= 0 {
			start, text = start+colon+2, strings.TrimSuffix(text[colon+2:], ".")
		}
		if len(text) > minToken && spacer(text, 4)+spacer(text, 5)+spacer(text, 6) > 0 && groupedToken.MatchString(text) && !isSentence(text) || isMadePassword(text) {
			add(start, start+len(text))
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return slices.CompactFunc(found, func(a, b candidate) bool { return a.start == b.start })
}

// withoutCaptions narrows a run to the one part that holds a token, if only a word such as "Token" or "Copy" touches it on either side.
func (r reading) withoutCaptions(start, end int) (from, to int) {
	parts := r.partsOf(span{start: start, end: end})
	i := slices.IndexFunc(parts, func(p part) bool { return p.start >= start && p.end <= end && p.end-p.start >= minToken })
	if i < 0 {
		return start, end
	}
	from, to = parts[i].start, parts[i].end
	isCaption := func(s string, words vocabulary) bool {
		return s == "" || len(s) < minToken && runEnd(s, 0, isLetter) == len(s) && words.in(plainWords(s))
	}
	if isCaption(r.text[start:from], credentialWords) && isCaption(r.text[to:end], buttonWords) {
		return from, to
	}
	return start, end
}

// isMadePassword reports whether text is one word with both cases, a digit and a symbol that no name or address has.
func isMadePassword(text string) bool {
	return len(text) >= minPassword && len(text) <= maxToken && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) &&
		strings.ContainsAny(text, "!#$%^&*") && countDigits(text) > 0 && text != strings.ToLower(text) && text != strings.ToUpper(text) &&
		text[0] != '/' && !strings.Contains(text, "://")
}

// isGroup reports whether a part could be one group of a token, and is no word.
func (r reading) isGroup(i int) bool {
	text := r.textOf(r.parts[i])
	return len(text) == 4 && (!isSentence(text) || countDigits(text) == 4)
}

// isSentence reports whether some groups are ordinary words or numbers.
func isSentence(text string) bool {
	if countDigits(text) > 0 {
		return strings.ToLower(text) == strings.ToUpper(text)
	}
	return isUpper(text[0]) && !slices.ContainsFunc(strings.Fields(text), func(word string) bool { return word[1:] != strings.ToLower(word[1:]) })
}

// looksGenerated tells a random word from a long name, a path or a number.
func looksGenerated(word string) bool {
	if isHashLike(word) {
		return true
	}
	class := func(c byte) int {
		return slices.IndexFunc([]func(byte) bool{isDigit, isUpper, isLetter}, func(is func(byte) bool) bool { return is(c) })
	}
	changes, inWords, longest := 0, 0, 0
	for i := 0; i < len(word); i++ {
		start, end := i, runEnd(word, i, isAlnum)
		longest = max(longest, end-start)
		if word[0] != '/' && isRandomInOneCase(word[start:end]) {
			return true
		}
		for i < end {
			kind := class(word[i])
			next := runEnd(word, i, func(c byte) bool { return class(c) == kind })
			if kind == 2 && next-i >= 4 && next-i <= 12 {
				inWords += next - i
			}
			if i > start {
				changes++
			}
			i = next
		}
	}
	return len(word) >= minToken && word[0] != '/' && inWords*5 < len(word)*3 && (changes >= len(word)/4 || longest >= 20 && changes > 1)
}

// isRandomInOneCase reports whether a long run of letters and digits is like base32 or base36: it has digits within it, or too few vowels for words.
func isRandomInOneCase(run string) bool {
	if len(run) < minToken || run != strings.ToLower(run) && run != strings.ToUpper(run) {
		return false
	}
	letters, vowels := strings.Trim(run, "0123456789"), 0
	for i := range len(letters) {
		if strings.IndexByte("aeiou", letters[i]|0x20) >= 0 {
			vowels++
		}
	}
	return countDigits(letters) > 0 || vowels*4 < len(letters) && len(letters) > len(run)/2
}

// isHashLike reports whether a word is in a form that hashes and ids share with tokens.
func isHashLike(word string) bool {
	return strings.Trim(word, "0123456789abcdefABCDEF") == "" && countDigits(word) < len(word) || len(word) == 36 && uuidShape.MatchString(word)
}

// named is what the last naming word of some plain words says.
func named(words string) (v verdict, rest string) {
	credential, other := credentialWords.lastIn(words), publicWords.lastIn(words)
	switch {
	case credential > other, credential >= 0 && namesPurpose(words, credential):
		return mentioned, words[credential:]
	case other >= 0:
		return public, words[other:]
	}
	return unnamed, ""
}

// namesPurpose reports whether the word of a credential that ends at a position is followed by what it is for, and is no public key or the like.
func namesPurpose(words string, end int) bool {
	rest := words[strings.IndexByte(words[end-1:], ' ')+end-1:]
	return publicWords.lastIn(words[:end]) < end && slices.ContainsFunc(purposeWords, func(word string) bool { return strings.HasPrefix(rest, word) })
}

// labelOf reads a candidate's label, or else the words that end just before it. known holds the labels read so far.
func (r reading) labelOf(c candidate, known map[string]verdict) verdict {
	label := r.pieces[c.part.piece].Label
	v, ok := known[label]
	if !ok {
		v, _ = named(plainWords(label))
		known[label] = v
	}
	switch v {
	case public:
		return public
	case mentioned:
		return declared
	}
	before := strings.TrimRight(r.text[max(0, c.start-nearReach):c.start], " \n\"'`")
	v, rest := named(plainWords(before))
	between := strings.Fields(rest)
	introduces := strings.HasSuffix(before, ":") || strings.HasSuffix(before, "：") || strings.HasSuffix(before, "=") || strings.HasSuffix(before, "Bearer")
	switch {
	case v == public && len(between) == 0, !introduces && publicWords.lastIn(rest) >= len(rest)-1 && rest != "":
		return public
	case v != mentioned:
		return unnamed
	case introduces && len(between) <= 6, len(between) == 1 && fillerWords[between[0]]:
		return declared
	case len(between) <= 2:
		return mentioned
	}
	return unnamed
}

// isPresented weighs the text around a candidate that is not named as public.
func (r reading) isPresented(all []candidate, i int) bool {
	c := all[i]
	if c.label == declared {
		return true
	}
	from, to, alike := max(0, c.start-announceReach), min(len(r.text), c.end+announceReach/2), 0
	for j := max(0, i-2); j < min(len(all), i+3); j++ {
		other := all[j]
		switch {
		case other.value == c.value:
			continue
		case j < i:
			from = max(from, min(other.end, c.start))
		case other.start < c.end+announceReach:
			to = min(to, max(other.start, c.end), c.end+nearReach/4) // what follows is about the next one
		}
		// Two values that are both named as credentials, such as a live key and a test key, are no list of hashes.
		if len(other.value) == len(c.value) && (c.label == unnamed || other.label == unnamed) && max(other.start-c.end, c.start-other.end) < announceReach {
			alike++
		}
	}
	hashLike := isHashLike(c.value)
	if hashLike && alike >= 2 {
		return r.isAnnounced(from, c.start, copyWords) // or else it is in a list of commits or ids
	}
	if r.isAnnounced(from, to, keepWords) {
		return true
	}
	before, after := plainWords(r.text[from:c.start]), plainWords(r.text[c.end:to])
	if hashLike && (alike > 0 || strings.Contains(before+after, "commit")) {
		return false
	}
	// What stands by itself beside a copy button is there to be taken.
	copied := c.start == c.part.start && c.end == c.part.end && keepWords.in(plainWords(r.text[c.end:min(to, c.end+nearReach/4)]))
	last, _ := named(before)
	return c.label == mentioned || last == mentioned && (copied || keepWords.in(before)) ||
		copied && last == unnamed && !hashLike && r.pieces[c.part.piece].Field
}

// endsSentence reports whether a sentence ends in some text, which is not empty.
func endsSentence(text string) bool {
	return strings.ContainsAny(text[len(text)-1:], ".!:") ||
		slices.ContainsFunc([]string{". ", "! ", "。", "！", "："}, func(end string) bool { return strings.Contains(text, end) })
}

// isAnnounced reports whether a sentence between two positions speaks of a credential and of keeping it.
func (r reading) isAnnounced(from, to int, keep vocabulary) bool {
	const shortestSentence = 30
	for i := r.partAt(from); i < len(r.parts) && r.parts[i].start < to; i++ {
		start := max(r.parts[i].start, from)
		for i+1 < len(r.parts) && r.parts[i+1].start < to && !r.parts[i+1].apart {
			i++
		}
		text := r.text[start:max(start, min(r.parts[i].end, to))]
		if len(text) < shortestSentence || !endsSentence(text) {
			continue
		}
		words := plainWords(text)
		if credentialWords.in(words) && keep.in(words) {
			return true
		}
	}
	return false
}
