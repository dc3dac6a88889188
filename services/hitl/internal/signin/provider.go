package signin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/dragonhead/dragon-head/internal/openid"
)

var (
	errUnverified  = errors.New("the provider gave no email with email_verified")
	errNotReviewer = errors.New("not in console.oidc_reviewers")

	// ASCII only: other letters can fold into a reviewer's address.
	emailShape = regexp.MustCompile(`^[!-?A-~]{1,64}@[A-Za-z0-9.-]{1,253}$`)
)

// OIDC names an OpenID Connect provider, and who among its users may review.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	Reviewers                      []string // emails, or *@domain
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
	cfg.Reviewers = slices.Clone(cfg.Reviewers)
	for i, entry := range cfg.Reviewers {
		entry = strings.TrimSpace(entry)
		if !emailShape.MatchString(entry) || strings.Contains(strings.TrimPrefix(entry, "*@"), "*") {
			return nil, fmt.Errorf("console.oidc_reviewers: item %d: expected an email address or *@domain", i+1)
		}
		cfg.Reviewers[i] = strings.ToLower(entry)
	}
	return &provider{OIDC: cfg, callback: callback}, nil
}

// admits reports whether a well-formed, lower-case email may review.
func (p *provider) admits(email string) bool {
	_, domain, _ := strings.Cut(email, "@")
	return slices.Contains(p.Reviewers, email) || slices.Contains(p.Reviewers, "*@"+domain)
}

func (p *provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	found, err := p.discovery.Provider(ctx, p.Issuer)
	if err != nil {
		return nil, nil, err
	}
	return found, &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(), RedirectURL: p.callback, Scopes: []string{oidc.ScopeOpenID, "email"},
	}, nil
}

func (p *provider) authURL(ctx context.Context, f flow) (string, error) {
	_, oauth, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	return oauth.AuthCodeURL(f.State, oidc.Nonce(f.Nonce), oauth2.S256ChallengeOption(f.Verifier)), nil
}

// identify turns the provider's answer into a reviewer's email. With errNotReviewer it returns the email too.
func (p *provider) identify(ctx context.Context, f flow, answer url.Values) (string, error) {
	if answer.Has("error") {
		return "", fmt.Errorf("the provider said %s: %s", answer.Get("error"), answer.Get("error_description"))
	}
	found, oauth, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	ctx = openid.Bounded(ctx)
	token, err := oauth.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(f.Verifier))
	if err != nil {
		return "", err
	}
	raw, _ := token.Extra("id_token").(string)
	id, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return "", err
	}
	if id.Nonce != f.Nonce {
		return "", errors.New("the ID token is from another sign-in")
	}
	email, err := verifiedEmail(ctx, found, id, token)
	if err == nil && !p.admits(email) {
		err = errNotReviewer
	}
	return email, err
}

// verifiedEmail reads the claims of the email scope, which a provider may put in the ID token or keep for UserInfo.
func verifiedEmail(ctx context.Context, from *oidc.Provider, id *oidc.IDToken, token *oauth2.Token) (string, error) {
	var claims struct {
		Email    string `json:"email"`
		Verified any    `json:"email_verified"`
	}
	if err := id.Claims(&claims); err != nil {
		return "", err
	}
	if claims.Verified == nil && from.UserInfoEndpoint() != "" {
		info, err := from.UserInfo(ctx, oauth2.StaticTokenSource(token))
		if err != nil {
			return "", err
		}
		if info.Subject != id.Subject {
			return "", errors.New("UserInfo describes someone other than the ID token does")
		}
		claims.Email, claims.Verified = info.Email, info.EmailVerified
	}
	if claims.Verified != true && claims.Verified != "true" || !emailShape.MatchString(claims.Email) {
		return "", errUnverified
	}
	return strings.ToLower(claims.Email), nil
}
