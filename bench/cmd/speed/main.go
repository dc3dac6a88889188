// Command speed times Dragon Head, with its guard on, beside three browser tools that have none. Run it with `make bench`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"time"

	"github.com/dragonhead/dragon-head/bench/internal/site"
	"github.com/dragonhead/dragon-head/bench/internal/stats"
	"github.com/dragonhead/dragon-head/bench/internal/tool"
	"github.com/dragonhead/dragon-head/bench/internal/usage"
)

// What one round does with each tool. A round's first click on a page is timed like the rest.
const (
	smallClicks  = 15
	pausedClicks = 5
	largeClicks  = 5
	largeOpens   = 2
	writes       = 10 // after one that is not timed
)

// pause stands for an agent's thinking. It is long enough for the browser to stop drawing frames.
const pause = 250 * time.Millisecond

// tools has ours first.
var tools = []struct {
	name  string
	start tool.Starter
}{{"Dragon Head", tool.DragonHead}, {"Playwright MCP", tool.Playwright}, {"chrome-devtools-mcp", tool.DevTools}, {"agent-browser", tool.AgentBrowser}}

var (
	folder = flag.String("pages", "bench/pages", "a folder of .html files")
	only   = flag.String("only", "*.html", "a pattern for those of them to measure")
	rounds = flag.Int("rounds", 5, "how many times each tool is started")
	chart  = flag.String("chart", "", "an SVG file to draw the results in")
)

func main() {
	flag.Parse()
	site.Main(site.Folder(*folder), run)
}

func run(ctx context.Context, setup tool.Setup) error {
	pages, err := fs.Glob(os.DirFS(*folder), *only)
	if err != nil || len(pages) == 0 || *rounds < 1 {
		return fmt.Errorf("nothing to measure: %d files match %s, for %d rounds", len(pages), *only, *rounds)
	}
	setup.Fastest, setup.Reviews = true, true
	results := newTable(pages)
	// Round 0 only fills the disk cache. The order turns, so that no tool always follows the same one.
	for round := range *rounds + 1 {
		for turn := range tools {
			i := (round + turn) % len(tools)
			note := func(r *row, value float64) {
				if round > 0 {
					r.samples[i] = append(r.samples[i], value)
				}
			}
			if err := measure(ctx, tools[i].start, setup, results, note); err != nil {
				return fmt.Errorf("%s: %w", tools[i].name, err)
			}
		}
		fmt.Fprintf(os.Stderr, "round %d of %d\n", round, *rounds)
	}
	missed := results.print()
	if *chart != "" {
		err = os.WriteFile(*chart, results.chart(), 0o644) //nolint:gosec // a picture for the docs
	}
	return errors.Join(missed, err)
}

func measure(ctx context.Context, start tool.Starter, setup tool.Setup, results *table, note func(*row, float64)) (err error) {
	began := time.Now()
	t, err := start(ctx, setup)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	visit, _, err := site.Open(ctx, t, setup.Origin+"/"+site.Small)
	if err != nil {
		return err
	}
	note(results.start, stats.MS(time.Since(began)))
	click := func(r *row, n int) error {
		for range n {
			if r == results.pausedClick {
				time.Sleep(pause)
			}
			result, err := visit.Click(ctx)
			if err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			note(r, stats.MS(result.Elapsed))
		}
		return nil
	}
	if err := click(results.smallClick, smallClicks); err != nil {
		return err
	}
	used, err := usage.Of(t.PIDs())
	if err != nil {
		return err
	}
	note(results.memory, stats.MB(used.Total))
	if err := click(results.pausedClick, pausedClicks); err != nil {
		return err
	}
	for _, page := range results.pages {
		for range largeOpens {
			var result tool.Result
			if _, _, err = site.Open(ctx, t, setup.Origin+"/"+site.Small); err == nil { // so that no tool merely reloads
				visit, result, err = site.Open(ctx, t, setup.Origin+"/"+url.PathEscape(page.file))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", page.open.name, err)
			}
			note(page.open, stats.MS(result.Elapsed))
		}
		if err := click(page.click, largeClicks); err != nil {
			return err
		}
	}
	return measureWrites(ctx, t, setup.Origin, func(ms float64) { note(results.write, ms) })
}

func measureWrites(ctx context.Context, t tool.Tool, origin string, note func(ms float64)) error {
	form, err := site.OpenForm(ctx, t, origin)
	if err != nil {
		return fmt.Errorf("the first write: %w", err)
	}
	for range writes {
		result, err := form.Submit(ctx)
		if err != nil {
			return fmt.Errorf("a later write: %w", err)
		}
		note(stats.MS(result.Elapsed))
	}
	return nil
}
