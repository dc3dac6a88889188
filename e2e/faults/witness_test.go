//go:build faults

package faults

import (
	"context"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// witness writes events of its own through every fault, and reads all events as they come.
type witness struct {
	stop func()

	// Each is an event's id by its sequence, and may be read after stop.
	acknowledged, delivered map[uint64]string
}

func startWitness(m *team) *witness {
	w := &witness{acknowledged: map[uint64]string{}, delivered: map[uint64]string{}}
	ctx, cancel := context.WithCancel(m.T.Context())
	reader, err := m.operator.Watch(ctx, bus.Selection{}, func(r bus.Record) { w.delivered[r.Seq] = r.ID })
	testkit.Must(m.T, err)
	var writing sync.WaitGroup
	conn := m.cluster.As(events.Edge)
	writing.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
			if e, err := conn.Publish(ctx, events.Scope{Session: "witness", Call: events.NewID()}, events.CallCancelled{}); err == nil {
				w.acknowledged[e.Seq] = e.ID
			}
		}
	})
	w.stop = func() {
		cancel()
		writing.Wait()
		<-reader.Done()
	}
	return w
}
