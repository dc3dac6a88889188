// Package skillrun runs a skill, step by step, with the acting and reading tools.
//
// # Did the write succeed?
//
// After each step a run waits for the site to answer the writes that its input caused. Telemetry and a page's own
// traffic do not count, nor does a failure that the page's own retry has made good.
//
// Many sites refuse a form with status 200. So a step fails with form_refused if the page then marks a field as invalid
// or shows a new error message, and the site has not redirected to another page. An error message is known by its
// markup, such as a class with "error", or by the words in internal/words/answers.json, which has 28 languages.
//
// A new message in words that no list has gives not_confirmed if the page draws it in red or sends the form back with
// it. A later write from that page clears that. If the next step is a wait, verify or locate, that step decides in place
// of words and colour.
//
// Before a navigate and at the end of the run, a person is asked about any autosave that is held quietly.
package skillrun
