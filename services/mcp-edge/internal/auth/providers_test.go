package auth_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/auth"
)

func TestClientsAskForOneScopeAndTokensMayHaveAnother(t *testing.T) {
	type claims = map[string]any
	const (
		base     = "https://agents.example.test"
		entraApp = "5d1c0a77-41be-4c0e-9a52-000000000001"
		fullName = base + "/mcp/browse"
		dexScope = "openid audience:server:client_id:agents"
	)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.Must(t, err)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "1", Algorithm: oidc.RS256}}}
	server := httptest.NewServer(provider)
	defer server.Close()
	provider.SetIssuer(server.URL)
	entra := config.HTTP{OIDCAudience: entraApp, OIDCScope: "browse", OIDCRequestScope: fullName}
	okta := config.HTTP{OIDCAudience: base + "/mcp", OIDCScope: "browse"}
	for name, tc := range map[string]struct {
		cfg        config.HTTP
		token      claims
		advertised string
		status     int
		logged     string
	}{
		"Entra":                       {entra, claims{"ver": "2.0", "aud": entraApp, "scp": "read browse"}, fullName, 200, ""},
		"Entra with another scope":    {entra, claims{"ver": "2.0", "aud": entraApp, "scp": "read"}, fullName, 403, "browse"},
		"Entra with only a role":      {entra, claims{"ver": "2.0", "aud": entraApp, "roles": []string{"browse"}}, fullName, 403, "browse"},
		"Entra for another API":       {entra, claims{"ver": "2.0", "aud": "other", "scp": "browse"}, fullName, 401, "audience"},
		"Entra with only a full name": {config.HTTP{OIDCAudience: entraApp, OIDCScope: fullName}, claims{"aud": entraApp, "scp": "browse"}, fullName, 403, "http.oidc_request_scope"},
		"Okta":                        {okta, claims{"ver": 1, "aud": base + "/mcp", "cid": "0oa1", "scp": []string{"openid", "browse"}}, "browse", 200, ""},
		"Okta with another scope":     {okta, claims{"ver": 1, "aud": base + "/mcp", "scp": []string{"openid"}}, "browse", 403, "openid"},
		"Keycloak with no mapper":     {okta, claims{"aud": "account", "azp": "agent", "scope": "profile browse"}, "browse", 401, "account"},
		"Keycloak":                    {okta, claims{"aud": []string{base + "/mcp", "account"}, "azp": "agent", "scope": "profile browse"}, "browse", 200, ""},
		"Dex":                         {config.HTTP{OIDCAudience: "agents", OIDCRequestScope: dexScope}, claims{"aud": []string{"agents", "cli"}, "azp": "cli"}, dexScope, 200, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var log testkit.Buffer
			tc.cfg.URL, tc.cfg.OIDCIssuer = base, server.URL
			d := auth.New(tc.cfg, "owner", slog.New(slog.NewTextHandler(&log, nil)))
			tc.token["iss"], tc.token["sub"], tc.token["exp"] = server.URL, "7", time.Now().Add(time.Hour).Unix()
			text, _ := json.Marshal(tc.token)
			w := knock(d, headers{"Authorization": "Bearer " + oidctest.SignIDToken(key, "1", oidc.RS256, string(text))})
			if w.Code != tc.status || (w.Body.String() == "oidc:7") != (tc.status == http.StatusOK) || !strings.Contains(log.String(), tc.logged) {
				t.Errorf("got %d %s, and the log has %s", w.Code, w.Body, log.String())
			}

			challenge, metadata := knock(d, nil).Header().Get("WWW-Authenticate"), httptest.NewRecorder()
			d.Metadata().ServeHTTP(metadata, httptest.NewRequest(http.MethodGet, auth.MetadataPath, nil))
			list, _ := json.Marshal(strings.Fields(tc.advertised))
			if !strings.HasSuffix(challenge, `scope="`+tc.advertised+`"`) || !strings.Contains(metadata.Body.String(), `"scopes_supported":`+string(list)) {
				t.Errorf("the challenge is %s, and the metadata %s", challenge, metadata.Body)
			}
		})
	}
}
