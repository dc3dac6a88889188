package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/cmd/internal/mcpclient"
	"github.com/dragonhead/dragon-head/cmd/internal/supervisor"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/toolspec"
)

const (
	allClients = "all"
	httpClient = "http"

	httpRemark   = "# http: for a client of `dragon-head serve`; keep the token private"
	answerRemark = "When an action waits for you, answer in your client's form, or run `dragon-head console` in a terminal of your own."
)

// initOptions are the flags of init.
type initOptions struct {
	write, withSecrets bool
	file               string
}

func initCommand() *cobra.Command {
	var (
		opts  initOptions
		names []string
	)
	for _, c := range mcpclient.All {
		names = append(names, c.Name)
	}
	choices := strings.Join(names, ", ") + " or " + httpClient
	cmd := &cobra.Command{
		Use: "init [client]", Short: "Print or write the configuration for an MCP client", Args: cobra.MaximumNArgs(1), ValidArgs: append(names, httpClient),
		Long: "Print the configuration for " + choices + " (a client of serve), or for all.\nIt passes on the settings in your environment, which a client might drop.\n" + answerRemark,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.write = opts.write || opts.file != ""
			overHTTP := len(args) == 1 && strings.EqualFold(args[0], httpClient)
			if opts.write && (len(args) == 0 || overHTTP) {
				return usagef("--write needs one of %s", strings.Join(names, ", "))
			} else if overHTTP {
				return printHTTPConfig(cmd.Context(), os.Stderr)
			}
			server, err := opts.server()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return printAllConfigs(cmd.Context(), server)
			}
			client, ok := mcpclient.Named(args[0])
			if !ok {
				return usagef("unknown client %q: expected %s", args[0], choices)
			}
			if opts.write {
				return opts.writeConfig(client, server)
			}
			defer fmt.Fprintln(os.Stderr, "# "+answerRemark)
			return printConfig(client, server, os.Stderr) // so that stdout is a whole file
		},
	}
	cmd.Flags().BoolVar(&opts.write, "write", false, "add it to the client's own file, and keep what is there")
	cmd.Flags().StringVar(&opts.file, "file", "", "like --write, for the file at this `path`")
	cmd.Flags().BoolVar(&opts.withSecrets, "with-secrets", false, "include the values of secret variables, not only their names")
	return cmd
}

// server says how to start this program with the settings that it has now.
func (o initOptions) server() (s mcpclient.Server, err error) {
	if s.Command, err = os.Executable(); err != nil {
		return s, err
	}
	s.Args = []string{"mcp"}
	dir, err := os.Getwd()
	if err != nil {
		return s, err
	}
	s.LongTools = []string{toolspec.GetState, toolspec.Extract, toolspec.GetVisual, toolspec.RunSkill, toolspec.AskHuman}
	s.Env = map[string]string{}
	for _, g := range slices.Concat(ownVariables(), otherVariables()) {
		if g.Secret && !o.withSecrets {
			s.Forward = append(s.Forward, g.Name)
		} else {
			s.Env[g.Name] = g.Anchored(dir)
		}
	}
	if cfg, err := config.Load(os.Getenv); err == nil && cfg.Browser.ShowWindow { // doctor explains an error
		s.Forward = append(s.Forward, slices.DeleteFunc([]string{"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"}, func(name string) bool { return os.Getenv(name) == "" })...)
	}
	return s, nil
}

// ownVariables lists the settings that the environment has.
func ownVariables() (set []config.Given) {
	for name := range config.EnvVars {
		if value := os.Getenv(name); value != "" {
			set = append(set, config.Variable(name, value))
		}
	}
	return set
}

// otherVariables lists those of other people's naming that change what the server does.
func otherVariables() (set []config.Given) {
	names := []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "SSL_CERT_FILE", "CHROME_DEVEL_SANDBOX", "PLAYWRIGHT_BROWSERS_PATH", "PUPPETEER_CACHE_DIR"}
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		if name, value, _ := strings.Cut(variable, "="); value != "" && (slices.Contains(names, name) || strings.HasPrefix(name, "OTEL_")) {
			set = append(set, config.Variable(name, value))
		}
	}
	return set
}

func (o initOptions) writeConfig(client mcpclient.Client, server mcpclient.Server) (err error) {
	if o.file == "" {
		if o.file, err = client.File(); err != nil {
			return err
		}
	}
	dropped, err := client.Write(o.file, server, o.withSecrets)
	if err != nil {
		return err
	}
	fmt.Printf("Dragon Head is in %s. Restart the client.\n", o.file)
	if len(server.Env) > 0 {
		fmt.Printf("It has these settings from your environment: %s.\n", strings.Join(slices.Sorted(maps.Keys(server.Env)), ", "))
	}
	remarkOnForwarding(os.Stdout, server, dropped)
	fmt.Println(answerRemark)
	return nil
}

func printConfig(client mcpclient.Client, server mcpclient.Server, remarks io.Writer) error {
	text, dropped, err := client.Add(nil, server)
	if err != nil {
		return err
	}
	if file, err := client.File(); err == nil {
		fmt.Fprintf(remarks, "# %s: add this to %s, or let `dragon-head init %[1]s --write` do that\n", client.Name, file)
	} else {
		fmt.Fprintf(remarks, "# %s: add this to your client's file\n", client.Name)
	}
	remarkOnForwarding(remarks, server, dropped)
	_, err = os.Stdout.Write(text)
	return err
}

func remarkOnForwarding(remarks io.Writer, server mcpclient.Server, dropped []string) {
	if dropped != nil {
		fmt.Fprintf(remarks, "# Left out, since this client cannot pass on its own: %s. --with-secrets includes a secret's value.\n", strings.Join(dropped, ", "))
	} else if server.Forward != nil {
		fmt.Fprintf(remarks, "# Only named, so start the client where they are set: %s. --with-secrets includes a secret's value.\n", strings.Join(server.Forward, ", "))
	}
}

func printAllConfigs(ctx context.Context, server mcpclient.Server) error {
	for _, client := range mcpclient.All {
		if err := printConfig(client, server, os.Stdout); err != nil {
			return err
		}
		fmt.Println()
	}
	defer fmt.Fprintln(os.Stderr, "# "+answerRemark)
	return printHTTPConfig(ctx, os.Stdout)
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

func literal(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
