// Package money reads amounts as people write them. Where a spelling has two
// readings, it takes the larger, so that no limit is slipped under.
//
// A request's amount is its largest field named like amount or grand_total. Names such as total, price and value count
// when the request is about paying. Fields that end in "cents" are divided by 100, and one that masking hides counts as
// huge. If a payment has no such field, the first of these is used: what its button showed or the agent entered, the
// amount in its row, the page's total, the nearest price.
//
// An action's amount is the first of these: the one in its target's words or form, what the agent entered in a field
// labelled as an amount (or a larger total nearby), the one in its row, a nearby total, the largest nearby. An account's
// balance counts only if there is no other price, or the button says to pay or withdraw.
package money
