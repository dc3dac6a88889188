package main

import (
	"context"
	"fmt"

	"github.com/dragonhead/dragon-head/bench/internal/site"
	"github.com/dragonhead/dragon-head/bench/internal/stats"
	"github.com/dragonhead/dragon-head/bench/internal/tool"
	"github.com/dragonhead/dragon-head/bench/internal/usage"
)

const (
	sampleEvery = 100
	// flatPercent is how much the last fifth of the run may hold over the second, by which caches have filled.
	flatPercent = 10
)

// soak clicks many times on one page, which takes minutes, and watches the memory.
func soak(ctx context.Context, server *tool.Ours, page string, r *report) error {
	visit, _, err := site.Open(ctx, server, page)
	var own, total []float64
	for i := 1; i <= *clicks && err == nil; i++ {
		if _, err = visit.Click(ctx); err == nil && i%sampleEvery == 0 {
			var used usage.Usage
			used, err = usage.Of(server.PIDs())
			own, total = append(own, stats.MB(used.Server)), append(total, stats.MB(used.Total))
		}
	}
	if err != nil {
		return err
	}
	fifth := func(samples []float64, n int) float64 {
		return stats.Median(samples[(n-1)*len(samples)/5 : n*len(samples)/5])
	}
	r.note(fmt.Sprintf("The server's memory in the second fifth of %d clicks", *clicks), fifth(own, 2), " MB")
	r.note("In the last fifth", fifth(own, 5), " MB")
	r.note("With Chromium's, in the second fifth", fifth(total, 2), " MB")
	r.atMost("Its growth by the last fifth", 100*(fifth(total, 5)/fifth(total, 2)-1), flatPercent, "%")
	return nil
}
