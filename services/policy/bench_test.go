package policy

import (
	"context"
	"crypto/ed25519"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// BenchmarkDecisions keeps proposals in flight through a real server and the default rules, with no browser.
func BenchmarkDecisions(b *testing.B) {
	const inFlight = 64
	server := testkit.NewBus(b)
	browser := server.As(events.Browser)
	defaults, err := Load(config.Policy{})
	testkit.Must(b, err)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	cfg := Config{Bus: server.As(events.Policy), Rules: defaults, Log: slog.New(slog.DiscardHandler)}
	running.Go(func() { _ = Run(ctx, cfg) })

	// In one process a signature is not checked again. In a cluster both ends check, so both pay for a check here.
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Must(b, err)
	digest := make([]byte, 32)
	signature := ed25519.Sign(private, digest)
	checkSignature := func() {
		if !ed25519.Verify(public, digest, signature) {
			b.Error("a good signature failed")
		}
	}

	waiting := make(chan struct{}, inFlight)
	var undecided sync.WaitGroup
	_, err = browser.Follow(ctx, bus.Select("*", 0, events.KindPolicyDecided), func(context.Context, events.Event) {
		checkSignature()
		<-waiting
		undecided.Done()
	})
	testkit.Must(b, err)
	click := events.Effect{Kinds: []events.EffectKind{events.EffectAction}, Verb: "click", Target: &events.Target{Tag: "button", Text: "Add one", Context: "Items in the basket: 1"}}

	b.ResetTimer()
	undecided.Add(b.N)
	for range b.N {
		waiting <- struct{}{}
		running.Go(func() {
			checkSignature()
			if _, err := browser.Publish(ctx, events.Scope{Session: "s", Effect: events.NewID()}, events.EffectProposed{Effect: click, Deadline: time.Now().Add(time.Minute)}); err != nil && ctx.Err() == nil {
				b.Error(err)
				undecided.Done()
			}
		})
	}
	undecided.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "decisions/s")
}
