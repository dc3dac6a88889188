// Package read is the tools that show a page to the agent, and the report of changes that follows an action. Their one effect is to select the text of an editor.
//
// An action's changes come from an incremental read. get_state and the check before an approved action read the whole
// page. When a session has been idle for 150 ms after an action, the page is captured ahead. get_state serves that
// capture only if the tree, form values, style rules, focus, hover and scroll position are all unchanged and nothing is
// animating.
//
// # Editors and terminals
//
// To read the lines that an editor does not draw, the reader focuses it, selects its text and offers it a copy event.
// The page can see those events, so they pass the gate as a select_text action. The clipboard is not touched, and the
// focus, caret and selection are put back. One read asks up to 20 editors, for up to 8 MB each. Only the drawn lines are
// read if:
//
//   - a rule blocks that action or asks about it, since a read waits for nobody;
//   - the editor does not answer, as behind a modal dialog;
//   - it has a selection that could not be put back: one of over 2,000 characters that stops short of the end.
//
// A terminal that draws on a canvas is read by selecting its screen. That happens while it has the focus, once the agent
// has operated it or read it whole. At other times the outline has what it last showed, marked "only part shown".
//
// # Messages that come and go
//
// The next result tells of the last 3 such messages, at 200 bytes each. A message is a live region, a fixed box, or an
// element named like a toast, that has up to 400 characters and shows for 120 ms or more. Those of a takeover, and of a
// page that the tab has left, are not told.
//
// # Diagnostics
//
// Besides the usual masking, inspect masks any header, logged member or name=value whose name suggests an authorization,
// cookie, token, key, session, signature or secret; the user name and password of a URL; and a generated token from such
// a header, a cookie or storage, wherever a message repeats it. A message or a header is cut at 1,000 bytes, and one
// over 16 KiB is not shown.
package read
