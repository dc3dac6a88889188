package reach

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	numeral  = regexp.MustCompile(`^\D{0,4}\d[\d.,' ]*\D{0,4}$`)
	notDigit = regexp.MustCompile(`\D`)
)

// Within reports whether amount is no larger than approved. An amount that is known on one side only is not.
func Within(amount, approved *events.Money) bool {
	if amount == nil || approved == nil {
		return amount == approved
	}
	value, err := decimal.NewFromString(amount.Value)
	limit, limitErr := decimal.NewFromString(approved.Value)
	return err == nil && limitErr == nil && amount.Currency == approved.Currency && value.Abs().LessThanOrEqual(limit.Abs())
}

// withinShown is Within for a part of an approved step. That may have no amount, and a bare number is taken to be in the currency that was shown.
func withinShown(amount, shown *events.Money) bool {
	return amount == nil || shown != nil && Within(&events.Money{Value: amount.Value, Currency: cmp.Or(amount.Currency, shown.Currency)}, shown)
}

// isAmount reports whether a value spells an amount, in whole units or in hundredths.
func isAmount(value string, amount *events.Money) bool {
	if amount == nil || !numeral.MatchString(value) {
		return false
	}
	number, err := decimal.NewFromString(amount.Value)
	if err != nil {
		return false
	}
	if exact, err := decimal.NewFromString(value); err == nil && exact.Equal(number) {
		return true
	}
	digits := func(s string) string { return strings.TrimLeft(notDigit.ReplaceAllString(s, ""), "0") }
	return digits(value) == digits(number.String()) || digits(value) == digits(number.StringFixed(2))
}
