package rig

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"sync"
	"sync/atomic"

	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// Team is a deployment for several reviewers: an external NATS server, each service in its own process,
// and two hitl replicas behind an HTTPS proxy that gives them the requests in turn.
type Team struct {
	URL      string // of the console, for SignIn and Person
	Bus      *testkit.Bus
	Browser  Service
	Replicas [2]Service
	// Down makes the proxy answer every new request with 502.
	Down atomic.Bool

	home *Home
}

// UseTeam starts a Team. Call Reviewers and Policy first. The home's later agents and commands use its bus.
func (h *Home) UseTeam() *Team {
	h.T.Helper()
	team := &Team{home: h, Bus: h.UseBus()}
	var (
		addrs [2]string
		turn  atomic.Uint32
	)
	quiet := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetXForwarded()
		r.Out.URL.Scheme, r.Out.URL.Host = "http", addrs[turn.Add(1)%2]
	}}
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if team.Down.Load() {
			http.Error(w, "Bad Gateway", http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	proxy.EnableHTTP2, proxy.Config.ErrorLog = true, quiet
	team.URL = "https://" + proxy.Listener.Addr().String()
	h.T.Cleanup(proxy.Close) // after the replicas have stopped, which ends their event streams

	h.Env("CONSOLE_URL=" + team.URL)
	team.Browser = h.Serve("browser")
	h.Serve("policy")
	h.Serve("audit")
	for i := range addrs {
		reserved, err := new(net.ListenConfig).Listen(h.T.Context(), "tcp", "127.0.0.1:0")
		testkit.Must(h.T, err)
		addrs[i] = reserved.Addr().String()
		testkit.Must(h.T, reserved.Close())
		team.Replicas[i] = h.Env("CONSOLE_ADDR=" + addrs[i]).Serve("hitl")
	}
	proxy.StartTLS()
	return team
}

// Person is Browser, signed in to the team's console with a name's token.
func (t *Team) Person(name string) *Person {
	t.home.T.Helper()
	p := t.home.Browser()
	p.Do(chromedp.Navigate(t.URL))
	p.Click("input[name=token]")
	p.Type(Token(name) + "\r")
	p.Sees("h1", "Inbox")
	return p
}

// proxyCertificate is the one that httptest gives every server.
var proxyCertificate = sync.OnceValue(func() *x509.Certificate {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return server.Certificate()
})

// proxyKey is how Chromium is told to trust proxyCertificate.
func proxyKey() string {
	sum := sha256.Sum256(proxyCertificate().RawSubjectPublicKeyInfo)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// reviewerTransport trusts proxyCertificate.
var reviewerTransport = sync.OnceValue(func() http.RoundTripper {
	roots := x509.NewCertPool()
	roots.AddCert(proxyCertificate())
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
})
