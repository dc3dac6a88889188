package telemetry

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/dragonhead/dragon-head/pkg/events"
)

type instruments struct {
	calls, decisions, holds, outcomes metric.Int64Counter
	sessions                          metric.Int64UpDownCounter
	consumerLag, sealingLag           metric.Float64Histogram
}

// meters is nil unless metrics are exported.
var meters atomic.Pointer[instruments]

// UseMeter starts recording metrics.
func UseMeter(m metric.Meter) {
	// An instrument with a bad name still works, and these names are fixed.
	counter := func(name, description string) metric.Int64Counter {
		c, _ := m.Int64Counter("dragonhead."+name, metric.WithDescription(description))
		return c
	}
	lag := func(name, description string) metric.Float64Histogram {
		h, _ := m.Float64Histogram("dragonhead."+name, metric.WithDescription(description), metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(0.001, 0.005, 0.025, 0.1, 0.5, 1, 5, 30))
		return h
	}
	sessions, _ := m.Int64UpDownCounter("dragonhead.sessions", metric.WithDescription("Open browser sessions"))
	meters.Store(&instruments{
		calls: counter("calls", "Tool calls answered"), decisions: counter("decisions", "Policy decisions"),
		holds: counter("holds", "Effects put before a person"), outcomes: counter("approvals", "Outcomes of approvals"), sessions: sessions,
		consumerLag: lag("consumer.lag", "From an event's being stored to its being handled"),
		sealingLag:  lag("sealing.lag", "The age of the oldest event in a seal"),
	})
}

// Count counts an event that this process has stored.
func Count(ctx context.Context, e events.Event) {
	m := meters.Load()
	if m == nil {
		return
	}
	var p struct{ Tool, Status, Action, Rule, Outcome string }
	with := func(labels func() []attribute.KeyValue) metric.MeasurementOption {
		_ = json.Unmarshal(e.Data, &p) // we wrote it
		return metric.WithAttributes(labels()...)
	}
	switch e.Kind {
	case events.KindCallCompleted, events.KindCallHeld:
		m.calls.Add(ctx, 1, with(func() []attribute.KeyValue {
			return []attribute.KeyValue{attribute.String("tool", p.Tool), attribute.String("status", p.Status)}
		}))
	case events.KindPolicyDecided:
		m.decisions.Add(ctx, 1, with(func() []attribute.KeyValue {
			return []attribute.KeyValue{attribute.String("decision", p.Action), attribute.String("rule", p.Rule)}
		}))
	case events.KindApprovalRequested:
		m.holds.Add(ctx, 1)
	case events.KindApprovalResolved:
		m.outcomes.Add(ctx, 1, with(func() []attribute.KeyValue { return []attribute.KeyValue{attribute.String("outcome", p.Outcome)} }))
	}
}

// Sessions records that sessions have opened, or for a negative number closed.
func Sessions(ctx context.Context, change int64) {
	if m := meters.Load(); m != nil {
		m.sessions.Add(ctx, change)
	}
}

// ConsumerLag records how long an event waited for a service.
func ConsumerLag(ctx context.Context, service events.Service, lag time.Duration) {
	if m := meters.Load(); m != nil {
		m.consumerLag.Record(ctx, lag.Seconds(), metric.WithAttributes(attribute.String("service", string(service))))
	}
}

// SealingLag records how long an event waited for its seal.
func SealingLag(ctx context.Context, lag time.Duration) {
	if m := meters.Load(); m != nil {
		m.sealingLag.Record(ctx, lag.Seconds())
	}
}
