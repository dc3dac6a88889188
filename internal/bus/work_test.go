package bus_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestCountedJobsRunSideBySideUpToALimit(t *testing.T) {
	const jobs, atOnce = 12, 4
	b := testkit.NewBus(t)
	edge := b.As(events.Edge)
	for range jobs {
		publish(t, edge, events.SessionRequested{})
	}
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	var uncounted, running, started, finished atomic.Int32
	ready := func(context.Context) error {
		if uncounted.Load() > 0 {
			t.Error("the replica was asked for room before it had counted its last job")
		}
		return nil
	}
	full := make(chan struct{})
	testkit.Must(t, b.As(events.Browser).WorkWhen(ctx, bus.SessionQueue, atOnce, ready, func(ctx context.Context, _ events.Event, counted func()) error {
		uncounted.Add(1)
		if running.Add(1) > atOnce {
			t.Error("too many jobs run at once")
		}
		defer running.Add(-1)
		if started.Add(1) == atOnce {
			close(full)
		}
		uncounted.Add(-1)
		counted()
		select {
		case <-full:
		case <-ctx.Done():
			t.Error("the jobs ran one at a time")
		}
		if finished.Add(1) == jobs {
			cancel()
		}
		return nil
	}))
	if finished.Load() != jobs {
		t.Errorf("%d of %d jobs finished", finished.Load(), jobs)
	}
}
