// Package clients knows which processes are MCP clients, and keeps whatever they start from acting as a reviewer.
//
// An agent's shell runs as the same user as its owner's terminal, so only its ancestors tell the two apart.
// Each server writes its clients to the state directory, where the other servers find them.
//
// On stdio, the client is the nearest ancestor of "dragon-head mcp" that is no wrapper. Wrappers are launchers such as
// npx, uvx and sh -c, and the relays mcp-remote, mcp-proxy and supergateway. Over HTTP, on Linux, it is the process of
// the same user that has the connection, or that started such a relay. Other systems do not look.
//
// The server learns a command's process from the socket, so no flag or variable of the command changes the outcome.
// Except on Windows, it also refuses a process from nohup, setsid or a double fork that began after the client and has
// no terminal or control group of its own.
package clients
