package supervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// stopTimeout bounds each stage of a shutdown, apart from draining.
const stopTimeout = 10 * time.Second

// stopOrder lets each stage finish its work while those that it needs still run.
var stopOrder = [][]events.Service{{events.Edge}, {events.Browser}, {events.Policy, events.HITL}, {events.Audit}}

// supervise runs services until ctx ends or one of them returns, and then stops the rest in order, each stage within limit.
func supervise(ctx context.Context, runs map[events.Service]func(context.Context) error, limit time.Duration) error {
	type stage struct {
		stop    context.CancelFunc
		running sync.WaitGroup
	}
	stages := make([]stage, len(stopOrder))
	ended := make(chan error, len(runs))
	for i, names := range stopOrder {
		stageCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		stages[i].stop = stop
		for _, name := range names {
			if run := runs[name]; run != nil {
				stages[i].running.Go(func() { ended <- exitError(stageCtx, name, run(stageCtx)) })
			}
		}
	}

	var errs []error
	select {
	case <-ctx.Done():
	case err := <-ended:
		errs = append(errs, err)
	}
	for i := range stages {
		stages[i].stop()
		stopped := make(chan struct{})
		go func() {
			stages[i].running.Wait()
			close(stopped)
		}()
		select {
		case <-stopped:
		case <-time.After(limit):
			errs = append(errs, fmt.Errorf("%v did not stop within %v", stopOrder[i], limit))
		}
	}
	for len(ended) > 0 {
		errs = append(errs, <-ended)
	}
	return errors.Join(errs...)
}

// exitError is what a service's return means for the process. Only the edge may end unasked, at the end of its input.
func exitError(ctx context.Context, name events.Service, err error) error {
	switch {
	case ctx.Err() != nil && (err == nil || errors.Is(err, context.Canceled)):
		return nil
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case name != events.Edge:
		return fmt.Errorf("%s stopped unasked", name)
	}
	return nil
}
