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

type dragonHead struct{ *server }

// DragonHead starts bin/dragon-head-mcp with its default rules and masking.
func DragonHead(ctx context.Context, setup Setup) (Tool, error) {
	s, err := start(ctx, func(home string) (*exec.Cmd, error) {
		binary, err := filepath.Abs("bin/dragon-head-mcp")
		cmd := exec.Command(binary)
		cmd.Env = []string{"CHROME_PATH=" + setup.Chromium, "NAVIGATION_ALLOWED_ORIGINS=" + setup.Origin, "DRAGON_HEAD_HOME=" + filepath.Join(home, "state")}
		return cmd, err
	})
	return dragonHead{s}, err
}

func (d dragonHead) Open(ctx context.Context, url string) (Result, error) {
	return d.call(ctx, "navigate", map[string]any{"url": url})
}

func (d dragonHead) Click(ctx context.Context, css string) (Result, error) {
	return d.call(ctx, "act", map[string]any{"action": "click", "target": map[string]any{"css": css}})
}

// Read reads afresh, and follows the cursor to the end.
func (d dragonHead) Read(ctx context.Context) (Result, error) {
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
