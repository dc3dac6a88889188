// Package health answers an orchestrator's probes.
package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// The probes' paths.
const (
	LivePath  = "/healthz"
	ReadyPath = "/readyz"
)

const (
	probeLimit  = 2 * time.Second
	readTimeout = 5 * time.Second
)

// Probes knows whether a process's services can take work.
type Probes struct {
	stopping <-chan struct{}
	names    []events.Service
	ready    sync.Map // each service's connection, once it is ready
	checks   []func() error
}

// New returns the probes of a process that runs some services until ctx ends.
func New(ctx context.Context, names []events.Service) *Probes {
	return &Probes{stopping: ctx.Done(), names: names}
}

// Ready notes that a service has started.
func (p *Probes) Ready(name events.Service, conn *bus.Conn) { p.ready.Store(name, conn) }

// Require adds a quick check to readiness. Call it before Register.
func (p *Probes) Require(check func() error) { p.checks = append(p.checks, check) }

// Register adds both probes. The process is live if it answers at all, since a restart would cure no outage of NATS and would lose sessions.
func (p *Probes) Register(mux *http.ServeMux) {
	mux.HandleFunc("GET "+LivePath, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET "+ReadyPath, func(w http.ResponseWriter, r *http.Request) {
		if err := p.check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
}

// Listen answers probes on an address of their own, unless that is "", until stop is called.
func (p *Probes) Listen(ctx context.Context, addr string, log *slog.Logger) (stop func(), err error) {
	if addr == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("serve.health_addr: %w", err)
	}
	mux := http.NewServeMux()
	p.Register(mux)
	server := &http.Server{Handler: mux, ReadTimeout: readTimeout}
	go func() { _ = server.Serve(listener) }() // a failure shows as failed probes
	log.Info("answering probes", "addr", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}

func (p *Probes) check(ctx context.Context) error {
	select {
	case <-p.stopping:
		return errors.New("stopping")
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	for _, name := range p.names {
		value, _ := p.ready.Load(name)
		conn, started := value.(*bus.Conn)
		if !started {
			return fmt.Errorf("%s is starting", name)
		}
		if _, err := conn.Head(ctx); err != nil {
			return fmt.Errorf("%s cannot reach the log", name)
		}
	}
	for _, check := range p.checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// Ask probes the readiness of the process that listens at addr.
func Ask(ctx context.Context, addr string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+ReadyPath, nil)
	if err != nil {
		return err
	}
	resp, err := (&http.Client{Timeout: 2 * probeLimit, Transport: &http.Transport{}}).Do(req) // through no proxy
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(io.LimitReader(resp.Body, 200))
		return fmt.Errorf("not ready: %q", strings.TrimSpace(string(why)))
	}
	return nil
}
