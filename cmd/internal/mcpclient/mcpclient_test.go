package mcpclient

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

var server = Server{Command: `C:\bin\dh`, Args: []string{"mcp"}, Env: map[string]string{"POLICY_FILE": "/r.json"}, Forward: []string{"VAULT_KEY"}}

var edits = []struct{ client, before, after string }{
	{"claude-desktop", "", `{
  "mcpServers": {
    "dragon-head": {
      "command": "C:\\bin\\dh",
      "args": ["mcp"],
      "env": {
        "POLICY_FILE": "/r.json"
      }
    }
  }
}
`},
	{"vscode", `// mine
{
	"servers": {
		"z": {"command": "z"} // last, with } in it
	},
	"inputs": [1.50,],
}
`, `// mine
{
	"servers": {
		"z": {"command": "z"}, // last, with } in it
		"dragon-head": {
			"type": "stdio",
			"command": "C:\\bin\\dh",
			"args": ["mcp"],
			"env": {
				"POLICY_FILE": "/r.json",
				"VAULT_KEY": "${env:VAULT_KEY}"
			}
		}
	},
	"inputs": [1.50,],
}
`},
	{"gemini", `{"mcpServers": {"dragon-head": {"trust": true, "command": /* old */ "npx", "args": ["-y", "dh", "--site", "a.example"], "env": {"VAULT_KEY": "mine", "POLICY_FILE": "x",}}}}
`, `{"mcpServers": {"dragon-head": {"trust": true, "command": /* old */ "C:\\bin\\dh", "args": ["mcp","--site","a.example"], "env": {"VAULT_KEY": "mine", "POLICY_FILE": "/r.json",}}}}
`},
	{"codex", `model = "m" # mine
notes = """
[mcp_servers.dragon-head]
"""
[mcp_servers.z]
command = "z"
`, `model = "m" # mine
notes = """
[mcp_servers.dragon-head]
"""
[mcp_servers.z]
command = "z"

[mcp_servers.dragon-head]
command = "C:\\bin\\dh"
args = ["mcp"]
env.POLICY_FILE = "/r.json"
env_vars = ["VAULT_KEY"]
`},
	{"codex", `[mcp_servers."dragon-head"] # ours
command = 'old' # moved
args = [
  "mcp", # the command
  "--read-only",
]
env_vars = ["A"]

# its variables
[mcp_servers.dragon-head.env]
B = "b"

[tui]
`, `[mcp_servers."dragon-head"] # ours
command = "C:\\bin\\dh" # moved
args = [
  "mcp", # the command
  "--read-only",
]
env_vars = ["A","VAULT_KEY"]

# its variables
[mcp_servers.dragon-head.env]
B = "b"
POLICY_FILE = "/r.json"

[tui]
`},
	{"codex", `[mcp_servers]
dragon-head = { command = "old", env = {} }
`, `[mcp_servers]
dragon-head = { command = "C:\\bin\\dh", env = { POLICY_FILE = "/r.json" }, args = ["mcp"], env_vars = ["VAULT_KEY"] }
`},
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

func TestWriteKeepsWhatIsThere(t *testing.T) {
	windows := func(text string) string { return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n") }
	for _, edit := range edits {
		for _, saved := range []func(string) string{strings.Clone, windows} {
			if edit.before == "" && saved("") != "" {
				continue
			}
			path := filepath.Join(t.TempDir(), "file")
			testkit.Must(t, os.WriteFile(path, []byte(saved(edit.before)), 0o600))
			client, _ := Named(edit.client)
			for range 2 {
				dropped, err := client.Write(path, server, false)
				if got := read(t, path); err != nil || got != saved(edit.after) || (dropped != nil) != (edit.client == "claude-desktop") {
					t.Fatalf("%s dropped %v (%v) and wrote\n%s", edit.client, dropped, err, got)
				}
			}
		}
	}
}

func TestAFileThatCannotBeEditedIsLeftAlone(t *testing.T) {
	for _, c := range []struct{ client, text, want string }{
		{"cursor", "{\n\"a\": canary}", "not valid JSON at line 2"},
		{"cursor", `[]`, "expected a JSON object"},
		{"cursor", `{"mcpServers": []}`, "by hand"},
		{"cursor", `{"mcpServers": {"dragon-head": {"url": "canary"}}}`, "over HTTP"},
		{"cursor", "{\"a\": \"\xe9\"}", "UTF-8"},
		{"codex", "a = 1\nb = canary", "not valid TOML at line 2"},
		{"codex", "mcp_servers = 1", "by hand"},
	} {
		path := filepath.Join(t.TempDir(), "file")
		testkit.Must(t, os.WriteFile(path, []byte(c.text), 0o600))
		client, _ := Named(c.client)
		_, err := client.Write(path, server, false)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "canary") || read(t, path) != c.text {
			t.Errorf("%q gave %v", c.text, err)
		}
	}
}

func TestAValueThatAClientWouldExpandIsNotWritten(t *testing.T) {
	client, _ := Named("Gemini-CLI")
	text, _, err := client.Add(nil, Server{Env: map[string]string{"POLICY_FILE": "/$HOME/r.json"}})
	if err != nil || !strings.Contains(string(text), `"POLICY_FILE": "${POLICY_FILE}"`) {
		t.Errorf("got %s (%v)", text, err)
	}
}

// FuzzAdd checks that nothing outside the entry changes its meaning.
func FuzzAdd(f *testing.F) {
	for _, edit := range edits {
		f.Add([]byte(edit.before))
	}
	f.Add([]byte("// only this"))
	f.Fuzz(func(t *testing.T, before []byte) {
		for _, name := range []string{"vscode", "codex"} {
			client, _ := Named(name)
			after, _, err := client.Add(before, server)
			if err != nil {
				continue
			}
			others := func(text []byte) string {
				document, err := client.format.decode(text)
				testkit.Must(t, err)
				servers, _ := document[client.servers].(map[string]any)
				delete(servers, serverName)
				delete(document, client.servers)
				return fmt.Sprint(document, servers)
			}
			if others(before) != others(after) {
				t.Fatalf("%q became %q", before, after)
			}
		}
	})
}
