package plain

import (
	"strings"

	"golang.org/x/text/currency"

	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var symbols = map[string]string{"USD": "$", "EUR": "€", "GBP": "£"}

// Money writes an amount as in $1,234.50 or 900 JPY, and marks one that is a guess. It never rounds. For none it gives "".
func Money(m *events.Money) string {
	if m == nil {
		return ""
	}
	if m.Guessed {
		return sum(m) + " (a guess)"
	}
	return sum(m)
}

func sum(m *events.Money) string {
	whole, fraction, _ := strings.Cut(m.Value, ".")
	first := (len(whole)-1)%3 + 1 // digits before the first comma
	groups := []string{whole[:first]}
	for at := first; at < len(whole); at += 3 {
		groups = append(groups, whole[at:at+3])
	}
	whole = strings.Join(groups, ",")
	decimals := 2
	if unit, err := currency.ParseISO(m.Currency); err == nil {
		decimals, _ = currency.Standard.Rounding(unit)
	}
	fraction += strings.Repeat("0", max(0, decimals-len(fraction)))
	text := strings.TrimSuffix(whole+"."+fraction, ".")
	if symbols[m.Currency] != "" {
		return termtext.Line(symbols[m.Currency]+text, maxName)
	}
	return termtext.Line(text+" "+m.Currency, maxName)
}
