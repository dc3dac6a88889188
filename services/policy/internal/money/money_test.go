package money

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func spell(a *Amount) string {
	if a == nil {
		return "none"
	}
	return strings.TrimSpace(a.Value.String() + " " + a.Currency)
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"$1,234.50": "1234.5 USD", "1.234,50 €": "1234.5 EUR", "1 234,50": "1234.5", "1\u202f234,50\u00a0€": "1234.5 EUR", "¥900": "900 JPY",
		"USD 900": "900 USD", "900 usd": "900 USD", "CHF 1'234.50": "1234.5 CHF", "₹1,23,456": "123456 INR", "CA$5": "5 CAD", "$5 AUD": "5 AUD",
		"1.234": "1234", "1,234": "1234", "0.125": "0.125", "1234.567": "1234.567", "12,5": "12.5", "1.2.3": "123", ".5": "0.5", "900.": "900",
		"９００円": "900 JPY", "٩٠٠": "900", "9\u200b00": "900", "-900": "900", "9e2": "900", "$1.5k": "1500 USD", "€2 million": "2000000 EUR",
		"": "none", "soon": "none", "2026-01-02": "none",
	} {
		if got := spell(Parse(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestNoSpellingReadsAsLessThanWasMeant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cents := rapid.Int64Range(0, 1e13).Draw(t, "cents")
		style := rapid.SampledFrom([][2]string{{",", "."}, {".", ","}, {" ", ","}, {"'", "."}, {"", "."}, {"", ","}}).Draw(t, "style")
		text := fmt.Sprint(cents / 100)
		for i := len(text) - 3; i > 0; i -= 3 {
			text = text[:i] + style[0] + text[i:]
		}
		if cents%100 != 0 {
			text += fmt.Sprintf("%s%02d", style[1], cents%100)
		}
		text = fmt.Sprintf(rapid.SampledFrom([]string{"Pay $%s now.", "Pay %s €.", "EUR %s, thanks"}).Draw(t, "sentence"), text)
		if got := Largest(text); got == nil || !got.Value.Equal(decimal.New(cents, -2)) {
			t.Fatalf("%q read as %s", text, spell(got))
		}
	})
}

func TestOf(t *testing.T) {
	post := func(path string, pairs ...string) events.Effect {
		r := &events.Request{Path: path}
		for i := 0; i < len(pairs); i += 2 {
			r.Fields = append(r.Fields, events.Field{Name: pairs[i], Value: pairs[i+1]})
		}
		return events.Effect{Kinds: []events.EffectKind{events.EffectRequest}, Request: r}
	}
	byID := post("/orders/7/pay", "token", "x")
	byID.Trigger = &events.Trigger{Target: &events.Target{Role: "button", Name: "Pay $40"}}
	for want, e := range map[string]events.Effect{
		"900 EUR":               post("/x", "transfer.amount", "900", "currency", "eur"),
		"9.5":                   post("/x", "amountCents", "950"),
		"12":                    post("/checkout", "price", "12"),
		"none":                  post("/products/1", "price", "12", "total", "40"),
		strings.Repeat("9", 30): post("/x", "amount", "[SECRET_1]"),
		"40 USD":                byID,
		"900 USD":               {Target: &events.Target{Name: "Pay $900", Context: "Balance $5,000"}},
		"120 USD":               {Target: &events.Target{Name: "Pay", Nearby: "Was $150\nTotal due: $120"}},
	} {
		if got := spell(Of(e)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzAmounts(f *testing.F) {
	f.Add("Total: 1.234,50 € or $9e3")
	f.Fuzz(func(t *testing.T, text string) {
		for _, a := range []*Amount{Parse(text), Largest(text), Total(text)} {
			if a != nil && a.Value.IsNegative() {
				t.Errorf("%q is negative", text)
			}
		}
	})
}
