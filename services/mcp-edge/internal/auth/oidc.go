package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
)

const (
	// subjectPrefix keeps a provider's subjects apart from tokens' names, which have no colon.
	subjectPrefix = "oidc:"
	maxSubject    = 255
)

var errScope = errors.New("the token lacks the scope that this server asks for")

type providerError struct{ error }

// subject checks an access token, which must be a JWT of the provider's for this server, and names its caller.
func (a *Authenticator) subject(ctx context.Context, raw string) (string, error) {
	provider, err := a.discovery.Provider(ctx, a.cfg.OIDCIssuer)
	if err != nil {
		return "", providerError{fmt.Errorf("the identity provider cannot be reached; try again: %w", err)}
	}
	token, err := provider.Verifier(&oidc.Config{ClientID: a.cfg.OIDCAudience}).Verify(ctx, raw)
	var claims struct{ Scope, Scp any }
	if err == nil {
		err = token.Claims(&claims)
	}
	if err == nil && (token.Subject == "" || len(token.Subject) > maxSubject) {
		err = fmt.Errorf("its subject is not 1 to %d bytes", maxSubject)
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", errBadToken, err)
	}
	granted := slices.Concat(scopes(claims.Scope), scopes(claims.Scp))
	for needed := range strings.FieldsSeq(a.cfg.OIDCScope) {
		if !slices.Contains(granted, needed) {
			return "", fmt.Errorf("%w: it has %q and not %q; if the provider renames a scope or leaves it out, see http.oidc_request_scope", errScope, granted, needed)
		}
	}
	return subjectPrefix + token.Subject, nil
}

// requestScope is what clients should ask the provider for, which is not always what it writes in a token.
// Entra wants a scope's full name and writes the short one, and Dex wants openid and writes none.
func (a *Authenticator) requestScope() string { return cmp.Or(a.cfg.OIDCRequestScope, a.cfg.OIDCScope) }

// scopes reads a claim that providers write as words in a string, or as a list.
func scopes(claim any) []string {
	text, _ := claim.(string)
	names := strings.Fields(text)
	list, _ := claim.([]any)
	for _, item := range list {
		if name, ok := item.(string); ok {
			names = append(names, name)
		}
	}
	return names
}
