// Command dragon-head is a browser for AI agents that their owners can trust:
// the MCP server, its services, and the operator's commands.
package main

import (
	"os"

	"github.com/dragonhead/dragon-head/cmd/internal/cli"
)

func main() { os.Exit(cli.Main()) }
