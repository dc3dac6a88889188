package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// largestBudget is the most that get_state takes.
const largestBudget = 200_000

// Ours is Dragon Head, in one of its sessions.
type Ours struct {
	*server
	whole   bool   // navigate returns the whole page
	session string // "" is the connection's own
	page    Result // the latest reading, whose ids name the controls
}

// DragonHead is Start as a Starter.
func DragonHead(ctx context.Context, setup Setup) (Tool, error) { return Start(ctx, setup) }

// Start starts bin/dragon-head as it is shipped: with the default rules, the proxy, masking and the durable log.
func Start(ctx context.Context, setup Setup) (*Ours, error) {
	s, err := start(ctx, func(home string) (*exec.Cmd, error) {
		binary, err := filepath.Abs("bin/dragon-head")
		cmd := exec.Command(binary, "mcp")
		cmd.Env = []string{"CHROME_PATH=" + setup.Chromium, "NAVIGATION_ALLOWED_ORIGINS=" + setup.Origin, "DRAGON_HEAD_HOME=" + filepath.Join(home, "state")}
		if setup.Reviews {
			cmd.Env = append(cmd.Env, "APPROVAL_ALLOW_FROM_CLIENT=true")
		}
		return cmd, err
	})
	return &Ours{server: s, whole: setup.Fastest}, err
}

// Another opens a further session of the same server.
func (d *Ours) Another(ctx context.Context) (*Ours, error) {
	r, err := d.server.call(ctx, "session", map[string]any{"op": "open"})
	var opened struct{ Session string }
	if err == nil {
		err = json.Unmarshal([]byte(r.Texts[0]), &opened)
	}
	return &Ours{server: d.server, whole: d.whole, session: opened.Session}, err
}

// Export returns the server's log, one event a line.
func (d *Ours) Export(ctx context.Context) ([]byte, error) {
	cmd := exec.CommandContext(ctx, d.cmd.Path, "audit", "export")
	cmd.Env = d.cmd.Env
	return cmd.Output()
}

func (d *Ours) call(ctx context.Context, name string, args map[string]any) (Result, error) {
	if d.session != "" {
		args["session"] = d.session
	}
	return d.server.call(ctx, name, args)
}

// Open implements Tool.
func (d *Ours) Open(ctx context.Context, url string) (r Result, err error) {
	args := map[string]any{"url": url}
	if d.whole {
		args["budget"] = largestBudget
	}
	d.page, err = d.call(ctx, "navigate", args)
	return d.page, err
}

// Click implements Tool.
func (d *Ours) Click(ctx context.Context, b Button) (Result, error) {
	id, err := d.page.find(`\[(\d+) button ` + regexp.QuoteMeta(b.Name) + `\]`)
	if err != nil {
		return Result{}, err
	}
	r, err := d.call(ctx, "act", map[string]any{"action": "click", "target_id": json.Number(id)})
	d.remember(r)
	return r, err
}

// remember keeps a result that shows a new page.
func (d *Ours) remember(r Result) {
	if r.Shows(`"page":`) {
		d.page = r
	}
}

// AllowAlways has the call that r says is held approved for always, and returns that call's result. It needs Setup.Reviews.
func (d *Ours) AllowAlways(ctx context.Context, r Result) (Result, error) {
	approval, err := r.find(`"approval_id":"(\w+)"`)
	if err == nil {
		_, err = d.Approve(ctx, approval, "--for", "always")
	}
	if err != nil {
		return r, err
	}
	r, err = d.call(ctx, "ask_human", map[string]any{"reason": "The benchmark needs it."})
	d.remember(r)
	return r, err
}

// Read reads afresh, and follows the cursor to the end.
func (d *Ours) Read(ctx context.Context) (Result, error) {
	var all Result
	args := map[string]any{"format": "outline", "budget": largestBudget, "force_refresh": true}
	for {
		r, err := d.call(ctx, "get_state", args)
		if err != nil {
			return all, err
		}
		all = all.Plus(r)
		d.page = all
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
