package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/cmd/internal/supervisor"
	"github.com/dragonhead/dragon-head/internal/config"
)

const (
	allClients = "all"
	httpClient = "http"

	httpRemark   = "# http: for a client of `dragon-head serve`; keep the token private"
	answerRemark = "When an action waits for you, answer in your client's form, or run `dragon-head console` in a terminal of your own."
)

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
	names := []string{httpClient}
	for _, c := range mcpClients {
		names = append(names, c.name)
	}
	return &cobra.Command{
		Use: "init [client]", Short: "Print the configuration for an MCP client", Args: cobra.MaximumNArgs(1), ValidArgs: names,
		Long: "Print the configuration for claude-desktop, claude-code, codex or generic, or for a client of serve (http), or for all.\n" + answerRemark,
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
				defer fmt.Fprintln(os.Stderr, "# "+answerRemark)
				return printHTTPConfig(cmd.Context(), os.Stdout)
			}
			if strings.EqualFold(args[0], httpClient) {
				return printHTTPConfig(cmd.Context(), os.Stderr)
			}
			i := slices.IndexFunc(mcpClients, func(c mcpClient) bool { return strings.EqualFold(c.name, args[0]) })
			if i < 0 {
				return usagef("unknown client %q: expected claude-desktop, claude-code, codex, generic or http", args[0])
			}
			// The remark goes to stderr, so that stdout is a whole file.
			fmt.Fprintf(os.Stderr, "# %s: %s\n# %s\n", mcpClients[i].name, mcpClients[i].where, answerRemark)
			_, err = fmt.Println(mcpClients[i].config(command, commandArgs))
			return err
		},
	}
}

// printHTTPConfig prints the configuration with this user's token, which it makes if serve has not yet.
func printHTTPConfig(ctx context.Context, remarks io.Writer) error {
	cfg, _, err := loadConfig()
	if err != nil {
		return err
	}
	h, scheme := cfg.HTTP, "http://"
	if !h.Authenticates() {
		if h.Token, err = supervisor.OwnerToken(ctx, cfg.Home); err != nil {
			return err
		}
	}
	if h.CertFile != "" {
		scheme = "https://"
	}
	fmt.Fprintln(remarks, httpRemark)
	_, err = fmt.Printf(httpConfig, literal(cmp.Or(h.URL, scheme+h.Addr)+config.MCPPath), literal("Bearer "+cmp.Or(h.Token, "THE-CALLER'S-TOKEN")))
	return err
}

const httpConfig = `{
  "mcpServers": {
    "dragon-head": {
      "type": "http",
      "url": %s,
      "headers": {"Authorization": %s}
    }
  }
}
`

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
