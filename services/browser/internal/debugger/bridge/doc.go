// Package bridge offers a Chromium's DevTools pipe as the HTTP discovery routes
// and WebSockets of a debugging port, to whoever has the bridge's URL.
//
// Each connection carries one request, and the bridge's errors are JSON. Nothing
// that a request or Chromium says is logged, or repeated in an error.
//
// Each of a debugger's WebSockets is a separate DevTools session on the pipe, which does not offer /json/protocol. A
// debugger's own close is echoed with its code and reason, and other sockets go on.
//
// Host must be the advertised host or, on loopback, the listening address or localhost with its port. Origin must be
// absent, the bridge's own, or devtools://devtools. Refused requests are logged only as three counts a minute.
//
// An error is at most 8 KiB, and is sent as application/json with its exact length and Cache-Control: no-store. Go's
// HTTP server refuses what it cannot read, in plain text: malformed HTTP or a missing Host with 400, and headers over 16
// KiB with 431. It closes a connection whose headers take over 10 s. Past 128 connections the next waits for one to
// close.
//
// Shutting down takes at most 5 s, of which debuggers get 4 to answer the close. A log that does not answer adds 3 s.
package bridge
