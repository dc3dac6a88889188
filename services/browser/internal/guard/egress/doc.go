// Package egress decides where a browser may connect, and enforces it.
//
// [Canonical] gives a URL the one spelling that checks and rules see. A [Guard]
// judges destinations, and each session's traffic passes through a [Proxy] from
// [Guard.Listen], which dials only an address that it has checked.
//
// Chromium resolves no names, so the proxy sees every destination. A tunnel may carry only HTTPS.
//
// # A write is sent at most once
//
// once.go stops Chromium from sending a write again after a lost connection. While a write that the agent had a part in
// is unanswered, the proxy notes which connections may carry it. When one of those ends, other traffic to the site waits
// for the write's answer: 0.5 s, or 3 s if another connection may still carry it. After that the traffic is refused
// until Chromium has given the write up, so a read that was going out at that moment fails too.
//
// # Private certificates
//
// With navigation.trusted_certificates, the proxy must find out whether a site has one of them. So the first connection
// to any other HTTPS site costs one more handshake, and so does one in each minute after.
package egress
