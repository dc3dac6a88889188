// Package leaving follows the masked values that the agent enters, and finds them in what a page sends to a site that they do not belong to.
//
// A value belongs to the sites that showed it, that it was typed on, or that a person has let it go to. A vault secret belongs to those of its origins.
//
// Values are looked for in every request of a page, frame, popup or worker, and in each redirect: in the URL, the
// headers, the body and the fragment of a document's address. A WebSocket's address, headers and messages are searched
// too. Until a value has been entered, no request is searched.
//
// A value is found in any letter case and grouping, in UTF-16, and under up to three layers each of escapes (percent,
// JSON, HTML) and of base64, hex, gzip or deflate. One that could turn up by chance counts only as the whole of a field,
// and one of under four characters is not looked for.
package leaving
