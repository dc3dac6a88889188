package edge

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/httpserve"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/auth"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/directory"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/relay"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/stdio"
)

const (
	maxConnections = 10_000
	maxHeaderBytes = 32 << 10
	headerLimit    = 10 * time.Second
	bodyLimit      = 30 * time.Second
	// keepAlive outlasts that of common load balancers, so that they close first and lose no request.
	keepAlive = 11 * time.Minute
	// cancelGrace is how long the calls that a shutdown has cancelled get to answer.
	cancelGrace = 3 * time.Second
)

// HTTP is the edge over Streamable HTTP. It keeps no transport sessions in
// either generation of the protocol, so any replica can answer any request.
type HTTP struct {
	// Connected, if set, is told of a caller's first request on each connection, before that is served.
	Connected func(*http.Request)

	settings config.HTTP
	tls      *tls.Config
}

// NewHTTP checks the settings, and listens to nothing yet.
func NewHTTP(settings config.HTTP) (*HTTP, error) {
	h := &HTTP{settings: settings}
	if settings.CertFile != "" {
		cert, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("http.tls_cert and http.tls_key: %w", err)
		}
		h.tls = &tls.Config{Certificates: []tls.Certificate{cert}}
	}
	return h, nil
}

// Serve adds MCP to mux and serves that until ctx ends. It then gives the calls in flight the time to drain, and
// leaves the sessions to the other replicas. Ready is told the endpoint's URL.
func (h *HTTP) Serve(ctx context.Context, cfg Config, mux *http.ServeMux, drain time.Duration, ready func(url string)) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.settings.Addr)
	if err != nil {
		return fmt.Errorf("http.addr: %w", err)
	}
	defer func() { _ = listener.Close() }()
	serving, cancelCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelCalls()
	starting := context.AfterFunc(ctx, cancelCalls)
	if err := h.route(serving, cfg, mux); err != nil {
		return err
	}
	starting()
	server := &http.Server{
		Handler: auth.CloseUnlessAuthenticated(mux), TLSConfig: h.tls, MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(cfg.Log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: headerLimit, ReadTimeout: bodyLimit, WriteTimeout: 2*bodyLimit + toolspec.CallLimit, IdleTimeout: keepAlive,
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(httpserve.ConnContext(ctx, c), firstKey{}, new(sync.Once))
		},
	}
	scheme := "http"
	if h.tls != nil {
		scheme = "https"
	}
	ready(scheme + "://" + listener.Addr().String() + config.MCPPath)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drain, cancelCalls) })()
	return httpserve.Until(ctx, server, httpserve.Limit(listener, maxConnections), drain+cancelGrace)
}

type (
	serverKey struct{}
	firstKey  struct{} // of a connection's sync.Once
)

func (h *HTTP) route(life context.Context, cfg Config, mux *http.ServeMux) error {
	head, err := cfg.Bus.Head(life)
	if err != nil {
		return err
	}
	sessions, err := directory.Open(life, cfg.Bus)
	if err != nil {
		return err
	}
	all := &callers{
		cfg: cfg, life: life, head: head, perMinute: h.settings.CallsPerMinute, byName: map[string]*caller{},
		shared: &relay.Shared{Directory: sessions, MaxSessions: h.settings.MaxSessions, Idle: h.settings.Idle},
	}
	streamable := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		server, _ := r.Context().Value(serverKey{}).(*mcp.Server)
		return server
	}, &mcp.StreamableHTTPOptions{
		Stateless: true, MaxRequestBodyBytes: stdio.MaxLine, PropagateRequestCancellation: true,
		DisableLocalhostProtection: true, // package auth checks every Host, and knows the names that a proxy on loopback passes on
	})
	authenticator := auth.New(h.settings, cfg.Caller, cfg.Log)
	mux.Handle(auth.MetadataPath, authenticator.Metadata())
	mux.Handle(auth.MetadataPath+config.MCPPath, authenticator.Metadata())
	mux.Handle(config.MCPPath, authenticator.Guard(func(w http.ResponseWriter, r *http.Request, name string) {
		defer httpserve.Busy(r)()
		if first, ok := r.Context().Value(firstKey{}).(*sync.Once); ok && h.Connected != nil {
			first.Do(func() { h.Connected(r) })
		}
		server, err := all.server(name)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		streamable.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), serverKey{}, server)))
	}))
	return nil
}
