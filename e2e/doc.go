// Package e2e tests the built binary as its users meet it: through a real MCP
// client, with real Chromium, against servers that count what arrives.
package e2e
