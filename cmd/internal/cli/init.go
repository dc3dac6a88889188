package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const allClients = "all"

// mcpClient is a program that can be configured to start the server.
type mcpClient struct {
	name   string
	where  string
	config func(command string, args []string) string
}

var mcpClients = []mcpClient{
	{"claude-desktop", "add this to claude_desktop_config.json", jsonConfig},
	{"claude-code", "add this to .mcp.json in your project", jsonConfig},
	{"codex", "add this to ~/.codex/config.toml", tomlConfig},
	{"generic", "most MCP clients take this", jsonConfig},
}

func initCommand() *cobra.Command {
	var names []string
	for _, c := range mcpClients {
		names = append(names, c.name)
	}
	return &cobra.Command{
		Use: "init [client]", Short: "Print the configuration for an MCP client", Args: cobra.MaximumNArgs(1), ValidArgs: names,
		Long: "Print the configuration for claude-desktop, claude-code, codex or generic, or for all four.",
		RunE: func(cmd *cobra.Command, args []string) error {
			command, err := os.Executable()
			if err != nil {
				return err
			}
			commandArgs := []string{"mcp"}
			if cmd.Root().Name() == mcpProgram {
				commandArgs = []string{}
			}
			if len(args) == 0 {
				for _, c := range mcpClients {
					fmt.Printf("# %s: %s\n%s\n\n", c.name, c.where, c.config(command, commandArgs))
				}
				return nil
			}
			i := slices.IndexFunc(mcpClients, func(c mcpClient) bool { return strings.EqualFold(c.name, args[0]) })
			if i < 0 {
				return usagef("unknown client %q: expected claude-desktop, claude-code, codex or generic", args[0])
			}
			// The remark goes to stderr, so that stdout is a whole file.
			fmt.Fprintf(os.Stderr, "# %s: %s\n", mcpClients[i].name, mcpClients[i].where)
			_, err = fmt.Println(mcpClients[i].config(command, commandArgs))
			return err
		},
	}
}

func jsonConfig(command string, args []string) string {
	return fmt.Sprintf("{\n  \"mcpServers\": {\n    \"dragon-head\": {\n      \"command\": %s,\n      \"args\": %s\n    }\n  }\n}", literal(command), literal(args))
}

func tomlConfig(command string, args []string) string {
	return fmt.Sprintf("[mcp_servers.dragon-head]\ncommand = %s\nargs = %s", literal(command), literal(args))
}

// literal writes strings as JSON does, which TOML also reads.
func literal[T string | []string](v T) []byte {
	text, _ := json.Marshal(v) // strings always encode
	return text
}
