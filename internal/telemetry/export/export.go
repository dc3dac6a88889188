// Package export sends telemetry where the standard OTEL_* variables say, and nowhere if they say nothing.
package export

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

const flushLimit = 3 * time.Second

// Plan is what the environment asks for.
type Plan struct {
	traces, metrics bool   // by OTLP
	Prometheus      string // the address to serve /metrics on, or ""
}

// Read returns what the environment asks for, and has no effect. As the specification says, a value that is
// not offered gets a warning and stops nothing: it is often meant for another program in the same shell.
func Read() (p Plan, warnings []string) {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return p, nil
	}
	traces, traceWarnings := exporters("TRACES", "otlp", "none")
	metrics, metricWarnings := exporters("METRICS", "otlp", "prometheus", "none")
	p.traces, p.metrics = slices.Contains(traces, "otlp"), slices.Contains(metrics, "otlp")
	if slices.Contains(metrics, "prometheus") {
		p.Prometheus = net.JoinHostPort(cmp.Or(os.Getenv("OTEL_EXPORTER_PROMETHEUS_HOST"), "localhost"), cmp.Or(os.Getenv("OTEL_EXPORTER_PROMETHEUS_PORT"), "9464"))
	}
	return p, append(traceWarnings, metricWarnings...)
}

// exporters lists a signal's exporters that can be used. An endpoint alone means OTLP.
func exporters(signal string, offered ...string) (usable, warnings []string) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	names := strings.FieldsFunc(strings.ToLower(os.Getenv("OTEL_"+signal+"_EXPORTER")), func(r rune) bool { return r == ',' || r == ' ' })
	if len(names) == 0 && setting("ENDPOINT") != "" {
		names = []string{"otlp"}
	}
	for _, name := range names {
		switch protocol := setting("PROTOCOL"); {
		case !slices.Contains(offered, name):
			warnings = append(warnings, fmt.Sprintf("OTEL_%s_EXPORTER: %.40q is ignored; expected %s", signal, name, strings.Join(offered, " or ")))
		case name == "otlp" && protocol != "" && !strings.EqualFold(protocol, "http/protobuf"):
			warnings = append(warnings, fmt.Sprintf("OTEL_EXPORTER_OTLP_PROTOCOL: %s are not sent; expected http/protobuf, which collectors serve on port 4318", strings.ToLower(signal)))
		default:
			usable = append(usable, name)
		}
	}
	return usable, warnings
}

// Start begins exporting. stop sends what is left.
func (p Plan) Start(ctx context.Context, version string, log *slog.Logger) (stop func(), err error) {
	var stops []func(context.Context) error
	stop = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushLimit)
		defer cancel()
		for _, stop := range stops {
			if err := stop(ctx); err != nil {
				log.Warn("telemetry was lost", "error", err)
			}
		}
	}
	if p == (Plan{}) {
		return stop, nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("telemetry", "error", err) }))
	self, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "dragon-head"), attribute.String("service.version", version)), resource.WithFromEnv())
	if err != nil {
		log.Warn("OTEL_RESOURCE_ATTRIBUTES is partly ignored", "error", err)
	}
	if p.traces {
		exporter, err := otlptracehttp.New(ctx)
		if err != nil {
			return stop, err
		}
		provider := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(self))
		otel.SetTracerProvider(provider)
		stops = append(stops, provider.Shutdown)
	}
	options := []metric.Option{metric.WithResource(self)}
	if p.metrics {
		exporter, err := otlpmetrichttp.New(ctx)
		if err != nil {
			return stop, err
		}
		options = append(options, metric.WithReader(metric.NewPeriodicReader(exporter)))
	}
	if p.Prometheus != "" {
		reader, server, err := servePrometheus(ctx, p.Prometheus, log)
		if err != nil {
			return stop, err
		}
		options, stops = append(options, metric.WithReader(reader)), append(stops, server.Shutdown)
	}
	if len(options) > 1 {
		provider := metric.NewMeterProvider(options...)
		otel.SetMeterProvider(provider)
		stops = append(stops, provider.Shutdown)
	}
	return stop, nil
}

func servePrometheus(ctx context.Context, address string, log *slog.Logger) (metric.Reader, *http.Server, error) {
	registry := prometheus.NewRegistry()
	reader, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("serve metrics: %w; OTEL_EXPORTER_PROMETHEUS_PORT names another port", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return reader, server, nil
}
