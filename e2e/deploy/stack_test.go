//go:build deploy

package deploy

import (
	"crypto/rand"
	"encoding/json"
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

const demoSite = "http://demo:8080"

// engineVariables are those that reach an engine and build on it. The user's own settings stay out of the test.
var engineVariables = regexp.MustCompile(`^(PATH|HOME|SSH_AUTH_SOCK|XDG_RUNTIME_DIR|DOCKER_\w+|BUILDX_\w+|COMPOSE_BAKE|BUILD_NETWORK|GOPROXY)=`)

// stack is deploy/compose under a project name, image tag and ports of its own.
type stack struct {
	*testing.T
	env                  []string
	config               string
	mcpPort, consolePort string
}

func newStack(t *testing.T) stack {
	s := stack{T: t, config: t.TempDir(), mcpPort: freePort(t), consolePort: freePort(t)}
	testkit.Must(t, os.Chmod(s.config, 0o755)) // the containers run as another user
	s.env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return !engineVariables.MatchString(v) }),
		"COMPOSE_PROJECT_NAME=dragon-head-test-"+strings.ToLower(rand.Text()[:8]), "COMPOSE_PROFILES=demo", "IMAGE_TAG=test",
		"CONFIG_DIR="+s.config, "MCP_PORT="+s.mcpPort, "CONSOLE_PORT="+s.consolePort, "NAVIGATION_ALLOWED_ORIGINS="+demoSite)
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := s.command("logs", "--tail", "40").CombinedOutput()
			t.Logf("%s", logs)
		}
		s.compose("--profile", "*", "down", "--volumes", "--timeout", "1")
	})
	return s
}

// step runs a part of the story, which the later ones depend on.
func (s stack) step(name string, run func(stack)) {
	passed := s.Run(name, func(t *testing.T) {
		part := s
		part.T = t
		run(part)
	})
	if !passed {
		s.FailNow()
	}
}

func (s stack) configure(name, content string) {
	testkit.Must(s, os.WriteFile(filepath.Join(s.config, name), []byte(content), 0o644)) // the containers run as another user
}

func (s stack) command(args ...string) *exec.Cmd {
	cmd := exec.Command("docker", append([]string{"compose", "--file", "compose.yaml", "--env-file", os.DevNull}, args...)...)
	cmd.Dir, cmd.Env = "../../deploy/compose", s.env
	return cmd
}

func (s stack) compose(args ...string) string {
	s.Helper()
	return output(s.T, s.command(args...))
}

func (s stack) up(workers string) {
	s.Helper()
	s.compose("up", "--wait", "--wait-timeout", "180", "--scale", "browser="+workers)
}

// tool is `docker compose run`.
func (s stack) tool(stdin string, args ...string) string {
	s.Helper()
	cmd := s.command(append([]string{"run", "--rm", "-T"}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return output(s.T, cmd)
}

func (s stack) operator(args ...string) string {
	s.Helper()
	return s.tool("", append([]string{"operator"}, args...)...)
}

func (s stack) tokens() (agent, reviewer string) {
	s.Helper()
	shown := s.tool("", "keys", "show")
	found := regexp.MustCompile(`^MCP +agent +(\S+)\nconsole +reviewer +(\S+)\n$`).FindStringSubmatch(shown)
	if found == nil {
		s.Fatalf("the tokens are shown as\n%s", shown)
	}
	return found[1], found[2]
}

func (s stack) mcpURL() string     { return "http://127.0.0.1:" + s.mcpPort + "/mcp" }
func (s stack) consoleURL() string { return "http://127.0.0.1:" + s.consolePort }

func (s stack) agent(token string) *rig.Agent {
	s.Helper()
	return rig.NewHome(s).Connect(rig.Remote{URL: s.mcpURL(), Token: token})
}

// container is what the engine says of one.
type container struct {
	ID              string
	Config          struct{ Labels map[string]string }
	State           struct{ Health struct{ Status string } }
	NetworkSettings struct {
		Networks map[string]struct{ IPAddress string }
		Ports    map[string][]struct{ HostIP string }
	}
}

func (c container) service() string { return c.Config.Labels["com.docker.compose.service"] }

// running lists the containers of some services, or of all.
func (s stack) running(services ...string) (all []container) {
	s.Helper()
	ids := strings.Fields(s.compose(append([]string{"ps", "--quiet"}, services...)...))
	testkit.Must(s, json.Unmarshal([]byte(output(s.T, exec.Command("docker", append([]string{"inspect"}, ids...)...))), &all))
	return all
}

// shell runs a script in a container, as its own user.
func (s stack) shell(c container, script string) string {
	s.Helper()
	return output(s.T, exec.Command("docker", "exec", c.ID, "bash", "-c", script))
}
