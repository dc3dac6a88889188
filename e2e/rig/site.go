package rig

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
)

// Routes maps paths to handlers; "/folder/" stands for all that is in it. Any other path gets a page that says "Received".
type Routes map[string]http.HandlerFunc

// HTML serves a page.
func HTML(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, "<!doctype html>"+body)
	}
}

// Gated runs a handler once release is closed, unless the browser gives up first.
func Gated(release <-chan struct{}, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			then(w, r)
		case <-r.Context().Done():
		}
	}
}

// Site is a server on loopback that keeps what arrives.
type Site struct {
	*httptest.Server

	mu     sync.Mutex
	bodies map[string][]string // by "METHOD /path"
	total  int
}

// NewSite starts a site.
func NewSite(t testing.TB, routes Routes) *Site {
	s := UnstartedSite(t, routes)
	s.Start()
	return s
}

// UnstartedSite is NewSite for a caller that starts it.
func UnstartedSite(t testing.TB, routes Routes) *Site {
	s := &Site{bodies: map[string][]string{}}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // what did arrive counts
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		key := r.Method + " " + r.URL.Path
		s.bodies[key] = append(s.bodies[key], string(body))
		s.total++
		s.mu.Unlock()
		handler := routes[r.URL.Path]
		if folder, _ := path.Split(r.URL.Path); handler == nil && folder != "/" {
			handler = routes[folder]
		}
		if handler == nil {
			handler = HTML("<h1>Received</h1>")
		}
		handler(w, r)
	}))
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

// CrossSiteURL is the site's URL under a name that Chromium takes for another site.
func (s *Site) CrossSiteURL() string { return strings.Replace(s.URL, "127.0.0.1", "localhost", 1) }

// Bodies returns the bodies of the requests of a kind, such as "POST /pay".
func (s *Site) Bodies(request string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string(nil), s.bodies[request]...)
}

// Hits counts the requests of a kind.
func (s *Site) Hits(request string) int { return len(s.Bodies(request)) }

// Total counts all requests.
func (s *Site) Total() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.total
}
