package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/bench/internal/site"
	"github.com/dragonhead/dragon-head/bench/internal/stats"
	"github.com/dragonhead/dragon-head/bench/internal/tool"
	"github.com/dragonhead/dragon-head/bench/internal/usage"
)

const (
	few, many    = 10, 100
	sessionMB    = 25
	growthTarget = 15 // for ten times the sessions

	actors      = 10
	pace        = 500 * time.Millisecond
	pacedClicks = 60
	p95TargetMS = 60
)

// sessions fills a worker, and then has some of its sessions act.
func sessions(ctx context.Context, server *tool.Ours, page string, r *report) error {
	var visits []*site.Visit
	fill := func(n int) (usage.Usage, error) {
		for len(visits) < n {
			session, err := server.Another(ctx)
			if err != nil {
				return usage.Usage{}, err
			}
			visit, _, err := site.Open(ctx, session, page)
			if err != nil {
				return usage.Usage{}, err
			}
			visits = append(visits, visit)
		}
		return usage.Of(server.PIDs())
	}
	// The first session pays for starting Chromium, so growth is counted from there.
	base, errBase := fill(1)
	some, errSome := fill(1 + few)
	all, errAll := fill(1 + many)
	if err := errors.Join(errBase, errSome, errAll); err != nil {
		return err
	}
	r.atMost(fmt.Sprintf("Memory of all processes with %d sessions, for each", len(visits)), stats.MB(all.Total)/float64(len(visits)), sessionMB, " MB")
	r.atMost(fmt.Sprintf("Memory added by %d sessions, over that of %d", many, few), float64(all.Total-base.Total)/float64(some.Total-base.Total), growthTarget, "×")
	r.atMost("CPU time to open them, likewise", float64(all.CPU-base.CPU)/float64(some.CPU-base.CPU), growthTarget, "×")

	steps, errs := make([][]float64, actors), make([]error, actors)
	var acting sync.WaitGroup
	began, phases := time.Now(), rand.New(rand.NewPCG(1, 1)) //nolint:gosec // the same timetable every time
	for i := range actors {
		due := make([]time.Time, pacedClicks)
		for n := range due {
			due[n] = began.Add(time.Duration(n)*pace + time.Duration(phases.Int64N(int64(pace)))) // agents keep no common beat
		}
		acting.Go(func() {
			for n := 0; n < len(due) && errs[i] == nil; n++ {
				time.Sleep(time.Until(due[n]))
				var result tool.Result
				result, errs[i] = visits[i*many/actors].Click(ctx)
				steps[i] = append(steps[i], stats.MS(result.Elapsed))
			}
		})
	}
	acting.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	r.note(fmt.Sprintf("A click while %d of them click twice a second, median", actors), stats.Median(slices.Concat(steps...)), " ms")
	r.atMost("The same, 95th percentile", stats.Quantile(slices.Concat(steps...), 0.95), p95TargetMS, " ms")
	return nil
}
