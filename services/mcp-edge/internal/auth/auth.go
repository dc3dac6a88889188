// Package auth decides which HTTP requests reach the edge, and in whose name.
package auth

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	mcpauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/openid"
)

// MetadataPath is where a client learns which provider gives tokens (RFC 9728).
const MetadataPath = "/.well-known/oauth-protected-resource"

var (
	errNoToken  = errors.New("send a bearer token in the Authorization header; the user that runs the server gets theirs from `dragon-head init http`")
	errBadToken = errors.New("the bearer token is not one that this server accepts")
)

// Authenticator is safe for concurrent use.
type Authenticator struct {
	cfg       config.HTTP
	log       *slog.Logger
	names     []string
	holders   map[[sha256.Size]byte]string // by digest, so that a lookup's time says nothing about a token
	discovery openid.Discovery
	warnings  rate.Sometimes
}

// New returns an Authenticator. Owner is the caller of the single token.
func New(cfg config.HTTP, owner string, log *slog.Logger) *Authenticator {
	a := &Authenticator{
		cfg: cfg, log: log, names: append([]string{"localhost"}, cfg.AllowedHosts...),
		holders: map[[sha256.Size]byte]string{}, warnings: rate.Sometimes{Interval: 10 * time.Second},
	}
	if u, err := url.Parse(cfg.URL); err == nil && u.Host != "" {
		a.names = append(a.names, u.Hostname())
	}
	for name, token := range cfg.Tokens {
		a.holders[sha256.Sum256([]byte(token))] = name
	}
	if cfg.Token != "" {
		a.holders[sha256.Sum256([]byte(cfg.Token))] = owner
	}
	return a
}

// Guard passes on the requests of known callers that no web page has caused, each with its caller's name.
func (a *Authenticator) Guard(serve func(w http.ResponseWriter, r *http.Request, caller string)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !a.answersTo(r.Host) {
			a.refuse(w, r, http.StatusForbidden, errors.New("this server does not answer to that host name; the operator can add it to http.allowed_hosts"))
			return
		}
		if !a.sameOrigin(r) {
			a.refuse(w, r, http.StatusForbidden, errors.New("a web page of another origin may not call this server"))
			return
		}
		caller, err := a.identify(r)
		if _, down := errors.AsType[providerError](err); down {
			a.refuse(w, r, http.StatusServiceUnavailable, err)
		} else if err != nil {
			a.challenge(w, r, err)
		} else {
			w.Header().Del("Connection")
			serve(w, r, caller)
		}
	})
}

// CloseUnlessAuthenticated ends a connection after each answer, unless a Guard has let its request in.
// Connections are limited, and kept open for minutes, so only callers may keep one.
func CloseUnlessAuthenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 1 { // a proxy's HTTP/2 connection carries callers' requests too
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

// answersTo stops DNS rebinding, which needs a name: an address is always what it says.
func (a *Authenticator) answersTo(host string) bool {
	name := strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
	_, err := netip.ParseAddr(name)
	return err == nil || slices.Contains(a.names, name)
}

func (a *Authenticator) sameOrigin(r *http.Request) bool {
	return !slices.ContainsFunc(r.Header.Values("Origin"), func(origin string) bool {
		return !slices.Contains([]string{"http://" + r.Host, "https://" + r.Host, cmp.Or(a.cfg.URL, "http://"+r.Host)}, origin)
	})
}

func (a *Authenticator) identify(r *http.Request) (string, error) {
	fields := strings.Fields(r.Header.Get("Authorization"))
	if len(fields) != 2 || !strings.EqualFold(fields[0], "Bearer") {
		return "", errNoToken
	}
	if name, known := a.holders[sha256.Sum256([]byte(fields[1]))]; known {
		return name, nil
	}
	if a.cfg.OIDCIssuer == "" {
		return "", errBadToken
	}
	return a.subject(r.Context(), fields[1])
}

// challenge tells a client how to get in, as RFC 6750 has it.
func (a *Authenticator) challenge(w http.ResponseWriter, r *http.Request, err error) {
	status, params := http.StatusUnauthorized, []string{`realm="dragon-head"`}
	if errors.Is(err, errScope) {
		status, params = http.StatusForbidden, append(params, `error="insufficient_scope"`)
	} else if !errors.Is(err, errNoToken) {
		params = append(params, `error="invalid_token"`)
	}
	if a.cfg.OIDCIssuer != "" {
		params = append(params, fmt.Sprintf("resource_metadata=%q", a.cfg.URL+MetadataPath+config.MCPPath))
		if a.requestScope() != "" {
			params = append(params, fmt.Sprintf("scope=%q", a.requestScope()))
		}
	}
	w.Header().Set("WWW-Authenticate", "Bearer "+strings.Join(params, ", "))
	a.refuse(w, r, status, err)
}

// refuse tells the client the error's first part. What it wraps is for the operator.
func (a *Authenticator) refuse(w http.ResponseWriter, r *http.Request, status int, err error) {
	a.warnings.Do(func() {
		a.log.Warn("refusing requests; this is the latest", "from", r.RemoteAddr, "reason", fmt.Sprintf("%.300v", err))
	})
	public, _, _ := strings.Cut(err.Error(), ": ")
	http.Error(w, public, status)
}

// Metadata describes the server as a protected resource, if tokens come from a provider.
func (a *Authenticator) Metadata() http.Handler {
	if a.cfg.OIDCIssuer == "" {
		return http.NotFoundHandler()
	}
	return mcpauth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: a.cfg.URL + config.MCPPath, ResourceName: "Dragon Head", AuthorizationServers: []string{a.cfg.OIDCIssuer},
		ScopesSupported: strings.Fields(a.requestScope()), BearerMethodsSupported: []string{"header"},
	})
}
