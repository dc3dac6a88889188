// Package telemetry carries one trace from a tool call through every event that it causes, and counts what happens.
//
// Spans and metrics hold names of ours and of the operator's, such as tools,
// statuses and rules, and never a page's text, a URL or a typed value.
package telemetry

import (
	"context"
	"crypto/rand"
	"log/slog"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const header = "traceparent"

// Continue returns ctx within the trace that traceparent names. An empty or malformed one changes nothing.
func Continue(ctx context.Context, traceparent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{header: traceparent})
}

// Start begins a span of a service's, in ctx's trace or a new one. Even when nothing is exported, the result is within a trace.
func Start(ctx context.Context, service events.Service, name string, attributes ...attribute.KeyValue) (context.Context, trace.Span) {
	attributes = append(attributes, attribute.String("dragonhead.service", string(service)))
	ctx, span := otel.Tracer("dragon-head/"+string(service)).Start(ctx, name, trace.WithAttributes(attributes...))
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = unsampled(ctx)
	}
	return ctx, span
}

func unsampled(ctx context.Context) context.Context {
	var ids trace.SpanContextConfig
	_, _ = rand.Read(ids.TraceID[:]) // never fails
	_, _ = rand.Read(ids.SpanID[:])
	return trace.ContextWithSpanContext(ctx, trace.NewSpanContext(ids))
}

// Mark records the making of an event as a span, and returns the traceparent that the event carries.
func Mark(ctx context.Context, service events.Service, e events.Event, p events.Payload) string {
	if e.Kind == events.KindLogSealed {
		// Two a second of these would bury the traces that matter.
		ctx = unsampled(ctx)
	}
	ctx, span := Start(ctx, service, string(e.Kind))
	defer span.End()
	if span.IsRecording() {
		span.SetAttributes(append(describe(p), attribute.String("dragonhead.session", e.Session), attribute.String("dragonhead.event", e.ID))...)
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[header]
}

func describe(p events.Payload) []attribute.KeyValue {
	switch p := p.(type) {
	case events.CallCompleted:
		return []attribute.KeyValue{attribute.String("tool", p.Tool), attribute.String("status", string(p.Status))}
	case events.CallHeld:
		return describe(events.CallCompleted{Reply: p.Reply})
	case events.EffectProposed:
		return []attribute.KeyValue{attribute.String("verb", p.Effect.Verb)}
	case events.PolicyDecided:
		return []attribute.KeyValue{attribute.String("decision", string(p.Action)), attribute.String("rule", p.Rule)}
	case events.ApprovalResolved:
		return []attribute.KeyValue{attribute.String("outcome", string(p.Outcome)), attribute.String("channel", p.Channel)}
	}
	return nil
}

// WithTraceIDs returns a log handler that adds the trace id to what is logged with a context.
func WithTraceIDs(h slog.Handler) slog.Handler { return traced{h} }

type traced struct{ slog.Handler }

func (h traced) Handle(ctx context.Context, r slog.Record) error {
	if ids := trace.SpanContextFromContext(ctx); ids.IsValid() {
		r.AddAttrs(slog.String("trace_id", ids.TraceID().String()))
	}
	return h.Handler.Handle(ctx, r)
}

func (h traced) WithAttrs(attrs []slog.Attr) slog.Handler { return traced{h.Handler.WithAttrs(attrs)} }
func (h traced) WithGroup(name string) slog.Handler       { return traced{h.Handler.WithGroup(name)} }
