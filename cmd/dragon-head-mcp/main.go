// Command dragon-head-mcp is `dragon-head mcp` under the name that Dragon Head 0.4 has.
package main

import (
	"os"

	"github.com/dragonhead/dragon-head/cmd/internal/cli"
)

func main() { os.Exit(cli.MainMCP()) }
