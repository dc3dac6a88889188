package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// largestBudget is the most that get_state takes.
const largestBudget = 200_000

// Ours is Dragon Head, in one of its sessions.
type Ours struct {
	*server
	whole   bool   // navigate returns the whole page
	session string // "" is the connection's own
}

// DragonHead is Start as a Starter.
func DragonHead(ctx context.Context, setup Setup) (Tool, error) { return Start(ctx, setup) }

// Start starts bin/dragon-head as it is shipped: with the default rules, the proxy, masking and the durable log.
func Start(ctx context.Context, setup Setup) (Ours, error) {
	s, err := start(ctx, func(home string) (*exec.Cmd, error) {
		binary, err := filepath.Abs("bin/dragon-head")
		cmd := exec.Command(binary, "mcp")
		cmd.Env = []string{"CHROME_PATH=" + setup.Chromium, "NAVIGATION_ALLOWED_ORIGINS=" + setup.Origin, "DRAGON_HEAD_HOME=" + filepath.Join(home, "state")}
		return cmd, err
	})
	return Ours{server: s, whole: setup.Fastest}, err
}

// Another opens a further session of the same server.
func (d Ours) Another(ctx context.Context) (Ours, error) {
	r, err := d.server.call(ctx, "session", map[string]any{"op": "open"})
	var opened struct{ Session string }
	if err == nil {
		err = json.Unmarshal([]byte(r.Texts[0]), &opened)
	}
	d.session = opened.Session
	return d, err
}

// Export returns the server's log, one event a line.
func (d Ours) Export(ctx context.Context) ([]byte, error) {
	cmd := exec.CommandContext(ctx, d.cmd.Path, "audit", "export")
	cmd.Env = d.cmd.Env
	return cmd.Output()
}

func (d Ours) call(ctx context.Context, name string, args map[string]any) (Result, error) {
	if d.session != "" {
		args["session"] = d.session
	}
	return d.server.call(ctx, name, args)
}

// Open implements Tool.
func (d Ours) Open(ctx context.Context, url string) (Result, error) {
	args := map[string]any{"url": url}
	if d.whole {
		args["budget"] = largestBudget
	}
	return d.call(ctx, "navigate", args)
}

// Click implements Tool.
func (d Ours) Click(ctx context.Context, b Button) (Result, error) {
	return d.call(ctx, "act", map[string]any{"action": "click", "target": map[string]any{"css": b.CSS}})
}

// Read reads afresh, and follows the cursor to the end.
func (d Ours) Read(ctx context.Context) (Result, error) {
	var all Result
	args := map[string]any{"format": "outline", "budget": largestBudget, "force_refresh": true}
	for {
		r, err := d.call(ctx, "get_state", args)
		if err != nil {
			return all, err
		}
		all = all.Plus(r)
		part, err := decodeOutline(r.Texts[0])
		if err != nil || part.Next == "" {
			return all, err
		}
		args = map[string]any{"format": "outline", "budget": largestBudget, "cursor": part.Next}
	}
}

type outlinePart struct {
	Page    string `json:"page"`
	Next    string `json:"next_cursor"`
	Partial string `json:"partial"`
}

func decodeOutline(text string) (part outlinePart, err error) {
	if err = json.Unmarshal([]byte(text), &part); err == nil && part.Partial != "" {
		err = fmt.Errorf("the outline is partial: %s", part.Partial)
	}
	return part, err
}

// Outline takes the outline out of what Dragon Head's Read returned.
func Outline(r Result) (string, error) {
	var pages []string
	for _, text := range r.Texts {
		part, err := decodeOutline(text)
		if err != nil {
			return "", err
		}
		pages = append(pages, part.Page)
	}
	return strings.Join(pages, "\n"), nil
}
