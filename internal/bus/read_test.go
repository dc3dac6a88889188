package bus_test

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func openLog(t *testing.T, b *testkit.Bus) (jetstream.JetStream, jetstream.Stream) {
	t.Helper()
	js, err := jetstream.New(b.As(bus.Setup).NATS())
	testkit.Must(t, err)
	log, err := js.Stream(t.Context(), bus.LogStream)
	testkit.Must(t, err)
	return js, log
}

func TestAReaderGivesItsConsumerBack(t *testing.T) {
	t.Parallel()
	b := testkit.NewBus(t)
	publish(t, b.As(events.Policy), events.PolicyLoaded{})
	js, log := openLog(t, b)
	cfg := log.CachedInfo().Config
	cfg.MaxConsumers = 100 // far fewer than the reads
	_, err := js.UpdateStream(t.Context(), cfg)
	testkit.Must(t, err)

	service := b.As(events.Edge)
	for range 1100 {
		testkit.Must(t, service.ScanEvents(t.Context(), bus.Selection{}, func(events.Event) {}))
	}
	for range 150 {
		command := b.As(bus.Operator)
		testkit.Must(t, command.ScanEvents(t.Context(), bus.Selection{}, func(events.Event) {}))
		command.Close()
	}
	for range 150 {
		ctx, cancel := context.WithCancel(t.Context())
		f, err := service.Follow(ctx, bus.Selection{}, func(context.Context, events.Event) { cancel() })
		testkit.Must(t, err)
		<-f.Done()
	}
}

func TestALogWithoutALimitOfReadersGetsOne(t *testing.T) {
	t.Parallel()
	b := testkit.NewBus(t)
	js, log := openLog(t, b)
	cfg := log.CachedInfo().Config
	fresh := cfg.MaxConsumers
	cfg.Description = "the operator's"
	for _, c := range []struct{ before, after int }{{7, 7}, {-1, fresh}} {
		cfg.MaxConsumers = c.before
		_, err := js.UpdateStream(t.Context(), cfg)
		testkit.Must(t, err)
		testkit.Must(t, b.As(bus.Setup).Provision(t.Context(), 1))
		info, err := log.Info(t.Context())
		testkit.Must(t, err)
		if info.Config.MaxConsumers != c.after || info.Config.Description != cfg.Description {
			t.Errorf("from a limit of %d, got %+v; want %d and nothing else changed", c.before, info.Config, c.after)
		}
	}
	edge := b.As(events.Edge)
	for range 1100 {
		_, err := edge.Follow(t.Context(), bus.Select(events.NewID(), 0, events.KindSessionClosed), func(context.Context, events.Event) {})
		testkit.Must(t, err)
	}
}
