//go:build apps

package jobs

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/bench/internal/stats"
	"github.com/dragonhead/dragon-head/bench/internal/tool"
	"github.com/dragonhead/dragon-head/e2e/apps"
)

var rounds = flag.Int("rounds", 5, "how many runs of each job count, after one that warms the application up; the wiki has pages for 5")

// contenders take turns at each job.
var contenders = []struct {
	name    string
	start   tool.Starter
	fastest bool
	take    func(*agent, turn)
}{
	{"Dragon Head", tool.DragonHead, false, withDragonHead},
	{"Playwright MCP", tool.Playwright, false, withPlaywrightTools},
	{"Playwright MCP, sent code", tool.Playwright, true, withPlaywrightCode},
}

// job is a script, and what the application's database must hold afterwards.
type job struct {
	turns       []turn
	query, want string
}

// measure prints the median cost of a job for each contender. Each run has new processes, and a number that picks what it works on.
func measure(t *testing.T, origin, database string, numbered func(n int) job) {
	t.Chdir("../..")
	setup, err := tool.NewSetup(origin)
	must(t, err)
	setup.Reviews = true
	costs := make([][]cost, len(contenders))
	for n := range (1 + *rounds) * len(contenders) {
		i, j := n%len(contenders), numbered(n)
		c := contenders[i]
		setup.Fastest = c.fastest
		t.Run(c.name, func(t *testing.T) {
			stored := func() string {
				return strings.TrimSpace(apps.SetUp(t, exec.Command("sqlite3", "-readonly", "-cmd", ".timeout 10000", database, j.query)))
			}
			if stored() == j.want {
				t.Fatal("the job is done before it starts")
			}
			running, err := c.start(t.Context(), setup)
			must(t, err)
			t.Cleanup(func() { must(t, running.Close()) })
			a := &agent{t: t, tool: running}
			for _, turn := range j.turns {
				c.take(a, turn)
				if !strings.Contains(a.known, turn.shows) {
					t.Fatalf("no result has shown %q:\n%s", turn.shows, a.known)
				}
			}
			if got := stored(); got != j.want {
				t.Fatalf("%s\ngot  %q\nwant %q", j.query, got, j.want)
			}
			if n >= len(contenders) {
				costs[i] = append(costs[i], a.cost)
			}
		})
	}
	if !t.Failed() && *rounds > 0 {
		report(t.Name(), costs)
	}
}

func report(name string, costs [][]cost) {
	fmt.Printf("| %s | Calls | Approvals | Tokens | Seconds | Fastest and slowest |\n|---|--:|--:|--:|--:|--:|\n", strings.TrimPrefix(name, "Test"))
	for i, runs := range costs {
		var calls, approvals, tokens, seconds []float64
		for _, c := range runs {
			calls, approvals = append(calls, float64(c.calls)), append(approvals, float64(c.approvals))
			tokens, seconds = append(tokens, float64(c.tokens)), append(seconds, c.time.Seconds())
		}
		fmt.Printf("| %s | %.0f | %.0f | %.0f | %.1f | %.1f–%.1f |\n", contenders[i].name, stats.Median(calls), stats.Median(approvals),
			stats.Median(tokens), stats.Median(seconds), stats.Quantile(seconds, 0), stats.Quantile(seconds, 1))
	}
}
