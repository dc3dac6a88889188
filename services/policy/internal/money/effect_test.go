package money

import (
	"testing"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestABalanceIsNotTakenForTheAmount(t *testing.T) {
	for _, c := range []struct {
		button, nearby, label, entered string
		want                           events.Money
	}{
		{"Transfer", "Balance: $12,480.55", "Amount", "900", events.Money{Value: "900", Currency: "USD"}},
		{"Pay", "Total balance €5.000,00", "Betrag", "12,50", events.Money{Value: "12.5", Currency: "EUR"}},
		{"Send", "Rent $1,500\nBalance $9,000", "Gift (GBP)", "20", events.Money{Value: "20", Currency: "GBP"}},
		{"Confirm", "Available balance $12,000\nYou are sending $900", "", "", events.Money{Value: "900", Currency: "USD", Guessed: true}},
		{"Transfer", "Balance: $12,000", "Reference", "900", events.Money{Value: "12000", Currency: "USD", Guessed: true}},
		{"Send $40", "Balance: $12,000", "", "", events.Money{Value: "40", Currency: "USD"}},
		// Neither a small entry nor a fee may slip a larger payment under a limit.
		{"Order", "Total: $5,000", "Tip amount", "1", events.Money{Value: "5000", Currency: "USD", Guessed: true}},
		{"Pay now", "Current balance $500\nFee $2", "", "", events.Money{Value: "500", Currency: "USD", Guessed: true}},
	} {
		got := Of(events.Effect{Target: &events.Target{Name: c.button, Nearby: c.nearby}, Changed: []events.ChangedField{{Label: c.label, New: c.entered}}}).Event()
		if got == nil || *got != c.want {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}
