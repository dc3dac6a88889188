package money

import (
	"cmp"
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

	asksAmount = regexp.MustCompile(`(?i)\b(amount|sum|how much|betrag|montant|importe|importo|monto|valor)\b|金額|金额|\(\p{Sc}\)|\((` + codes + `)\)`)
	currencyIn = regexp.MustCompile(`\p{Sc}|\b(` + codes + `)\b`)
	// funds is what an account holds, which a payment is not for unless its button settles a balance.
	funds   = regexp.MustCompile(`(?i)(\btotal )?\b(balance|available( funds| credit)?|(daily|credit|transfer) limit|kontostand|guthaben|solde|saldo)( is| of)?[\s:]*(` + before + ` ?-?` + number + `|` + number + ` ?` + after + `)`)
	settles = regexp.MustCompile(`(?i)\b(pay|settle|balance|all|withdraw)\b`)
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
		return Shown(e.Target, e.Changed)
	}
	pays := paying.MatchString(Intent(e.Request))
	if amount := InFields(e.Request.Fields, pays); amount != nil || !e.Is(events.EffectRequest) || e.Trigger == nil {
		return amount
	}
	// A payment often sends only the id of an order. It is then for what its button showed.
	if t := e.Trigger.Target; t != nil && t.Role == "button" && paying.MatchString(shape.Words(t.Name)) && (pays || e.Request.TopLevel) {
		return Shown(t, e.Changed)
	}
	return nil
}

// Shown is what a person would take an action on the target to cost, given what the agent has changed on its page.
func Shown(t *events.Target, changed []events.ChangedField) *Amount {
	if t == nil {
		return nil
	}
	amount := Largest(t.Name + "\n" + t.Text)
	if t.Form != nil && t.Form.Submits {
		amount = Max(amount, InFields(t.Form.Fields, false))
	}
	around := t.Nearby + "\n" + t.Context
	spent := funds.ReplaceAllString(around, "")
	if entered := Entered(changed); amount == nil && entered != nil {
		amount = Max(entered, Guess(Total(spent)))
	}
	if settles.MatchString(t.Name) {
		spent = around
	}
	for _, place := range []struct {
		find func(string) *Amount
		text string
	}{{Largest, t.Row}, {Total, spent}, {Largest, spent}, {Total, around}, {Largest, around}} {
		if amount != nil && amount.Currency != "" {
			break
		}
		if found := place.find(place.text); amount == nil {
			amount = Guess(found)
		} else if found != nil && found.Value.Equal(amount.Value) {
			amount.Currency = found.Currency
		}
	}
	if amount != nil && amount.Currency == "" && Entered(changed) != nil {
		amount.Currency = soleCurrency(around)
	}
	return amount
}

// Guess marks an amount, which may be nil, as read from the text of the page.
func Guess(a *Amount) *Amount {
	if a == nil {
		return nil
	}
	return &Amount{Value: a.Value, Currency: a.Currency, Guessed: true}
}

// Entered is the largest amount that the agent has put into a field whose label asks for one, or nil.
func Entered(changed []events.ChangedField) (largest *Amount) {
	for _, c := range changed {
		amount := Parse(c.New)
		if amount == nil || !asksAmount.MatchString(c.Label) {
			continue
		}
		amount.Currency = cmp.Or(amount.Currency, Currency(currencyIn.FindString(c.Label)))
		largest = Max(largest, amount)
	}
	return largest
}

// soleCurrency is the currency of all the prices in a text, or "" if they have several or there are none.
func soleCurrency(text string) (currency string) {
	for _, m := range priced.FindAllStringSubmatch(plain(text), -1) {
		found := pricedAmount(m).Currency
		if currency != "" && found != currency {
			return ""
		}
		currency = found
	}
	return currency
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
	return &events.Money{Value: a.Value.String(), Currency: a.Currency, Guessed: a.Guessed}
}

// String is the amount and its currency.
func (a *Amount) String() string { return strings.TrimSpace(a.Value.String() + " " + a.Currency) }
