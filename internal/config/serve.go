package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// MCPPath is where `serve` answers MCP.
const MCPPath = "/mcp"

const (
	maxCount   = 1_000_000
	maxSeconds = 30 * 24 * 60 * 60
)

// HTTP describes the MCP edge of `serve`.
type HTTP struct {
	Addr         string
	URL          string   // as clients reach it, with no path
	AllowedHosts []string // further names that clients may use, in lower case

	Token  string            // stands for the user that runs the server
	Tokens map[string]string // by caller

	OIDCIssuer, OIDCAudience, OIDCScope string
	OIDCRequestScope                    string // what clients are told to ask for; "" is OIDCScope
	CertFile, KeyFile                   string

	MaxSessions, CallsPerMinute int // of each caller
	Idle                        time.Duration
}

// Authenticates reports whether the settings give callers a way to show who they are.
func (h HTTP) Authenticates() bool { return h.Token != "" || len(h.Tokens) > 0 || h.OIDCIssuer != "" }

// Local reports whether only this machine can connect.
func (h HTTP) Local() bool {
	host, _, _ := net.SplitHostPort(h.Addr) // checked when it was read
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// CheckExposure refuses to face other machines with the token that `serve` makes for itself. Only a process that listens needs it to pass.
func (h HTTP) CheckExposure() error {
	if h.Authenticates() || h.Local() && h.URL == "" && len(h.AllowedHosts) == 0 {
		return nil
	}
	return errors.New("other machines may reach the MCP edge, going by http.addr, http.url or http.allowed_hosts, so it needs authentication: " +
		"set MCP_HTTP_AUTH_TOKEN, MCP_HTTP_TOKENS or http.oidc_issuer")
}

// Serve is what every process of `serve` has in common.
type Serve struct {
	HealthAddr string        // "" for none
	Drain      time.Duration // how long a stopping edge or worker lets its work finish
}

func (c *Config) serveSettings() []setting {
	return []setting{
		{"http.addr", "MCP_HTTP_ADDR", "where serve answers MCP; 127.0.0.1:8931 by default", into(&c.HTTP.Addr, value.address)},
		{"http.url", "MCP_HTTP_URL", "the URL at which clients reach the server", into(&c.HTTP.URL, value.baseURL)},
		{"http.allowed_hosts", "MCP_HTTP_ALLOWED_HOSTS", "further host names that clients may use", c.setAllowedHosts},
		{"", "MCP_HTTP_AUTH_TOKEN", "the bearer token of a single caller", c.setHTTPToken},
		{"", "MCP_HTTP_TOKENS_FILE", "a file with name:token for each caller, one a line", into(&c.HTTP.Tokens, value.tokensFile)},
		{"", "MCP_HTTP_TOKENS", "name:token for each caller; wins over MCP_HTTP_TOKENS_FILE", into(&c.HTTP.Tokens, value.tokens)},
		{"http.oidc_issuer", "MCP_HTTP_OIDC_ISSUER", "an OpenID Connect provider whose access tokens name callers; needs http.url", into(&c.HTTP.OIDCIssuer, value.webhook)},
		{"http.oidc_audience", "MCP_HTTP_OIDC_AUDIENCE", "the audience that a token must have; the MCP URL by default", into(&c.HTTP.OIDCAudience, value.text)},
		{"http.oidc_scope", "MCP_HTTP_OIDC_SCOPE", "the scopes that a token must have, separated by spaces", into(&c.HTTP.OIDCScope, value.text)},
		{"http.oidc_request_scope", "MCP_HTTP_OIDC_REQUEST_SCOPE", "the scopes that clients ask the provider for; otherwise http.oidc_scope", into(&c.HTTP.OIDCRequestScope, value.text)},
		{"http.tls_cert", "MCP_HTTP_TLS_CERT", "a PEM certificate chain, to serve HTTPS", into(&c.HTTP.CertFile, value.path)},
		{"http.tls_key", "MCP_HTTP_TLS_KEY", "the private key of that certificate", into(&c.HTTP.KeyFile, value.path)},
		{"http.max_sessions", "MCP_HTTP_MAX_SESSIONS", "sessions of one caller; 50 by default", between(&c.HTTP.MaxSessions, 1, maxCount)},
		{"http.calls_per_minute", "MCP_HTTP_CALLS_PER_MINUTE", "calls of one caller at each replica; 3000 by default", between(&c.HTTP.CallsPerMinute, 1, maxCount)},
		{"http.idle_seconds", "MCP_HTTP_IDLE_SECONDS", "how long a session lasts without a call; 1800 by default", seconds(&c.HTTP.Idle, 1)},
		{"browser.max_sessions", "BROWSER_MAX_SESSIONS", "sessions of one worker; 200 by default", between(&c.Browser.MaxSessions, 1, maxCount)},
		{"serve.health_addr", "SERVE_HEALTH_ADDR", "a host:port at which serve answers /healthz and /readyz", into(&c.Serve.HealthAddr, value.address)},
		{"serve.drain_seconds", "SERVE_DRAIN_SECONDS", "how long a stopping server lets its work finish; 45 by default", seconds(&c.Serve.Drain, 0)},
	}
}

func seconds(dst *time.Duration, least int64) func(value) error {
	return func(v value) error {
		var n int64
		err := between(&n, least, maxSeconds)(v)
		*dst = time.Duration(n) * time.Second
		return err
	}
}

func (c *Config) setHTTPToken(v value) error {
	err := v.text(&c.HTTP.Token)
	if err == nil && len(c.HTTP.Token) < minTokenLength {
		return fmt.Errorf("expected at least %d characters, such as `openssl rand -hex 24` prints", minTokenLength)
	}
	return err
}

func (c *Config) setAllowedHosts(v value) error {
	hosts, err := v.list()
	c.HTTP.AllowedHosts = nil
	for i, host := range hosts {
		if u, err := url.Parse("//" + host); err != nil || u.Hostname() != host || strings.Contains(host, "*") {
			return fmt.Errorf("item %d: expected a host name with no scheme, port or wildcard", i+1)
		}
		c.HTTP.AllowedHosts = append(c.HTTP.AllowedHosts, strings.ToLower(host))
	}
	return err
}

func (c *Config) checkHTTP() error {
	h := &c.HTTP
	if h.OIDCAudience == "" {
		h.OIDCAudience = h.URL + MCPPath
	}
	tokens := slices.AppendSeq([]string{h.Token}, maps.Values(h.Tokens))
	switch {
	case (h.CertFile == "") != (h.KeyFile == ""):
		return errors.New("http.tls_cert and http.tls_key need each other")
	case h.OIDCIssuer != "" && h.URL == "":
		return errors.New("http.oidc_issuer needs http.url, which clients ask the provider for a token to")
	case h.OIDCIssuer != "" && h.OIDCAudience == c.Console.OIDCClientID:
		return errors.New("http.oidc_audience is the console's client id: give agents an audience of their own")
	case slices.Contains(tokens[1:], h.Token):
		return errors.New("MCP_HTTP_AUTH_TOKEN is also in MCP_HTTP_TOKENS: a token names one caller")
	case slices.ContainsFunc(tokens, func(t string) bool { return strings.ContainsAny(t, " \t") }):
		return errors.New("MCP_HTTP_AUTH_TOKEN, MCP_HTTP_TOKENS: a bearer token cannot hold a space")
	}
	for _, token := range c.Console.Tokens {
		if slices.Contains(tokens, token) {
			return errors.New("a token in CONSOLE_TOKENS is also an MCP caller's, so an agent could approve its own calls: give each its own")
		}
	}
	return nil
}
