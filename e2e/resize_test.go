package e2e

import (
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// Chromium ends a screenshot by putting back the viewport that it found.
func TestAResizeHoldsWhileAPersonWatches(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Reviewers("support"), `<h1>Shop</h1><button onclick="size.textContent = 'Width ' + innerWidth">Measure</button><p id=size></p>`)
	address, _ := v.Console()
	watcher := rig.SignIn(t, address, "support")
	screen := regexp.MustCompile(`/sessions/[\w-]+`).FindString(watcher.Await("/sessions", v.site.URL)) + "/screen"
	var done atomic.Bool
	var watching sync.WaitGroup
	defer watching.Wait()
	defer done.Store(true)
	watching.Go(func() {
		for !done.Load() {
			watcher.Get(screen)
		}
	})
	for width := 400; width < 1200; width += 100 {
		v.OK(v.Act(obj{"action": "resize", "value": fmt.Sprint(width, "x600")}))
		v.Expect(v.Click("Measure"), "changes", fmt.Sprint("Width ", width))
	}
}
