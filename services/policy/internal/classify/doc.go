// Package classify says how much harm a write can do, and why, from its logged facts alone.
//
// A write is a change unless something shows that it is harmless, so a sign that is missed costs a prompt and no more.
// The signs of harmlessness therefore trust little: the end of the path, the action field, the button and the form's role.
//
// # Grave signs
//
//   - pays: a card number; an amount, outside the editing of a record; a paying word in the path, an action field or the
//     button; a total anywhere on a checkout page.
//   - deletes: the method DELETE; a deleting word in the path, an action field, a field's name, the button, its dialog
//     or the button that opened that; a text that was emptied; a save after a deleting button.
//   - changes_access: a password outside a sign-in; a changed field for a role, a permission, visibility or a login
//     address; such a word, or "token" or "key", in the path or the button.
//   - runs_code: SQL that writes; a word such as "run" or "restart".
//   - installs: a word such as "install" or "deploy".
//   - sends_message: an invitation, a comment that mentions somebody, or a sending word beside a recipient, a subject or
//     a message.
//   - confirmed: a yes to the browser's confirm box; a name typed into a dialog to confirm.
//   - leaves_site: an entered value on its way to another site.
//
// Beside a list of actions, the chosen action counts as the button. A dialog is whatever a click brought up, with or
// without role=dialog.
//
// # Harmless signs
//
//   - own_traffic: what a document sends before it has had input or just after it has signed in, and later repeats of
//     that which carry nothing that the agent entered but a search. Not what it sends to another site where the session
//     has an account.
//   - sign_in: one password in a sign-in form, a one-time code, a step of single sign-on, and signing out.
//   - query: a GraphQL query, SQL that only reads, WebDAV's reading methods, a subscription on a WebSocket, a search, a
//     suggestion, a preview, paging, or a form's Cancel.
//   - telemetry: a post to a path such as /analytics, or /collect on another site, that carries nothing that the agent
//     entered; a WebSocket's heartbeat.
//   - no_authority: a write to a public site on which the session has not signed in, unless it carries personal data, a
//     message or a file, or is a form on a page with prices that neither fills a cart nor answers a consent banner.
//
// # GETs that are writes
//
// A GET from a link, from a script that a click ran, or from navigate is a write if it carries a payment. Where the
// session is signed in, it is also one if it carries an anti-forgery token, follows a confirm box, or has a verb such as
// "delete" or "approve" in its action field or at the end of its path. Once an origin's forms have shown anti-forgery
// tokens, a link with such a verb and no token is taken to lead to the page that asks "Are you sure?".
//
// The cases in testdata are the facts of "make test-judgement". Set RECORD to that folder's absolute path to record them
// again.
package classify
