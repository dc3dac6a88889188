package money

import (
	"regexp"
	"strings"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	// Names that mean money anywhere, and those that do only in a request that is about paying.
	alwaysMoney  = regexp.MustCompile(`\b(amount|amt|grand total|order total|betrag|montant|importe|monto)( (value|due|in cents|cents|minor|usd|eur|gbp|\d+))?$`)
	perhapsMoney = regexp.MustCompile(`\b(total|sum|price|cost|value|charge|payment|donation|bid|tip)( (in cents|cents|minor|usd|eur|gbp|\d+))?$`)
	minorUnits   = regexp.MustCompile(`\b(cents|minor)$`)
	paying       = regexp.MustCompile(`\b(pay|payments?|payouts?|checkout|transfers?|charges?|purchases?|buy|donate|donations?|withdraw(als?)?|wire|refunds?|orders?)\b`)
	operation    = regexp.MustCompile(`^(action|op|operation|method|cmd|command|do|intent|task|graphql (name|field))$`)
)

// Intent is the words in which a request says what it does: its path, and fields such as "action" or a GraphQL operation.
func Intent(r *events.Request) string {
	words := []string{shape.Words(r.Path)}
	for _, f := range r.Fields {
		if len(f.Name) < 20 && operation.MatchString(shape.Words(f.Name)) {
			words = append(words, shape.Words(f.Value))
		}
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// Of returns the money at stake in an effect, or nil.
func Of(e events.Effect) *Amount {
	if e.Request == nil {
		return Shown(e.Target)
	}
	pays := paying.MatchString(Intent(e.Request))
	if amount := InFields(e.Request.Fields, pays); amount != nil || !e.Is(events.EffectRequest) || e.Trigger == nil {
		return amount
	}
	// A payment often sends only the id of an order. It is then for what its button showed.
	if t := e.Trigger.Target; t != nil && t.Role == "button" && paying.MatchString(shape.Words(t.Name)) && (pays || e.Request.TopLevel) {
		return Shown(t)
	}
	return nil
}

// Shown is what a person would take an action on the target to cost.
func Shown(t *events.Target) *Amount {
	if t == nil {
		return nil
	}
	amount := Largest(t.Name + "\n" + t.Text)
	if t.Form != nil && t.Form.Submits {
		amount = Max(amount, InFields(t.Form.Fields, false))
	}
	for _, find := range []func() *Amount{
		func() *Amount { return Largest(t.Row) },
		func() *Amount { return Total(t.Nearby + "\n" + t.Context) },
		func() *Amount { return Largest(t.Nearby + "\n" + t.Context) },
	} {
		if amount != nil && amount.Currency != "" {
			break
		}
		if found := find(); amount == nil {
			amount = found
		} else if found != nil && found.Value.Equal(amount.Value) {
			amount.Currency = found.Currency
		}
	}
	return amount
}

// InFields is the largest amount among a request's fields, or nil. With pays, names such as "total" and "price" count too.
func InFields(fields []events.Field, pays bool) (largest *Amount) {
	currency := ""
	for _, f := range fields {
		name := shape.Words(f.Name)
		if strings.HasSuffix(name, "currency") || strings.HasSuffix(name, "currency code") {
			currency = Currency(f.Value)
		}
		certain := alwaysMoney.MatchString(name) || strings.Contains(f.Name, "[SECRET") // masking may have hidden "amount"
		if !certain && !perhapsMoney.MatchString(name) {
			continue
		}
		amount := Parse(f.Value)
		if amount == nil && certain && strings.Contains(f.Value, "[") && strings.Contains(f.Value, "_") {
			amount = Parse(strings.Repeat("9", maxDigits)) // masking has hidden it, so it could be anything
		}
		if amount == nil || !certain && !pays && (amount.Currency == "" || !strings.Contains(name, "total")) {
			continue
		}
		if minorUnits.MatchString(name) {
			amount.Value = amount.Value.Shift(-2)
		}
		largest = Max(largest, amount)
	}
	if largest != nil && largest.Currency == "" {
		largest.Currency = currency
	}
	return largest
}

// Event is the amount as the log holds it.
func (a *Amount) Event() *events.Money {
	if a == nil {
		return nil
	}
	return &events.Money{Value: a.Value.String(), Currency: a.Currency}
}

// String is the amount and its currency.
func (a *Amount) String() string { return strings.TrimSpace(a.Value.String() + " " + a.Currency) }
