package mask

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// How far, in bytes, a spread value's label and the numbers around it are looked for.
const (
	labelReach  = 60
	numberReach = 150
	// maxEmailParts bounds the parts on each side of an @.
	maxEmailParts = 64
)

var (
	cardWords   = regexp.MustCompile(`(?i)card\b|card.?n|\bcc\b|visa\b|amex|karte|carte\b|tarjeta|cart[aã]o?\b|kaart|карт[аы]|カード|卡|카드`)
	numberWords = map[string]*regexp.Regexp{
		kindPhone: regexp.MustCompile(`(?i)phone|\btel\b|tel[eé]fon|mobile?\b|\bfax\b|телефон|電話|电话|전화`),
		kindSSN:   regexp.MustCompile(`(?i)\bssn|social security`),
	}
)

// isLabelled reports whether some words are in a span's label, or just before it with no other number between.
func (r reading) isLabelled(sp span, words *regexp.Regexp) bool {
	before := r.text[max(0, sp.start-labelReach):sp.start]
	if at := words.FindAllStringIndex(before, -1); at != nil && countDigits(before[at[len(at)-1][1]:]) <= 4 {
		return true
	}
	return words.MatchString(r.pieces[r.partsOf(sp)[0].piece].Label)
}

func countDigits(s string) (n int) {
	for i := range len(s) {
		if isDigit(s[i]) {
			n++
		}
	}
	return n
}

// isAmongNumbers reports whether a card is likely to be chance: one run of numbers in 25 passes for one.
// It is if it continues a row of such numbers, or if most of those around it in its table are in no card.
func (r reading) isAmongNumbers(all []span, i int) bool {
	sp := all[i]
	size := digitsEnd(r.text, sp.start) - sp.start
	from, to := max(0, sp.start-numberReach), min(len(r.text), sp.end+numberReach)
	from += strings.LastIndexByte(r.text[from:sp.start], '\n') + 1
	to = sp.end + indexAny(r.text[sp.end:to], "\n")
	near := all[max(0, i-numberReach):min(len(all), i+numberReach)]
	balance := 0
	for at := from; at < to; at++ {
		end := digitsEnd(r.text, at)
		if end == at {
			continue
		}
		inCard := slices.ContainsFunc(near, func(c span) bool { return c.kind == kindCard && c.start <= at && at < c.end })
		switch length := end - at; {
		case inCard:
			balance++
		case strings.ContainsFunc(r.textOf(r.parts[r.partAt(at)]), unicode.IsLetter): // a number in a sentence or a word is no cell
		case length == size && (end+1 == sp.start || at == sp.end+1):
			return true
		case length >= size-1 && length <= size+1:
			balance--
		}
		at = end
	}
	return balance < 0
}

// spreadNumbers finds the cards and social security numbers that fill a run of parts, in groups that scan does not know.
func (r reading) spreadNumbers() (found []span) {
	for i := 0; i < len(r.parts); i++ {
		first := i
		for i < len(r.parts) && digitsEnd(r.text, r.parts[i].start) >= r.parts[i].end {
			i++
		}
		if i-first < 2 || i-first > 19 {
			continue
		}
		sp := span{start: r.parts[first].start, end: r.parts[i-1].end}
		text := r.text[sp.start:sp.end]
		digits := []byte(unspaced(text))
		switch {
		case len(text) == 11 && len(digits) == 9 && text[3] == ' ' && text[6] == ' ':
			sp.kind, sp.value = kindSSN, text
		case len(digits) <= 19 && isIssued(digits) && luhn(digits) && r.isLabelled(sp, cardWords):
			sp.kind, sp.value = kindCard, string(digits)
		default:
			continue
		}
		found = append(found, sp)
	}
	return found
}

// spreadEmails finds the addresses that no one part holds whole.
func (r reading) spreadEmails() (found []span) {
	for i, p := range r.parts {
		text := r.textOf(p)
		at := strings.LastIndexByte(text, '@')
		if at < 0 {
			continue
		}
		_, end := email(text, at)
		if end > 0 && !r.runsOn(i) && !r.runsOn(i-1) {
			continue
		}
		first, last := i, i
		for first > 0 && i-first < maxEmailParts && (first == i && at == 0 && isAddressPart(r.textOf(r.parts[i-1])) || r.runsOn(first-1)) {
			first--
		}
		for ; last < len(r.parts) && last-i < maxEmailParts; last++ {
			sp, ok := r.emailIn(first, last, p.start+at)
			if ok && !r.runsOn(last) {
				found = append(found, sp)
				break
			}
			if last-i >= 3 && !r.runsOn(last) {
				break
			}
		}
	}
	return slices.DeleteFunc(found, func(sp span) bool { return len(r.partsOf(sp)) < 2 })
}

// isAddressPart reports whether text is one word, perhaps after a label.
func isAddressPart(text string) bool {
	return !strings.Contains(strings.TrimSpace(text[strings.LastIndexByte(text, ':')+1:]), " ")
}

// runsOn reports whether a part and the next look like pieces of one word: they meet at a dot or the like, or were cut to one length.
func (r reading) runsOn(i int) bool {
	if i < 0 || i+1 >= len(r.parts) || r.text[r.parts[i].end] == '\n' {
		return false
	}
	a, b := r.textOf(r.parts[i]), r.textOf(r.parts[i+1])
	if !isAddressPart(a) || strings.Contains(b, " ") && b[0] != '.' {
		return false
	}
	const joiners, longestChunk = "._+", 5
	length := utf8.RuneCountInString(a)
	return strings.Contains(joiners, a[len(a)-1:]) && (len(a) == 1 || b == strings.ToLower(b)) || strings.Contains(joiners, b[:1]) ||
		length == utf8.RuneCountInString(b) && (length == 1 || length <= longestChunk && a+b == strings.ToLower(a+b))
}

// emailIn reads the address around an @, with the gaps between some parts closed.
func (r reading) emailIn(first, last, at int) (span, bool) {
	var (
		text   []byte
		source []int
	)
	for _, p := range r.parts[first : last+1] {
		const longest = 256
		for i := max(p.start, at-longest); i < min(p.end, at+longest); i++ {
			text, source = append(text, r.text[i]), append(source, i)
		}
	}
	start, end := email(string(text), slices.Index(source, at))
	if end == 0 {
		return span{}, false
	}
	return span{source[start], source[end-1] + 1, kindEmail, string(text[start:end])}, true
}
