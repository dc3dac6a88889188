package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// The instruments record nothing until package export sets a meter provider. Only a bad name is an error, and these are fixed.
var (
	meter = otel.Meter("dragon-head")

	calls, _     = meter.Int64Counter("dragonhead.calls", metric.WithDescription("Tool calls answered"))
	decisions, _ = meter.Int64Counter("dragonhead.decisions", metric.WithDescription("Policy decisions"))
	holds, _     = meter.Int64Counter("dragonhead.holds", metric.WithDescription("Effects put before a person"))
	outcomes, _  = meter.Int64Counter("dragonhead.approvals", metric.WithDescription("Outcomes of approvals"))
	sessions, _  = meter.Int64UpDownCounter("dragonhead.sessions", metric.WithDescription("Open browser sessions"))

	consumerLag = lagHistogram("dragonhead.consumer.lag", "From an event's being stored to its being handled")
	sealingLag  = lagHistogram("dragonhead.sealing.lag", "The age of the oldest event in a seal")
)

func lagHistogram(name, description string) metric.Float64Histogram {
	h, _ := meter.Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"),
		metric.WithExplicitBucketBoundaries(0.001, 0.005, 0.025, 0.1, 0.5, 1, 5, 30))
	return h
}

// Count counts an event that this process has stored.
func Count(ctx context.Context, p events.Payload) {
	switch p := p.(type) {
	case events.CallCompleted, events.CallHeld:
		calls.Add(ctx, 1, metric.WithAttributes(describe(p)...))
	case events.PolicyDecided:
		decisions.Add(ctx, 1, metric.WithAttributes(describe(p)...))
	case events.ApprovalRequested:
		holds.Add(ctx, 1)
	case events.ApprovalResolved:
		outcomes.Add(ctx, 1, metric.WithAttributes(attribute.String("outcome", string(p.Outcome))))
	}
}

// Sessions records that sessions have opened, or for a negative number closed.
func Sessions(ctx context.Context, change int64) { sessions.Add(ctx, change) }

// ConsumerLag records how long an event waited for a service.
func ConsumerLag(ctx context.Context, service events.Service, lag time.Duration) {
	consumerLag.Record(ctx, lag.Seconds(), metric.WithAttributes(attribute.String("service", string(service))))
}

// SealingLag records how long an event waited for its seal.
func SealingLag(ctx context.Context, lag time.Duration) { sealingLag.Record(ctx, lag.Seconds()) }
