// Package oracle judges an outline against what a person can see of the page.
// docs/performance.md says what it counts.
package oracle

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"

	"github.com/dragonhead/dragon-head/bench/internal/tool"
)

// Sight is what can be seen of one page.
type Sight struct {
	Words    []string
	Controls []Control
}

// Control is a visible control.
type Control struct {
	Kind  string   // "link" or "other"
	Shown string   // the words on it
	Names []string // whatever else could name it
}

// Survey looks at pages in a browser of its own.
func Survey(ctx context.Context, setup tool.Setup, urls []string) ([]Sight, error) {
	input, err := json.Marshal(map[string]any{
		"chromium": setup.Chromium, "flags": tool.OfflineFlags, "urls": urls,
		"viewport": map[string]int{"width": tool.Width, "height": tool.Height},
	})
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "node", "bench/js/oracle.mjs", string(input))
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("run the oracle: %w", err)
	}
	var sights []Sight
	err = json.Unmarshal(out, &sights)
	return sights, err
}
