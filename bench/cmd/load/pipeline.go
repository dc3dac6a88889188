package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/dragonhead/dragon-head/bench/internal/site"
	"github.com/dragonhead/dragon-head/bench/internal/stats"
	"github.com/dragonhead/dragon-head/bench/internal/tool"
)

const (
	pipelineClicks   = 300
	pipelineTargetMS = 3
)

// pipeline measures what is left of a click when the work on the page is taken out, going by the times in the log.
func pipeline(ctx context.Context, server *tool.Ours, page string, r *report) error {
	visit, _, err := site.Open(ctx, server, page)
	steps := make([]float64, pipelineClicks)
	for i := 0; i < len(steps) && err == nil; i++ {
		var result tool.Result
		result, err = visit.Click(ctx)
		steps[i] = stats.MS(result.Elapsed)
	}
	if err != nil {
		return err
	}
	calls, err := callTimes(ctx, server)
	if err != nil || len(calls) != 1+len(steps) {
		return fmt.Errorf("the log has %d calls: %w", len(calls), err)
	}
	shares, outside, hops := make([]float64, len(steps)), make([]float64, len(steps)), make([]float64, len(steps))
	for i, at := range calls[1:] {
		between := func(from, to string) float64 {
			return stats.MS(at["dragonhead."+to+".v1"].Sub(at["dragonhead."+from+".v1"]))
		}
		// Three stretches work on the page: to find the target, to check it again, and to act. An event's time is from before it
		// is written, so each begins with a write. That is put back, at the cost of the quicker of two hops that only write and deliver.
		onPage := between("call.accepted", "effect.proposed") + between("policy.decided", "call.completed")
		hop := min(between("call.requested", "call.accepted"), between("effect.proposed", "policy.decided"))
		shares[i], outside[i], hops[i] = steps[i]-onPage+3*hop, steps[i]-between("call.requested", "call.completed"), hop
	}
	r.note("A click, median", stats.Median(steps), " ms")
	r.atMost("Of which MCP, the bus, policy and the log", stats.Median(shares), pipelineTargetMS, " ms")
	r.note("Of that, the MCP client and the edge", stats.Median(outside), " ms")
	r.note("And each of five hops through the log, about", stats.Median(hops), " ms")
	return nil
}

// callTimes returns, for each call in order, when its events happened, by type.
func callTimes(ctx context.Context, server *tool.Ours) ([]map[string]time.Time, error) {
	log, err := server.Export(ctx)
	var calls []map[string]time.Time
	byID := map[string]map[string]time.Time{}
	for line := range bytes.Lines(log) {
		var e struct {
			Type, CallID string
			Time         time.Time
		}
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		if e.CallID == "" {
			continue
		}
		if byID[e.CallID] == nil {
			byID[e.CallID] = map[string]time.Time{}
			calls = append(calls, byID[e.CallID])
		}
		byID[e.CallID][e.Type] = e.Time
	}
	return calls, err
}
