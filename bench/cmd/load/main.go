// Command load measures one Dragon Head worker under many sessions and many actions. Run it with `make bench-load`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"github.com/dragonhead/dragon-head/bench/internal/site"
	"github.com/dragonhead/dragon-head/bench/internal/tool"
)

// part is one measurement, on a server of its own.
type part func(ctx context.Context, server *tool.Ours, page string, r *report) error

func main() {
	only := flag.String("only", "", "pipeline, sessions or soak; all by default")
	clicks := flag.Int("clicks", 10_000, "how many clicks the soak makes; at least 500")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *only, soakClicks(*clicks))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "load:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, only string, clicks soakClicks) error {
	if clicks < 5*sampleEvery {
		return fmt.Errorf("-clicks must be at least %d, for a sample in each fifth", 5*sampleEvery)
	}
	pages := site.Serve(os.DirFS("bench/pages"))
	defer pages.Close()
	setup, err := tool.NewSetup(pages.URL)
	if err != nil {
		return err
	}
	var r report
	fmt.Println("| | Measured | Target |\n|---|--:|--:|")
	for _, p := range []struct {
		name    string
		measure part
	}{{"pipeline", pipeline}, {"sessions", sessions}, {"soak", clicks.soak}} {
		if only != "" && only != p.name {
			continue
		}
		server, err := tool.Start(ctx, setup)
		if err == nil {
			err = errors.Join(p.measure(ctx, server, pages.URL+"/"+site.Small, &r), server.Close())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return errors.Join(r.missed...)
}

// report prints a Markdown table's rows, and keeps the targets that were missed.
type report struct{ missed []error }

func (*report) note(name string, value float64, unit string) {
	fmt.Printf("| %s | %.1f%s | |\n", name, value, unit)
}

func (r *report) atMost(name string, value, target float64, unit string) {
	fmt.Printf("| %s | %.1f%s | %[4]g%[3]s |\n", name, value, unit, target)
	if value > target {
		r.missed = append(r.missed, fmt.Errorf("over its target: %s", name))
	}
}
