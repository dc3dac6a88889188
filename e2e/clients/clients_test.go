//go:build clients

package clients

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

type obj = rig.Obj

const sinkSecret = "Bearer sink-canary"

// user has exported some settings, of which one is a rule and one a secret, and has a site to work on.
type user struct {
	*rig.Home
	t          *testing.T
	site       *rig.Site
	secrets    []string
	authorized atomic.Bool // the sink has been sent its secret
}

func newUser(t *testing.T) *user {
	u := &user{t: t, Home: rig.NewHome(t, "POLICY_FILE=rules.json")}
	var links strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&links, `<a href="/articles/%d">Article %d</a> `, i, i)
	}
	u.site = rig.NewSite(t, rig.Routes{
		"/": rig.HTML(`<form method=post action=/expenses><p>Total: $900</p><label>Note <input name=note></label><button>Confirm expense</button></form>` + links.String()),
		"/sink": func(_ http.ResponseWriter, r *http.Request) {
			u.authorized.Store(r.Header.Get("Authorization") == sinkSecret)
		},
	})
	u.secrets = []string{"AUDIT_SINK_URL=" + u.site.URL + "/sink", "AUDIT_SINK_AUTHORIZATION=" + sinkSecret}
	u.Env(u.secrets...).Write("rules.json", `[{"id": "no-private", "path_prefix": "/private", "action": "block"}]`)
	return u
}

// setUp has init add the server to a file that the user already has.
func (u *user) setUp(client, file, text string) {
	path := u.Write(file, text)
	u.Run("init", client, "--write")
	written, err := os.ReadFile(path)
	testkit.Must(u.t, err)
	if strings.Contains(string(written), "canary") {
		u.t.Fatalf("init wrote a secret:\n%s", written)
	}
}

// client runs a client in another folder, with none of the settings but the secrets. It returns the output.
func (u *user) client(m *model, env []string, program string, args ...string) (string, error) {
	path, err := filepath.Abs(filepath.Join("testdata/node_modules/.bin", program))
	testkit.Must(u.t, err)
	ctx, cancel := context.WithTimeout(u.t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.WaitDelay = u.t.TempDir(), time.Second
	cmd.Env = slices.Concat(env, u.secrets, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.Dir, "TMPDIR=" + u.Tmp, "HTTPS_PROXY=" + m.url, "NO_PROXY=127.0.0.1"})
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (u *user) wants(parts ...string) func(string) {
	return func(result string) {
		for _, part := range parts {
			if !strings.Contains(result, part) {
				u.t.Errorf("the model got no %s in %.1000s", part, result)
			}
		}
	}
}

func (u *user) script() []turn {
	named := func(name string) obj { return obj{"name": name, "role": "", "row": "", "css": ""} }
	return []turn{
		{"navigate", obj{"url": u.site.URL + "/private"}, u.wants("no-private")},
		{"navigate", obj{"url": u.site.URL, "session": "", "call_id": ""}, u.wants("Total: $900")},
		{"get_state", obj{}, func(result string) {
			u.wants(`"next_cursor"`, `"aria_role":"link"`)(result)
			if len(result) < 20_000 || strings.Contains(strings.ToLower(result), "truncated") {
				u.t.Errorf("the client left %d bytes of the state: %.500s", len(result), result)
			}
		}},
		{"act", obj{"action": "click", "target": named("Note"), "timeout_ms": 5}, u.wants("click does not use timeout_ms")},
		{"act", obj{"action": "fill", "target": named("Note"), "target_id": 0, "value": "Dîner", "steps": []obj{}}, u.wants("Note =Dîner")},
		{"act", obj{"action": "click", "target": named("Confirm expense"), "value": "", "values": []string{}}, u.approve},
		{"ask_human", obj{"reason": "the expense"}, u.wants(`"approved":true`, "/expenses (200)")},
	}
}

func (u *user) approve(result string) {
	id := regexp.MustCompile(`"approval_id":"(\w+)"`).FindStringSubmatch(result)
	if id == nil || u.site.Hits("POST /expenses") != 0 {
		u.t.Errorf("the expense was not held: %s", result)
	} else if err := u.Command("approvals", "approve", id[1]).Run(); err != nil {
		u.t.Errorf("approving: %v", err)
	}
}

func (u *user) filed(m *model, out string, err error) {
	if got := u.site.Bodies("POST /expenses"); err != nil || m.answered != len(m.script) || !slices.Equal(got, []string{"note=D%C3%AEner"}) {
		u.t.Errorf("after %d turns the site has %q, and the client (make test-clients installs it) ended with %v:\n%.6000s", m.answered, got, err, out)
	}
	if !u.authorized.Load() {
		u.t.Error("the secret did not reach the server")
	}
}

func TestGeminiCLIFilesAnExpense(t *testing.T) {
	u := newUser(t)
	m := newModel(t, u.script())
	u.setUp("gemini", ".gemini/settings.json", `{
  // Nothing leaves this machine.
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "mcpServers": {"dragon-head": {"trust": true}}
}`)
	env := []string{"GOOGLE_GEMINI_BASE_URL=" + m.url, "GEMINI_API_KEY=stand-in", "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"}
	out, err := u.client(m, env, "gemini", "--model", "stand-in", "--prompt", "File the expense.")
	u.filed(m, out, err)
}

func TestCodexFilesAnExpense(t *testing.T) {
	u := newUser(t)
	m := newModel(t, u.script())
	u.setUp("codex", ".codex/config.toml", `model = "stand-in"
model_provider = "stand-in"
check_for_update_on_startup = false # nothing leaves this machine
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false }

[mcp_servers.dragon-head]
required = true
startup_timeout_sec = 60
default_tools_approval_mode = "approve"

[model_providers.stand-in]
name = "stand-in"
base_url = "`+m.url+`/v1"
`)
	out, err := u.client(m, nil, "codex", "exec", "--skip-git-repo-check", "File the expense.")
	u.filed(m, out, err)
}

func TestTheInspectorListsAndCallsTools(t *testing.T) {
	u := newUser(t)
	m, file := newModel(t, nil), filepath.Join(u.Dir, "inspector.json")
	u.Run("init", "generic", "--file", file)
	for _, c := range []struct {
		want  string
		fails bool
		args  []string
	}{
		{`"get_usage_report"`, false, []string{"tools/list", "--strict"}},
		{"Total: $900", false, []string{"tools/call", "--tool-name", "navigate", "--tool-arg", "url=" + u.site.URL, "budget=0"}},
		{"op must be one of", true, []string{"tools/call", "--tool-name", "session", "--tool-arg", "op=dance"}},
	} {
		out, err := u.client(m, []string{"MCP_INSPECTOR_SECRET_STORE=memory"}, "mcp-inspector", append([]string{"--cli", "--config", file, "--server", "dragon-head", "--method"}, c.args...)...)
		if (err != nil) != c.fails || !strings.Contains(out, c.want) {
			t.Errorf("%q ended with %v:\n%.3000s", c.args, err, out)
		}
	}
}
