// Command load measures one Dragon Head worker under many sessions and many actions. Run it with `make bench-load`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/dragonhead/dragon-head/bench/internal/site"
	"github.com/dragonhead/dragon-head/bench/internal/tool"
)

// part is one measurement, on a server of its own.
type part func(ctx context.Context, server *tool.Ours, page string, r *report) error

var (
	only   = flag.String("only", "", "pipeline, sessions or soak; all by default")
	clicks = flag.Int("clicks", 10_000, "how many clicks the soak makes; at least 500")
)

func main() {
	flag.Parse()
	site.Main(site.Folder("bench/pages"), run)
}

func run(ctx context.Context, setup tool.Setup) error {
	if *clicks < 5*sampleEvery {
		return fmt.Errorf("-clicks must be at least %d, for a sample in each fifth", 5*sampleEvery)
	}
	var r report
	fmt.Println("| | Measured | Target |\n|---|--:|--:|")
	for _, p := range []struct {
		name    string
		measure part
	}{{"pipeline", pipeline}, {"sessions", sessions}, {"soak", soak}} {
		if *only != "" && *only != p.name {
			continue
		}
		server, err := tool.Start(ctx, setup)
		if err == nil {
			err = errors.Join(p.measure(ctx, server, setup.Origin+"/"+site.Small, &r), server.Close())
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
