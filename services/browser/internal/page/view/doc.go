// Package view renders pages for the agent: as an outline, as the changes
// between two captures, or as JSON, within a budget of tokens. All page text
// passes a Filter on its way in. It does no I/O.
//
// # What the outline keeps
//
//   - Spaces and tabs that the page preserves are kept: in pre, under white-space pre, pre-wrap and break-spaces, across
//     highlighted spans, and where each line is a box or a table row. Blank lines are left out, and gaps between groups
//     of digits are narrowed.
//   - A grid is read as it is on screen: rows by aria-rowindex or by where a script has placed them, and cells by
//     aria-colindex. The parts of a row in pinned panes make one row. A grid that draws over 1,000 rows is taken in the
//     markup's order.
//   - A cell that shows only icons gets their label, or else their colour and the name in their class or file. Where
//     that does not tell two icons apart, a mark such as #1d3t does.
//   - A box with controls on a backdrop, or fixed over the middle of the page, is a modal dialog, with or without a
//     role. Inert controls are disabled, except behind one.
//   - Names follow W3C accname, but text meant only for screen readers is used only when there is no other. Words from
//     ::before and ::after count unless they only repeat the name. A counter is given if it is in digits, is not
//     list-item, and is among a document's first 10,000 elements.
//   - A text file of over 1 MB is shown in blocks of 50 KB, which Chromium lays out only when they come into view. A
//     longer line is broken there.
//
// Of 390 expected names in ten accname/name pages of web-platform-tests, 226 are on elements that get_state lists as
// controls, and its JSON gives 224 of those, with whitespace normalised. The other two want no name, where the JSON
// gives the alias.
package view
