// Package clients runs real MCP clients, set up by init, against a scripted stand-in for their model.
// Run it with make test-clients.
package clients
