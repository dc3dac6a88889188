package rig

import (
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Remote says how an agent reaches an HTTP edge. Only URL is needed.
type Remote struct {
	URL, Token, Protocol string
	Transport            http.RoundTripper
	Options              *mcp.ClientOptions
	OAuth                auth.OAuthHandler // gets a token when the edge asks for one
}

// RoundTrip adds the token.
func (r Remote) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if r.Token != "" {
		req.Header.Set("Authorization", "Bearer "+r.Token)
	}
	if r.Transport == nil {
		r.Transport = http.DefaultTransport
	}
	return r.Transport.RoundTrip(req)
}

// Connect returns an agent that only ever posts.
func (h *Home) Connect(r Remote) *Agent {
	h.T.Helper()
	a := &Agent{Home: h}
	transport := &mcp.StreamableClientTransport{Endpoint: r.URL, HTTPClient: &http.Client{Transport: r}, DisableStandaloneSSE: true, OAuthHandler: r.OAuth}
	a.connect(transport, r.Protocol, r.Options)
	return a
}

// In returns the same client, with a session's handle added to every call.
func (a *Agent) In(session string) *Agent {
	return &Agent{Home: a.Home, Session: a.Session, Handle: session}
}

// Begin opens a session by navigating, and returns the client that is in it.
func (a *Agent) Begin(url string) *Agent {
	a.T.Helper()
	return a.In(a.Expect(a.Open(url), "session", ".").Str("session"))
}

// Balancer is a proxy that sends each request to the next edge, and holds an answer back until it is whole.
type Balancer struct {
	URL string

	mu    sync.Mutex
	edges []Service
	turn  int
}

// NewBalancer starts a Balancer.
func NewBalancer(t testing.TB, edges ...Service) *Balancer {
	b := &Balancer{edges: edges}
	proxy := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.turn++
		to, _ := url.Parse(b.edges[b.turn%len(b.edges)].URL) // a service has printed it
		r.Out.URL.Scheme, r.Out.URL.Host = to.Scheme, to.Host
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		proxy.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = whole.Body.WriteTo(w) // the client may have gone
	}))
	t.Cleanup(server.Close)
	b.URL = server.URL + "/mcp"
	return b
}

// Use replaces the edges.
func (b *Balancer) Use(edges ...Service) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.edges = edges
}
