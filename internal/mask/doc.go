// Package mask replaces secrets and personal data with placeholders, such as
// [EMAIL_1], that stay the same for the life of a [Masker].
//
// Masking takes time linear in the text, and masking the result again changes
// nothing. A Masker remembers at most 100,000 values in 8 MiB. Past that, new
// values get a placeholder with no number, such as [EMAIL], which cannot be
// typed. It searches for at most 4,096 known secrets in 1 MiB; told of more,
// it can no longer vouch for any text and masks all of it.
//
// # Tokens
//
// A generated word of 16 to 1,024 characters (12 if it has both cases, a digit and a symbol), or four or more groups
// such as "abcd EFGH 1234 ijkl", is a secret if the page presents it as one, in any of about 25 languages:
//
//   - Its label, field name or column heading names a credential, as "API key" does.
//   - A sentence nearby speaks of a credential and of keeping it.
//   - It is in a field beside a copy button, and does not look like a hash or a UUID.
//
// The text of a link stays readable. So does a value labelled as a commit, a hash, an id, a public key or a database's
// key, and a list of hashes with no label.
//
// # Values that are spread over boxes
//
//   - A known secret is found in any pieces, with any spaces, dashes, dots, commas, slashes or bars between its
//     characters.
//   - An IBAN is found in any groups. A card is found in its printed groups, or in any after a word such as "Card".
//   - An email address is found in inline pieces, or in boxes that part at the @, at dots or at one length.
//   - A phone or social security number is found in inline pieces, or in boxes after a word such as "Phone".
//
// Once a vault secret or a driver's typing has entered a page, every filled field with maxlength="1" reads as a secret.
//
// # No read tells a masked value
//
// Two pages that differ only in a masked value must give the agent the same answers. So selectors, searches, budgets and
// cursors all work on masked text, and a stable key is a keyed hash where the control's text holds a masked value. The
// selectors :host(), :host-context(), ::slotted() and :-webkit-any() are refused. A value that the agent has itself
// typed out may still be matched, since that tells it nothing new.
//
// "go test ./e2e -run TestNoSequenceOfReads -probed-pages 50" tests this in Chromium on 50 pairs of generated pages,
// with 60 reads of each.
package mask
