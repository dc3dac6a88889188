// Package mcpclient writes the server's entry in the configuration of an MCP client, and keeps all else that is there.
package mcpclient

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	serverName = "dragon-head"
	// outputTokens is what Codex keeps of a result for the models that it knows. For any other it keeps 12,000 bytes.
	outputTokens = 10_000
)

// Client is a program that can be configured to start the server.
type Client struct {
	Name string
	// File returns the file in which the client looks for servers.
	File func() (string, error)

	format  format
	servers string // the key that holds them
	typed   bool   // an entry says that it is on stdio
	// reference makes the text that the client replaces with one of its own variables. Such a client reads any $ as the start of one.
	reference string
	// forwards is the key that lists the variables which the client passes on, if it has one.
	forwards string
	// outputLimit is the key that says how many tokens of a tool's result the client keeps, if it may otherwise keep too few.
	outputLimit string
}

// All lists the clients.
var All = []Client{
	{Name: "claude-desktop", File: claudeDesktopFile, format: jsonc{}, servers: "mcpServers"},
	{Name: "claude-code", File: under(os.Getwd, ".mcp.json"), format: jsonc{}, servers: "mcpServers", reference: "${%s:-}"},
	{Name: "codex", File: under(folder("CODEX_HOME", ".codex"), "config.toml"), format: tomlFile{}, servers: "mcp_servers", forwards: "env_vars", outputLimit: "output_token_limit"},
	{Name: "cursor", File: under(os.UserHomeDir, ".cursor/mcp.json"), format: jsonc{}, servers: "mcpServers", typed: true, reference: "${env:%s}"},
	{Name: "gemini", File: under(folder("GEMINI_CLI_HOME", ""), ".gemini/settings.json"), format: jsonc{}, servers: "mcpServers", reference: "${%s}"},
	{Name: "vscode", File: under(os.UserConfigDir, "Code/User/mcp.json"), format: jsonc{}, servers: "servers", typed: true, reference: "${env:%s}"},
	{Name: "generic", File: func() (string, error) { return "", errors.New("name the client's file with --file") }, format: jsonc{}, servers: "mcpServers"},
}

// Named finds a client by its name, in any letter case.
func Named(name string) (Client, bool) {
	name = strings.ToLower(name)
	name = cmp.Or(map[string]string{"gemini-cli": "gemini", "vs-code": "vscode"}[name], name)
	i := slices.IndexFunc(All, func(c Client) bool { return c.Name == name })
	if i < 0 {
		return Client{}, false
	}
	return All[i], true
}

func under(root func() (string, error), name string) func() (string, error) {
	return func() (string, error) {
		dir, err := root()
		return filepath.Join(dir, filepath.FromSlash(name)), err
	}
}

// folder is what a variable names, or else a folder in the user's home.
func folder(variable, inHome string) func() (string, error) {
	return func() (string, error) {
		if dir := os.Getenv(variable); dir != "" {
			return dir, nil
		}
		return under(os.UserHomeDir, inHome)()
	}
}

// claudeDesktopFile knows that the packaged app on Windows reads a private copy of its folder, if it has one.
func claudeDesktopFile() (string, error) {
	const name = "claude_desktop_config.json"
	if local := os.Getenv("LOCALAPPDATA"); local != "" {
		if private, _ := fs.Glob(os.DirFS(local), "Packages/Claude_*/LocalCache/Roaming/Claude"); private != nil {
			return filepath.Join(local, private[0], name), nil
		}
	}
	return under(os.UserConfigDir, "Claude/"+name)()
}

// Server says how the server is started.
type Server struct {
	Command string
	Args    []string
	Env     map[string]string
	// Forward names the variables whose values must not be written. The client is asked to pass on its own.
	Forward []string
	// LongTools names the tools whose default results can be long.
	LongTools []string
}

// A format edits one kind of file in place.
type format interface {
	decode(text []byte) (map[string]any, error)
	// set gives a key a value, written as JSON, and changes nothing else. New lines end in newline.
	set(text []byte, path []string, value, newline string) ([]byte, error)
}

// Add returns a file's text with the server's entry added or brought up to date, and the variables that this client cannot pass on.
// An entry that is there keeps its other keys, its other variables and its limits.
func (c Client) Add(text []byte, s Server) (updated []byte, dropped []string, err error) {
	document, err := c.format.decode(text)
	if err != nil {
		return nil, nil, err
	}
	e := &editor{format: c.format, text: text, document: document, entry: []string{c.servers, serverName}}
	if e.get("url") != nil || e.get("httpUrl") != nil {
		return nil, nil, fmt.Errorf("its %s is a server over HTTP; remove or rename that entry first", serverName)
	}
	if c.typed {
		e.set("stdio", "type")
	}
	e.set(s.Command, "command")
	e.set(append(append([]string{}, s.Args...), limitFlags(e.list("args"))...), "args")
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if c.reference != "" && strings.Contains(s.Env[name], "$") {
			e.set(fmt.Sprintf(c.reference, name), "env", name)
		} else {
			e.set(s.Env[name], "env", name)
		}
	}
	for _, name := range s.Forward {
		switch {
		case e.get("env", name) != nil:
		case c.reference != "":
			e.set(fmt.Sprintf(c.reference, name), "env", name)
		case c.forwards != "":
			if names, _ := e.get(c.forwards).([]any); !slices.Contains(names, any(name)) {
				e.set(append(names, name), c.forwards)
			}
		default:
			dropped = append(dropped, name)
		}
	}
	for _, tool := range s.LongTools {
		if c.outputLimit != "" && e.get("tools", tool, c.outputLimit) == nil {
			e.set(outputTokens, "tools", tool, c.outputLimit)
		}
	}
	return e.text, dropped, e.err
}

// limitFlags returns the flags of mcp among an earlier entry's arguments. Without them the agent could do more than before.
func limitFlags(args []string) []string {
	first := slices.IndexFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "--read-only") || strings.HasPrefix(arg, "--site")
	})
	if first < 0 {
		return nil
	}
	return args[first:]
}
