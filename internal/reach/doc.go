// Package reach says how far a reviewer may let an approval reach. The channels offer what it allows, and hitl accepts nothing else.
//
// # Which choices a request allows
//
//   - Only once, if its rule has approvers or a quorum, if it was made during a takeover, if it is grave and part of it
//     could not be read, or if it is neither a write nor a click on a button.
//   - Once and session, if it is a click on a button.
//   - All but always, if its shape is over 4 KiB, or if it has an unread part other than a file's content and no button
//     sent it.
//
// # The next N grave writes
//
// A later write must have the same shape, no grave sign that the first lacked, and the same path and real values. Only
// these may differ: a payment's amount, if it is no larger and in the same currency; a note, reference or invoice number
// beside a field that names the payee; the id of the record in a write that only deletes; and secrets, such as a form's
// token.
//
// If no field names a payee, a write that does more than delete must also come from the same page and button. A field
// such as account or from_account names no payee. If nothing that is sent can tell the payee, the words around the
// button must all still be there, apart from prices.
//
// # The request of an approved action
//
// An approved action, other than typing, covers the request that the page sends before the action ends, if that fits
// what the reviewer was shown:
//
//   - A submitted form: the request has the form's method, origin and path, and fills no other field.
//   - A form whose script adds fields or sends them itself: the request goes to the page's site or the form's, has each
//     filled field by name or by value, and has no grave sign of its own that the action lacked.
//   - Any other action: the request goes to the page's site, and has no grave sign of its own that the action lacked.
//
// Any amount must be in the currency that was shown, and no larger. No other field of the form may have another value,
// apart from case and punctuation. If the first request has no grave sign of its own, as when a shop checks its stock
// before it takes the payment, the approval still covers one that has.
//
// # Follow-up writes
//
// An approved write covers further writes with the same input, cause and origin, under a rule whose scope is
// reviewer_chooses. A follow-up has no grave sign of its own, no other sign or changed field that the first lacked, and
// no amount of its own. If it has the amount of its button or page, it must go to a route that this step has not used,
// since a repeat could pay twice. With session or always, the follow-ups are remembered too.
//
// # A deletion over two pages
//
// An approved form post or link that deletes and has no amount covers one post from the site's "Are you sure?" page, if
// all of these hold:
//
//   - It is the next page, with no redirect or other page load between, and the agent clicks within 5 minutes and
//     changes no field there.
//   - The post goes to the same origin and path, under a rule whose scope is reviewer_chooses, with no amount and no new
//     grave sign.
//   - It has the same fields with the same real values, and adds a yes such as confirm=1. Tokens, a return address, and
//     fields that are empty or 0 are not compared. After a link, it goes to that link's very address and has no other
//     id.
//
// None of this overrides a block, a rejection, or a rule that needs more or other approvers.
package reach
