//go:build apps

package apps

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// applicable are the suite's server scenarios that need no fixture, transport session or capability that the edge lacks.
// Of the rest, tools-call-*, elicitation-* and json-schema-2020-12 need the suite's test tools, resources-read-* and resources-templates-read
// its test resources, and server-sse-* a transport session. The edge does not declare prompts, completions, logging or subscriptions.
var (
	applicable   = []string{"server-initialize", "ping", "tools-list", "resources-list", "dns-rebinding-protection"}
	inapplicable = regexp.MustCompile(`^(tools-call-|elicitation-|prompts-|resources-(read|templates-read|subscribe|unsubscribe)|json-schema-2020-12$|server-sse-|logging-|completion-)`)
)

func conformance(t *testing.T, args ...string) []byte {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "node", append([]string{"testdata/mcp/node_modules/.bin/conformance"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("conformance %v (make test-apps installs it): %v\n%.3000s", args, err, out)
	}
	return out
}

func TestTheConformanceSuitePasses(t *testing.T) {
	t.Parallel()
	for _, listed := range regexp.MustCompile(`(?m)^ +- (\S+)`).FindAllSubmatch(conformance(t, "list", "--server"), -1) {
		if name := string(listed[1]); !slices.Contains(applicable, name) && !inapplicable.MatchString(name) {
			t.Errorf("nobody has decided whether the scenario %s applies", name)
		}
	}
	// The suite cannot send a token, so a proxy adds it. It passes Host on.
	const token = "conformance-0123456789abcdef"
	edge := rig.NewHome(t, "MCP_HTTP_AUTH_TOKEN="+token).Serve().URL
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: rig.Remote{Token: token}, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.Split(edge, "/")[2]
	}})
	t.Cleanup(proxy.Close)
	url := proxy.URL + "/mcp"
	for _, scenario := range applicable {
		dir := t.TempDir()
		conformance(t, "server", "--url", url, "--scenario", scenario, "--output-dir", dir)
		files, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
		if err != nil || len(files) != 1 {
			t.Fatalf("%s left the reports %v: %v", scenario, files, err)
		}
		report, err := os.ReadFile(files[0])
		testkit.Must(t, err)
		var checks []struct{ Status string }
		testkit.Must(t, json.Unmarshal(report, &checks))
		statuses := map[string]int{}
		for _, check := range checks {
			statuses[check.Status]++
		}
		if statuses["SUCCESS"] == 0 || statuses["SUCCESS"]+statuses["INFO"] != len(checks) {
			t.Errorf("%s: %s", scenario, report)
		}
	}
}

func TestTheTypeScriptClientsFileAnExpense(t *testing.T) {
	const token = "typescript-0123456789abcdef0123"
	t.Parallel()
	for major, protocol := range map[string]string{"1": "2025-11-25", "2": "2026-07-28"} {
		for _, transport := range []string{"stdio", "http"} {
			t.Run("v"+major+"/"+transport, func(t *testing.T) {
				t.Parallel()
				site := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<form method="post" action="/expenses"><p>Total: $900</p>
					<label>Note <input name="note"></label><button>Confirm expense</button></form>`)})
				home := rig.NewHome(t, "MCP_HTTP_AUTH_TOKEN="+token)
				server := home.Command()
				client := exec.CommandContext(t.Context(), "node", "testdata/mcp/client.mjs", major, protocol, site.URL, server.Path)
				if transport == "http" {
					client.Args = append(client.Args, home.Serve().URL, token)
				}
				var complaints bytes.Buffer
				client.Env, client.Stderr = server.Env, &complaints
				out, err := client.StdoutPipe()
				testkit.Must(t, err)
				testkit.Must(t, client.Start())
				if held := bufio.NewScanner(out); held.Scan() {
					if site.Hits("POST /expenses") != 0 {
						t.Error("the expense arrived before its approval")
					}
					home.Run("approvals", "approve", held.Text())
				}
				if err := client.Wait(); err != nil {
					t.Fatalf("the client (make test-apps installs it): %v\n%s", err, &complaints)
				}
				if got := site.Bodies("POST /expenses"); !slices.Equal(got, []string{"note=D%C3%AEner+%F0%9F%90%89"}) {
					t.Errorf("the expense arrived as %q", got)
				}
			})
		}
	}
}
