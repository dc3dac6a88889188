package tool

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

type agentBrowser struct{ *server }

// AgentBrowser starts agent-browser's native program, from bench/js, without the Node.js launcher in front of it.
func AgentBrowser(ctx context.Context, setup Setup) (Tool, error) {
	s, err := start(ctx, func(home string) (*exec.Cmd, error) {
		arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
		program, err := filepath.Abs("bench/js/node_modules/agent-browser/bin/agent-browser-" + runtime.GOOS + "-" + arch)
		cmd := exec.Command(program, "mcp")
		cmd.Env = []string{
			"AGENT_BROWSER_EXECUTABLE_PATH=" + setup.Chromium, "AGENT_BROWSER_ARGS=" + strings.Join(peerFlags(), "\n"),
			"AGENT_BROWSER_NO_VERSION_CHECK=1", "AGENT_BROWSER_SOCKET_DIR=" + home,
		}
		return cmd, errors.Join(err, os.Chmod(program, 0o755)) //nolint:gosec // its install script, which is not run, would
	})
	return agentBrowser{s}, err
}

func (a agentBrowser) Open(ctx context.Context, url string) (Result, error) {
	return a.call(ctx, "agent_browser_open", map[string]any{"url": url})
}

func (a agentBrowser) Read(ctx context.Context) (Result, error) {
	return a.call(ctx, "agent_browser_snapshot", map[string]any{"interactive": false}) // by default it leaves the text out
}

func (a agentBrowser) Click(ctx context.Context, b Button) (Result, error) {
	return a.call(ctx, "agent_browser_click", map[string]any{"selector": b.CSS})
}

// PIDs includes the daemon that owns the browser, which has detached itself.
func (a agentBrowser) PIDs() []int {
	text, _ := os.ReadFile(filepath.Join(a.cmd.Dir, "default.pid"))
	daemon, _ := strconv.Atoi(strings.TrimSpace(string(text))) // measuring process 0 fails
	return append(a.server.PIDs(), daemon)
}

func (a agentBrowser) Close() error {
	_, err := a.call(context.Background(), "agent_browser_close", map[string]any{})
	return errors.Join(err, a.server.Close())
}
