// Package console is the web page on which reviewers decide, watch sessions and take them over.
//
// It keeps nothing of its own: it reads the log, and gives the same commands as any other channel.
//
// New requests go to the end of the inbox and answered ones stay in place, so that a button does not move from under the
// pointer. After an answer the focus moves to just before the next request's controls. A card's steps are the session's
// last six actions, page loads and refusals within 20,000 events of the request.
//
// # Driving
//
// Input that does not reach the page is never sent later, since the page may have changed. That is so while the
// connection is lost, while the page waits for its next document, and behind an input that was refused or held. A
// warning counts the lost keys and clicks.
//
// The picture does not show Chromium's own popups, so the console draws lists and calendars itself: up to 5,000 options
// of 200 characters. While a popup is open, a click only closes it, and never reaches what lies beneath. Rules judge a
// choice as select or fill, and files as upload. Pointer moves, scrolling and closing a popup do not pass the rules, but
// the traffic that they cause does.
//
// A driver's files travel encrypted to the browser service, which keeps them only in memory. Their names are masked like
// typing, and so is the text within their first 10,000 bytes.
package console
