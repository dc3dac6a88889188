// Package act is the tools that operate a page: act, navigate, and the input of a person who has taken over.
// Each input passes the gate with the facts of its target, and an approval is bound to those facts.
//
// # Steps
//
// A step whose target was on the page before the previous step first waits for the requests of that step, since the page
// may still show the old view. After 20 s the steps stop with still_loading. If only the address has changed, the step
// waits up to 5 s for the page to follow.
//
// # Pointing
//
// A press that would land on another element is swallowed, and tried again for 1.5 s before the call fails with covered.
// If the target moves between the press and the release, the release follows it, and the page sees one click.
//
// # Entering text
//
// Text is read back after it is entered. A one-line input may reformat it. A text area or a code editor must keep every
// character, apart from its own line endings, which give a warning. Rich text may drop line breaks at the end, and a
// non-breaking space counts as a space. In a row of one-character boxes, spaces and dashes are dropped if the text does
// not fit with them.
//
// After a mismatch the earlier text is put back, through the gate. Rich text and passwords are put back only if they
// were empty. A failed select removes what it typed, and leaves the field so that no highlighted option is committed
// later. A field that leaves the page without the text is a failure.
//
// Text that goes in whole is followed by a key that types nothing, for pages that listen only for keys. While the
// field's form has a disabled button, fill also sends the change event that leaving the field would, once. A code editor
// gets text as a paste, so that it does not indent it or add brackets. In rich text, at most 200 tabs, runs of spaces or
// line breaks are inserted one by one. The rest goes in whole, and may be a mismatch.
//
// A vault secret goes straight into the document of its origin, with an input event and no key events, and is read from
// the vault again after an approval.
//
// # Masked values in fields
//
// These refusals keep the agent from learning a masked value piece by piece:
//
//   - press does not edit an input that holds a masked value which the agent has not typed. In a text area or rich text
//     it refuses only the keys that would change part of the value, and in a code editor or a terminal those that edit
//     its line.
//   - Once a vault secret has been typed, a field that holds one, or any password, takes only Tab, Escape and, in an
//     input, Enter.
//   - A placeholder is not typed into a field that is too short for its value.
//   - A selection that holds part of a masked value cannot be copied or dragged.
//
// # The clipboard
//
// Chromium has one clipboard for all contexts, and with a window it is the machine's. So each session has a stand-in of
// its own (chromium/driver/js/standins.js). A page's script can read only what its own document has copied or been
// pasted.
package act
