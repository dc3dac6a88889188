package mask

import (
	"strconv"
	"strings"
)

// Each function here that takes (s, i) returns the end of the thing that
// begins at s[i], or 0 if there is none.

// separator returns the length of the space or dash at s[i], or 0.
func separator(s string, i int) int {
	switch c := byteAt(s, i); {
	case c == ' ' || c == '-':
		return 1
	case c >= 0xC2:
		for _, sep := range [...]string{"\u00a0", "\u2009", "\u202f", "\u2010", "\u2011", "\u2013"} {
			if strings.HasPrefix(s[i:], sep) {
				return len(sep)
			}
		}
	}
	return 0
}

// groupGap returns the length of the few separators at s[i]. Numbers with a check digit are known however widely their groups are set.
func groupGap(s string, i int) (n int) {
	const most = 4
	for range most {
		n += separator(s, i+n)
	}
	return n
}

// card wants an issuer's prefix and length, the grouping that cards are
// printed in, and the Luhn check digit. One number in ten passes the last
// alone, order numbers and timestamps among them.
func card(s string, i int) int {
	if s[i] < '2' || byteAt(s, i-1) == '.' && isDigit(byteAt(s, i-2)) && digitsEnd(s, i) > i+4 {
		return 0 // no issuer, or the fraction of a decimal
	}
	digits := make([]byte, 0, 19)
	for {
		end := digitsEnd(s, i)
		group := end - i
		if group == 0 || len(digits)+group > cap(digits) {
			return 0
		}
		digits = append(digits, s[i:end]...)
		if !isAlnum(byteAt(s, end)) && isIssued(digits) && luhn(digits) {
			return end
		}
		sep := groupGap(s, end)
		if sep == 0 || group != 4 && (group != 6 || len(digits) != 10) {
			return 0
		}
		i = end + sep
	}
}

func isIssued(digits []byte) bool {
	n := len(digits)
	if n < 13 {
		return false
	}
	switch prefix, _ := strconv.Atoi(string(digits[:4])); {
	case prefix/1000 == 4: // Visa
		return n == 16 || n == 19 || n == 13 && !isBarcode(digits)
	case prefix/100 == 34 || prefix/100 == 37: // American Express
		return n == 15
	case prefix/1000 == 3: // Diners Club, JCB
		return n == 14 || n >= 16
	case prefix/1000 == 5 || prefix/1000 == 6: // Mastercard, Maestro, Discover, UnionPay
		return n >= 16
	default: // Mir, Mastercard's second range, UnionPay, RuPay, Troy
		return n == 16 && (2200 <= prefix && prefix <= 2720 || prefix/100 == 81 || prefix/100 == 82 || prefix == 9792)
	}
}

func luhn(digits []byte) bool {
	sum := 0
	for i, c := range digits {
		d := int(c - '0')
		if (len(digits)-i)%2 == 0 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

// isBarcode tests the EAN-13 check digit.
func isBarcode(digits []byte) bool {
	sum := 0
	for i, c := range digits {
		sum += int(c-'0') * (1 + i%2*2)
	}
	return sum%10 == 0
}

// joined reports whether s[i] is a dash or dot with more of an identifier
// beyond it, in the direction of step.
func joined(s string, i, step int) bool {
	c, beyond := byteAt(s, i), byteAt(s, i+step)
	return (c == '-' || c == '.') && isDigit(beyond)
}

func ssn(s string, i int) int {
	if byteAt(s, i+3) != '-' || byteAt(s, i+6) != '-' ||
		digitsEnd(s, i) != i+3 || digitsEnd(s, i+4) != i+6 || digitsEnd(s, i+7) != i+11 ||
		isAlnum(byteAt(s, i+11)) || joined(s, i-1, -1) || joined(s, i+11, 1) {
		return 0
	}
	return i + 11
}

// americanPhone reads 415-555-2671, (415) 555-2671 and 1-415-555-2671.
func americanPhone(s string, i int) int {
	if joined(s, i-1, -1) {
		return 0
	}
	if s[i] == '1' && (byteAt(s, i+1) == '-' || byteAt(s, i+1) == '.') {
		i += 2
	}
	bracket := byteAt(s, i) == '('
	if bracket {
		i++
	}
	if byteAt(s, i) < '2' || digitsEnd(s, i) != i+3 || bracket && byteAt(s, i+3) != ')' {
		return 0
	}
	i += 3
	if bracket {
		i++
	}
	for _, digits := range [...]int{3, 4} {
		i += separator(s, i)
		if byteAt(s, i) == '.' && isDigit(s[i-1]) {
			i++
		}
		if digitsEnd(s, i) != i+digits {
			return 0
		}
		i += digits
	}
	if isAlnum(byteAt(s, i)) && s[i] != 'x' || joined(s, i, 1) {
		return 0
	}
	return i
}

// internationalPhone reads a plus sign and 8 to 15 digits, however grouped.
func internationalPhone(s string, i int) int {
	country := byteAt(s, i+1)
	if country < '1' || country > '9' || isAlnum(byteAt(s, i-1)) {
		return 0
	}
	least, most := 8, 15
	if country == '1' {
		least, most = 11, 11
	}
	end, digits, dots := 0, 0, 0
	for i++; ; {
		next := digitsEnd(s, i)
		if next == i || digits+next-i > most {
			break
		}
		if s[i-1] == '.' {
			dots++
		}
		digits += next - i
		end, i = next, next
		if byteAt(s, i) == ')' || byteAt(s, i) == '.' && isDigit(byteAt(s, i+1)) {
			i++
		}
		i += separator(s, i)
		if byteAt(s, i) == '(' {
			i++
		}
	}
	// One dot, or a comma and two digits, makes it an amount: +2 500 000,00.
	if digits < least || dots == 1 || byteAt(s, end) == ',' && digitsEnd(s, end+1) == end+3 {
		return 0
	}
	return end
}

// ibanLengths gives the length of each country's IBANs (ISO 13616).
var ibanLengths = func() map[string]int {
	lengths := map[string]int{}
	for length, countries := range map[int]string{
		15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK",
		21: "CH HR LI LV", 22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL",
		24: "AD CZ ES MD PK RO SA SE SK TN VG", 25: "LY PT ST", 26: "IS TR", 27: "BI DJ FR GR IT MC MR SM",
		28: "AL AZ BY CY DO GT HN HU LB NI PL SV", 29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
	} {
		for country := range strings.FieldsSeq(countries) {
			lengths[country] = length
		}
	}
	return lengths
}()

func iban(s string, i int) int {
	if !isLetter(s[i+1]) || !isDigit(byteAt(s, i+3)) {
		return 0
	}
	length := ibanLengths[string([]byte{s[i] &^ 0x20, s[i+1] &^ 0x20})]
	if length == 0 {
		return 0
	}
	remainder := 0
	feed := func(c byte) {
		if isDigit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c&^0x20-'A') + 10) % 97
		}
	}
	end := i + 4
	for range length - 4 {
		end += groupGap(s, end)
		if !isAlnum(byteAt(s, end)) {
			return 0
		}
		feed(s[end])
		end++
	}
	for j := i; j < i+4; j++ {
		feed(s[j])
	}
	if remainder != 1 || isAlnum(byteAt(s, end)) {
		return 0
	}
	return end
}
