package classify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/words"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/money"
)

// card quotes the field that holds a card's number or code, or returns "". The long numbers of trackers are sometimes masked as cards too.
func (w *write) card() string {
	if e := w.edit(func(e events.Edit) bool { return strings.Contains(e.Autocomplete, "cc-") }); e != nil && w.clicked() && (w.TopLevel || w.sameSite() || w.carriesText()) {
		return label(e)
	}
	return quote(w.field(func(name words.Text, f events.Field) bool {
		return strings.HasPrefix(f.Value, "[CARD") && (f.Entered || code.cardField.In(name) || w.Cause == "")
	}))
}

// shopping reports whether the request fills a cart or answers a consent banner, and orders nothing.
func (w *write) shopping() bool {
	if shown.pays.In(w.button) && !shown.cart.In(w.button) && !code.cart.In(w.verbs()...) || code.pays.In(w.verbs()...) {
		return false
	}
	// "/checkout/cart/add" fills a cart, and "/cart/checkout" does not.
	for _, text := range slices.Backward(slices.Concat(w.segments, w.actions)) {
		if code.orders.Is(text) {
			return false
		}
		if code.cart.In(text) || code.consent.In(text) {
			return !shown.pays.In(w.button) || w.total() == nil
		}
		if code.checkout.In(text) {
			return false
		}
	}
	return shown.cart.In(w.button) || w.hasField(code.cartField) && w.total() == nil || w.consents()
}

// orders reports whether the request's path or action ends with a word that completes an order.
func (w *write) orders() bool {
	return slices.ContainsFunc(w.verbs(), code.orders.Ends) || code.checkout.In(w.segments...) || code.checkout.In(w.pagePath())
}

// consents reports whether the request answers a consent banner: its fields say so, or its button, or the words just before that.
func (w *write) consents() bool {
	before, _, found := strings.Cut(w.target.Nearby, w.target.Name)
	lines := strings.Split(before, "\n")
	banner := strings.Join(lines[max(0, len(lines)-bannerLines):], "\n")
	return shown.consent.In(w.button, words.Fold(w.trigger.Dialog)) || code.consent.In(w.names...) && len(w.Fields) <= 3 && (w.total() == nil || !w.TopLevel) ||
		found && w.target.Name != "" && shown.consent.In(words.Fold(banner)) && money.Largest(banner) == nil && !code.checkout.In(w.pagePath())
}

// bannerLines is how far above its button a banner names cookies.
const bannerLines = 4

func (w *write) pays(found *signs) {
	if w.shopping() {
		return
	}
	if verb := said(code.pays, w.verbs()...); verb != "" {
		found.add(events.SignPays, "it pays: the request says %s", verb)
	}
	// An invoice or a price list has amounts too, and editing one moves no money. Nor does a page pay by telling another site of one.
	unasked := !w.clicked() && w.Cause != events.CauseNavigate
	editing := w.saves() || code.edits.In(w.verbs()...) || unasked && (w.Edits != nil || !w.sameSite() && !w.TopLevel)
	amount := money.InFields(w.Fields, code.aboutMoney.In(w.verbs()...))
	if amount != nil && amount.Value.IsPositive() && (!editing || code.aboutMoney.In(w.verbs()...)) {
		found.add(events.SignPays, "it pays: it carries the amount %s", amount)
	}
	signsIn := w.passwords() == 1 && !shown.pays.In(w.button) && (shown.signsIn.Is(w.button) || slices.ContainsFunc(w.verbs(), code.signsIn.Ends))
	if editing || unasked || signsIn || w.button.Empty() && w.target.Form == nil || shown.cancels.Is(w.button) || !w.sameSite() && !w.TopLevel && w.Edits == nil {
		return
	}
	checkout := code.checkout.In(w.pagePath()) || code.checkout.In(w.segments...)
	if total := w.total(); total != nil && (checkout || !shown.shows.Ends(w.button) && (w.anonymous() || w.target.Form != nil && w.target.Form.Submits)) {
		found.click(events.SignPays, "it pays: the page shows a total of %s", total)
	} else if price := money.Largest(w.page.Prices); price != nil && checkout {
		found.click(events.SignPays, "it pays: it is a checkout that shows %s", price)
	}
}

// amount is what a payment is for: what it sends, else what its button says or the agent entered, else the page's total, else the nearest price.
func (w *write) amount() *money.Amount {
	total := money.Guess(w.total())
	entered := money.Entered(w.effect.Changed)
	if entered != nil {
		entered = money.Max(cmp.Or(money.Shown(&w.target, w.effect.Changed), entered), total)
	}
	return cmp.Or(money.InFields(w.Fields, true), money.Largest(w.target.Name), entered, money.Guess(money.Largest(w.target.Row)), total, money.Shown(&w.target, nil))
}

// total is the largest price that the page calls a total, or else one that is the sum of the prices above it. It is nil if there is none.
func (w *write) total() (total *money.Amount) {
	var (
		prices []*money.Amount
		before string
	)
	for line := range strings.Lines(w.page.Prices) {
		price := money.Largest(line)
		if price != nil && shown.total.In(words.Fold(before+line)) {
			total = money.Max(total, price)
		}
		if before = line; price != nil {
			prices, before = append(prices, price), ""
		}
	}
	if total != nil || len(prices) < 3 {
		return total
	}
	// Only the last price can be one: in a long list of products, some would add up by chance.
	last, rest := prices[len(prices)-1], prices[:len(prices)-1]
	sum := rest[len(rest)-1].Value
	for _, price := range slices.Backward(rest[:len(rest)-1]) {
		if sum = sum.Add(price.Value); sum.Equal(last.Value) {
			return last
		}
	}
	return nil
}
