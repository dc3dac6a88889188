package tool

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
)

type devTools struct {
	*server
	snapshot Result // the latest, whose ids are the only way to name an element
}

// DevTools starts chrome-devtools-mcp, from bench/js.
func DevTools(ctx context.Context, setup Setup) (Tool, error) {
	s, err := start(ctx, func(string) (*exec.Cmd, error) {
		cli, err := filepath.Abs("bench/js/node_modules/.bin/chrome-devtools-mcp")
		args := []string{
			cli, "--headless", "--isolated", "--executable-path", setup.Chromium, "--viewport", fmt.Sprintf("%dx%d", Width, Height),
			"--no-usage-statistics", "--no-performance-crux", "--no-page-id-routing",
		}
		if setup.Fastest {
			args = append(args, "--no-source-maps", "--no-category-performance", "--no-category-network", "--no-category-emulation", "--no-category-memory")
		}
		for _, flag := range peerFlags() {
			args = append(args, "--chrome-arg="+flag)
		}
		cmd := exec.Command("node", args...)
		cmd.Env = []string{"CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS=1", "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1"}
		return cmd, err
	})
	return &devTools{server: s}, err
}

func (d *devTools) Open(ctx context.Context, url string) (Result, error) {
	return d.call(ctx, "navigate_page", map[string]any{"type": "url", "url": url})
}

func (d *devTools) Read(ctx context.Context) (r Result, err error) {
	d.snapshot, err = d.call(ctx, "take_snapshot", map[string]any{})
	return d.snapshot, err
}

func (d *devTools) Click(ctx context.Context, b Button) (r Result, err error) {
	uid, err := d.snapshot.find(`uid=(\S+) button "` + regexp.QuoteMeta(b.Name) + `"`)
	if err != nil {
		return r, err
	}
	d.snapshot, err = d.call(ctx, "click", map[string]any{"uid": uid, "includeSnapshot": true})
	return d.snapshot, err
}
