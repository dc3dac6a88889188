// Package openid reaches an OpenID Connect provider, within limits of time and size.
package openid

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
)

const (
	timeout = 10 * time.Second
	maxBody = 1 << 20
)

var client = &http.Client{Timeout: timeout, Transport: boundedTransport{}}

// Bounded makes the oidc and oauth2 packages keep to the limits.
func Bounded(ctx context.Context) context.Context { return oidc.ClientContext(ctx, client) }

// Discovery reads a provider's description on first use, so that a service can start while the provider is down.
type Discovery struct {
	found atomic.Pointer[oidc.Provider]
}

// Provider returns the provider of an issuer, and keeps it once that works.
func (d *Discovery) Provider(ctx context.Context, issuer string) (*oidc.Provider, error) {
	if found := d.found.Load(); found != nil {
		return found, nil
	}
	found, err := oidc.NewProvider(Bounded(ctx), issuer)
	if err == nil {
		d.found.Store(found)
	}
	return found, err
}

type boundedTransport struct{}

func (boundedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxBody)
	}
	return resp, err
}
