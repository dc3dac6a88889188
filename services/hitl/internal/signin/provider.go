package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/dragonhead/dragon-head/internal/openid"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// OIDC names an OpenID Connect provider, and who among its users may review.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	Reviewers                      []string // emails, *@domain, group:NAME or subject:ID
	GroupsClaim                    string   // "" is groups
}

type provider struct {
	OIDC
	callback  string
	discovery openid.Discovery
}

func newProvider(cfg OIDC, callback string) (*provider, error) {
	if cfg.ClientID == "" || len(cfg.Reviewers) == 0 {
		return nil, errors.New("console.oidc_issuer needs console.oidc_client_id and console.oidc_reviewers")
	}
	var err error
	if cfg.Reviewers, err = parseReviewers(cfg.Reviewers); err != nil {
		return nil, err
	}
	cfg.GroupsClaim = cmp.Or(cfg.GroupsClaim, "groups")
	if !slices.ContainsFunc(cfg.Reviewers, events.IsGroup) {
		cfg.GroupsClaim = "" // neither asked for nor read
	}
	return &provider{OIDC: cfg, callback: callback}, nil
}

func (p *provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	found, err := p.discovery.Provider(ctx, p.Issuer)
	if err != nil {
		return nil, nil, err
	}
	// Okta and Dex give groups only for this scope. Entra and Keycloak refuse a scope that they do not offer.
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	scopes := []string{oidc.ScopeOpenID, "email"}
	if p.GroupsClaim != "" && found.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	return found, &oauth2.Config{ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(), RedirectURL: p.callback, Scopes: scopes}, nil
}

func (p *provider) authURL(ctx context.Context, f flow) (string, error) {
	_, oauth, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	return oauth.AuthCodeURL(f.State, oidc.Nonce(f.Nonce), oauth2.S256ChallengeOption(f.Verifier)), nil
}

// identify turns the provider's answer into what it vouches for.
func (p *provider) identify(ctx context.Context, f flow, answer url.Values) (identity, error) {
	if answer.Has("error") {
		return identity{}, fmt.Errorf("the provider said %s: %s", answer.Get("error"), answer.Get("error_description"))
	}
	found, oauth, err := p.discover(ctx)
	if err != nil {
		return identity{}, err
	}
	ctx = openid.Bounded(ctx)
	token, err := oauth.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(f.Verifier))
	if err != nil {
		return identity{}, err
	}
	raw, _ := token.Extra("id_token").(string)
	id, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return identity{}, err
	}
	if id.Nonce != f.Nonce {
		return identity{}, errors.New("the ID token is from another sign-in")
	}
	return readIdentity(ctx, found, id, token, p.GroupsClaim)
}
