// Package approval rebuilds the life cycle of approvals from the log. It does no I/O and reads no clock.
//
// [State] is the service's: it says what is still to be published. [Ledger] is the reviewer's.
//
// # Grants under a rule's own scope
//
// Under until_navigation and timeboxed, a later effect is covered if it is in the same session, is held by the same rule
// of the same rule set, and has the same verb, frame and target (for traffic, the same method and URL). Its amount must
// be in the same currency and no larger. A payment must have the same payee, by the test in package reach, and one whose
// body cannot be read is never covered. Anything else must have the same values in fields such as "to" and "recipient".
// A void approval grants nothing, nor does one for an action with no target element.
//
// # Rejections
//
// A rejection answers for a later request with the same rule, site, target, amount and fields, whatever approval covers
// its like. Fields are compared by their real values, through a keyed digest, so the number of a placeholder makes no
// difference. Secrets and form tokens are left out. If no field has personal data, the data beside the button or being
// typed is compared too.
//
// In a state directory each store has its own rejections, and the next server on that store applies them.
package approval
