// Package inputs remembers what the agent has done to a session's pages, which is what the facts of a write are made from:
// the documents that have had input, the fields that it changed, the dialog that it is in, and where it has signed in.
//
// # Changed fields
//
// A reviewer sees each field that the agent changed, with its value before the agent's first input and after its last.
//
//   - Old values are those of the page as it was loaded, or as it was last saved. They outlast a form that the site
//     refuses or previews. A field that was changed back is left out.
//   - A page that asks to confirm a form, or sends its values again in hidden fields, lists that form's changes, marked
//     "on an earlier page".
//   - A list that does not say which option was chosen gives only the new one, as does a terminal.
//   - A held click lists all unsaved changes of its form, or of its page if it has none. A request lists those that it
//     carries and, after a click, those that are still on the page.
package inputs
