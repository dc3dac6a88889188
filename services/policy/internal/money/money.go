package money

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"
	"golang.org/x/text/unicode/norm"
)

// Amount is a sum of money, never negative.
type Amount struct {
	Value    decimal.Decimal
	Currency string // ISO 4217, or "" if it was not said
	Guessed  bool   // it was read from the text around a button
}

// maxDigits bounds the work on one number. One with more counts as the greatest that has this many.
const maxDigits = 30

var symbols = map[string]string{
	"$": "USD", "US$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD", "HK$": "HKD", "S$": "SGD", "R$": "BRL", "MX$": "MXN",
	"€": "EUR", "£": "GBP", "¥": "JPY", "円": "JPY", "元": "CNY", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "₪": "ILS", "₫": "VND", "₴": "UAH",
	"₦": "NGN", "₱": "PHP", "฿": "THB", "ZŁ": "PLN", "원": "KRW", "РУБ": "RUB", "ГРН": "UAH", "FT": "HUF", "LEI": "RON", "TL": "TRY", "KČ": "CZK", "DOLLARS": "USD", "EUROS": "EUR", "EURO": "EUR",
}

const (
	// Codes that are also words, such as TRY and ALL, are left to their symbols.
	codes  = `USD|EUR|GBP|JPY|CNY|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|RON|BRL|MXN|ARS|CLP|ZAR|KRW|SGD|HKD|TWD|THB|IDR|MYR|VND|AED|SAR|ILS|RUB|UAH|NGN|KES|EGP`
	number = `(\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?\b|\d+(?:[.,]\d+)*|\.\d+)(?: ?(k|m|bn|thousand|million|billion)\b)?`
	before = `(\b(?:US|CA|AU|NZ|HK|MX|[CASR])\$|\p{Sc}|\b(?:` + codes + `))`
	after  = `(\p{Sc}|円|元|원|zł|Kč|руб|грн|(?:` + codes + `|dollars|euros?|kr|(?-i:Ft|TL)|lei)\b)`
)

var (
	priced   = regexp.MustCompile(`(?i)` + before + ` ?-?` + number + `(?: ?(` + codes + `)\b)?|` + number + ` ?` + after)
	labelled = regexp.MustCompile(`(?i)\b(?:total|amount|due|gesamt\pL*|summe|betrag|montant|importe)\b[\pL ]{0,12}:?\s*`)
	bare     = regexp.MustCompile(`(?i)^[-+]?` + number)
	exponent = regexp.MustCompile(`^[-+]?\d{1,20}(\.\d{1,20})?[eE][-+]?\d{1,2}$`)
	scales   = map[string]int32{"k": 3, "thousand": 3, "m": 6, "million": 6, "bn": 9, "billion": 9}
)

// plain gives digits, spaces and separators their ASCII forms.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r < 0x80:
		case r == '’':
			return '\''
		case r == '٫':
			return '.'
		case r == '٬':
			return ','
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.IsDigit(r):
			zero := r
			for unicode.IsDigit(zero - 1) {
				zero--
			}
			return '0' + (r-zero)%10
		}
		return r
	}, norm.NFKC.String(text))
}

// Largest returns the largest amount in a text that has a currency beside it, or nil.
func Largest(text string) (largest *Amount) {
	for _, m := range priced.FindAllStringSubmatch(plain(text), -1) {
		largest = Max(largest, pricedAmount(m))
	}
	return largest
}

func pricedAmount(m []string) *Amount {
	sign := m[1] + m[7]
	if m[4] != "" {
		sign = m[4] // as in $5 CAD
	}
	return &Amount{Value: read(m[2]+m[5], m[3]+m[6]), Currency: Currency(sign)}
}

// Total returns the largest amount that follows a word such as "Total", with or without a currency, or nil.
func Total(text string) (largest *Amount) {
	text = plain(text)
	for _, at := range labelled.FindAllStringIndex(text, -1) {
		rest := text[at[1]:min(len(text), at[1]+4*maxDigits)]
		if m := priced.FindStringSubmatch(rest); m != nil && strings.HasPrefix(rest, m[0]) {
			largest = Max(largest, pricedAmount(m))
		} else if m := bare.FindStringSubmatch(rest); m != nil && strings.Contains(text[at[0]:at[1]], ":") {
			largest = Max(largest, &Amount{Value: read(m[1], m[2])})
		}
	}
	return largest
}

// Parse reads a text that is one amount, such as a field's value, or returns nil.
func Parse(text string) *Amount {
	text = strings.TrimSpace(plain(text))
	if exponent.MatchString(text) {
		return &Amount{Value: decimal.RequireFromString(text).Abs()}
	}
	if m := bare.FindStringSubmatch(text); m != nil && strings.Trim(text[len(m[0]):], ".,-") == "" {
		return &Amount{Value: read(m[1], m[2])}
	}
	return Largest(text)
}

// Currency is the code that a symbol or a code stands for, or "".
func Currency(sign string) string {
	sign = strings.ToUpper(strings.TrimSpace(sign))
	if code := symbols[sign]; code != "" {
		return code
	}
	if len(sign) == 3 && strings.Trim(sign, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return sign
	}
	return ""
}

// Max returns the larger of two amounts, either of which may be nil.
func Max(a, b *Amount) *Amount {
	if a == nil || b != nil && b.Value.GreaterThan(a.Value) {
		return b
	}
	return a
}

// read takes the last separator for a decimal mark unless it could be grouping, which is the larger reading.
func read(number, scale string) decimal.Decimal {
	whole, fraction := number, ""
	if i := strings.LastIndexAny(number, ".,"); i >= 0 {
		head, mark, tail := number[:i], number[i:i+1], number[i+1:]
		otherMark := strings.ContainsAny(strings.ReplaceAll(head, mark, ""), "., '")
		repeated := strings.Contains(head, mark)
		if !repeated && (otherMark || len(tail) != 3 || len(head) > 3 || strings.Trim(head, "0") == "") {
			whole, fraction = head, tail[:min(len(tail), maxDigits)]
		}
	}
	whole = strings.TrimLeft(strings.NewReplacer(".", "", ",", "", " ", "", "'", "").Replace(whole), "0")
	if len(whole) > maxDigits {
		whole = strings.Repeat("9", maxDigits)
	}
	return decimal.RequireFromString("0" + whole + "." + fraction + "0").Shift(scales[strings.ToLower(scale)])
}
