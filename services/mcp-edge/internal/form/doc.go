// Package form words an approval as an MCP elicitation, and reads the answer.
//
// The first ask_human for a request brings up the form, and it is not shown again. It has up to 32 KiB, and names what
// did not fit. Each value is set as code, so that it stays text in a client that renders Markdown. Only an explicit
// choice counts, because some clients decline, cancel or send an empty form without showing anything.
//
// Up to MCP 2025-11-25 the form is a request from the server. ask_human returns after wait_ms while the form stays open,
// and goes on waiting if the client cannot show it. The server cancels the form when the outcome comes from elsewhere.
//
// In MCP 2026-07-28 the form is the result of ask_human, which the client repeats with the answer. So the client holds
// the call whatever wait_ms says, and fails it if it cannot show the form. The server cannot close the form: a late
// answer is ignored, and the call returns the outcome.
package form
