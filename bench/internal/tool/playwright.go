package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

type playwright struct{ *server }

// Playwright starts Playwright MCP, from bench/js.
func Playwright(ctx context.Context, setup Setup) (Tool, error) {
	s, err := start(ctx, func(home string) (*exec.Cmd, error) {
		cli, err := filepath.Abs("bench/js/node_modules/@playwright/mcp/cli.js")
		if err != nil {
			return nil, err
		}
		config, err := json.Marshal(map[string]any{"browser": map[string]any{"launchOptions": map[string]any{"args": OfflineFlags}}})
		if err != nil {
			return nil, err
		}
		args := []string{
			cli, "--config", "config.json", "--headless", "--isolated", "--browser", "chromium", "--executable-path", setup.Chromium,
			"--viewport-size", fmt.Sprintf("%dx%d", Width, Height),
		}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
		if setup.Fastest {
			args = append(args, "--timeout-settle", "0", "--snapshot-mode", "none") // its own snapshots go to files, which the agent would have to read
		}
		cmd := exec.Command("node", args...)
		cmd.Env = []string{"NO_UPDATE_NOTIFIER=1"}
		return cmd, os.WriteFile(filepath.Join(home, "config.json"), config, 0o600)
	})
	return playwright{s}, err
}

func (p playwright) Open(ctx context.Context, url string) (Result, error) {
	return p.call(ctx, "browser_navigate", map[string]any{"url": url})
}

func (p playwright) Read(ctx context.Context) (Result, error) {
	return p.call(ctx, "browser_snapshot", map[string]any{})
}

func (p playwright) Click(ctx context.Context, b Button) (Result, error) {
	return p.call(ctx, "browser_click", map[string]any{"target": b.CSS})
}
