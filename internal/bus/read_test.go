package bus_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/replay"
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
	cfg.MaxConsumers = 100 // fewer than the reads of each kind
	_, err := js.UpdateStream(t.Context(), cfg)
	testkit.Must(t, err)

	service := b.As(events.Edge)
	for range 150 {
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
	if fresh != 100_000 {
		t.Fatalf("a new log admits %d readers", fresh)
	}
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
}

// longLog is more than a reader fetches ahead.
const longLog = 1200

func newLongLog(t *testing.T) *testkit.Bus {
	t.Helper()
	b := testkit.NewBus(t)
	policy := b.As(events.Policy)
	for range longLog {
		publish(t, policy, events.PolicyLoaded{})
	}
	return b
}

// Each case takes longer than the limit on silence, so they all run at once.
func TestABoundedReadEndsOnlyIfTheServerStopsDelivering(t *testing.T) {
	t.Parallel()
	scan := func(conn *bus.Conn, visit func(events.Event)) error {
		return conn.ScanEvents(t.Context(), bus.Selection{}, visit)
	}
	start := func(conn *bus.Conn, visit func(events.Event)) error {
		_, err := replay.Start(t.Context(), conn, replay.Config{Kinds: []events.Kind{events.KindPolicyLoaded}, Apply: func(e events.Event) error {
			visit(e)
			return nil
		}})
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	for name, read := range map[string]func(*bus.Conn, func(events.Event)) error{"scan": scan, "replay": start} {
		b := newLongLog(t)
		conn := b.As(bus.Operator)
		running.Go(func() {
			var last uint64
			err := read(conn, func(e events.Event) {
				last = e.Seq
				if last == 1 {
					b.Server.Shutdown()
				}
			})
			if !errors.Is(err, bus.ErrStalled) || !strings.Contains(err.Error(), fmt.Sprintf("15s after event %d.", last)) || !strings.Contains(err.Error(), "docs/operations.md") {
				t.Errorf("a %s that lost its server after event %d gave %v", name, last, err)
			}
		})
	}

	read := 0
	err := scan(newLongLog(t).As(bus.Operator), func(events.Event) {
		read++
		if read == 1 {
			time.Sleep(17 * time.Second) // a person at a pager
		}
	})
	if err != nil || read != longLog {
		t.Errorf("a slow reader got %d of %d events, and %v", read, longLog, err)
	}
}
