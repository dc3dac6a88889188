package signin

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/dragonhead/dragon-head/internal/items"
)

const minKey = 32 // bytes

// Config says where the console is and who may sign in.
type Config struct {
	URL    string            // where people open it, with no final slash
	Key    []byte            // signs cookies; at least 32 bytes, equal across replicas
	Owner  string            // if set, one-time links sign in under this name
	Tokens map[string]string // by reviewer
	OIDC   OIDC
	Admit  func(*http.Request) error // optional: says why the sender of a request may not sign in
	// SignOuts is shared by the replicas. It may be nil if Key lasts no longer than this process.
	SignOuts items.Store
	Log      *slog.Logger
}

// Auth signs reviewers in, and checks each request to the console.
type Auth struct {
	origin string // as a browser writes it
	host   string
	secure bool
	key    []byte
	owner  string
	tokens map[string]string
	log    *slog.Logger

	checkSender func(*http.Request) error // may be nil

	provider *provider // nil without OIDC
	links    links
	attempts attempts
	ended    ended
}

// New checks cfg. It contacts nobody.
func New(cfg Config) (*Auth, error) {
	u, err := url.Parse(strings.ToLower(cfg.URL))
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || !strings.EqualFold(cfg.URL, u.Scheme+"://"+u.Host):
		return nil, errors.New("console.url: expected a URL with no path, such as https://review.example.com")
	case len(cfg.Key) < minKey:
		return nil, fmt.Errorf("the key for the console's cookies needs at least %d bytes", minKey)
	case cfg.Owner == "" && len(cfg.Tokens) == 0 && cfg.OIDC.Issuer == "":
		return nil, errors.New("nobody could sign in to the console; set CONSOLE_TOKENS or console.oidc_issuer")
	}
	for name, token := range cfg.Tokens {
		if name == "" || token == "" {
			return nil, errors.New("CONSOLE_TOKENS: expected name:token for each reviewer")
		}
	}
	a := &Auth{secure: u.Scheme == "https", key: cfg.Key, owner: cfg.Owner, tokens: maps.Clone(cfg.Tokens), log: cmp.Or(cfg.Log, slog.Default())}
	a.ended.store, a.ended.own = cfg.SignOuts, map[string][]byte{}
	a.checkSender = cfg.Admit
	a.host = a.canonical(u.Host)
	a.origin = u.Scheme + "://" + a.host
	if cfg.OIDC.Issuer != "" {
		if a.provider, err = newProvider(cfg.OIDC, a.origin+callbackPath); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// canonical writes a host as browsers do: in lower case, without the scheme's own port.
func (a *Auth) canonical(host string) string {
	if a.secure {
		return strings.TrimSuffix(strings.ToLower(host), ":443")
	}
	return strings.TrimSuffix(strings.ToLower(host), ":80")
}
