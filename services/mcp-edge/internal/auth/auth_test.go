package auth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/auth"
)

type headers = map[string]string

// knock returns the answer to a request. If it got in, the body is its caller.
func knock(d *auth.Authenticator, h headers) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:8931/mcp", nil), httptest.NewRecorder()
	for name, value := range h {
		if r.Header.Set(name, value); name == "Host" {
			r.Host = value
		}
	}
	d.Guard(func(w http.ResponseWriter, _ *http.Request, caller string) { _, _ = io.WriteString(w, caller) }).ServeHTTP(w, r)
	return w
}

func TestOnlyKnownHostsAndTheirOwnPagesGetIn(t *testing.T) {
	d := auth.New(config.HTTP{URL: "https://agents.example.test", AllowedHosts: []string{"edge"}, Token: "single"}, "owner", testkit.Logger(t))
	for _, tc := range []struct {
		host, origin string
		status       int
	}{
		{"127.0.0.1:8931", "", 200},
		{"[::1]:8931", "http://[::1]:8931", 200},
		{"LocalHost.:8931", "", 200},
		{"edge:8931", "https://agents.example.test", 200},
		{"agents.example.test", "", 200},
		{"rebound.example.test:8931", "http://rebound.example.test:8931", 403},
		{"localhost.example.test", "", 403},
		{"", "", 403},
		{"localhost:8931", "http://localhost:3000", 403},
		{"localhost:8931", "null", 403},
	} {
		h := headers{"Host": tc.host, "Authorization": "Bearer single"}
		if tc.origin != "" {
			h["Origin"] = tc.origin
		}
		if w := knock(d, h); w.Code != tc.status {
			t.Errorf("Host %q and Origin %q gave %d %s", tc.host, tc.origin, w.Code, w.Body)
		}
	}
}

func TestATokenNamesItsCaller(t *testing.T) {
	d := auth.New(config.HTTP{Token: "single", Tokens: map[string]string{"billing": "named"}}, "owner", testkit.Logger(t))
	for header, caller := range map[string]string{"Bearer single": "owner", "bearer  named": "billing"} {
		if w := knock(d, headers{"Authorization": header}); w.Body.String() != caller {
			t.Errorf("%q gave %d %s", header, w.Code, w.Body)
		}
	}
	for _, header := range []string{"", "Bearer", "Bearer ", "Bearer Named", "Basic named", "named", "Bearer billing:named"} {
		if w := knock(d, headers{"Authorization": header}); w.Code != http.StatusUnauthorized || !strings.HasPrefix(w.Header().Get("WWW-Authenticate"), "Bearer ") {
			t.Errorf("%q gave %d %v", header, w.Code, w.Header())
		}
	}
}

func TestOnlyACallerKeepsItsConnection(t *testing.T) {
	d := auth.New(config.HTTP{Token: "single"}, "owner", testkit.Logger(t))
	mux := http.NewServeMux()
	mux.Handle("/mcp", d.Guard(func(http.ResponseWriter, *http.Request, string) {}))
	server := httptest.NewServer(auth.CloseUnlessAuthenticated(mux))
	defer server.Close()
	for _, tc := range []struct {
		path, token string
		closed      bool
	}{{"/mcp", "single", false}, {"/mcp", "wrong", true}, {"/elsewhere", "single", true}} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+tc.path, nil)
		testkit.Must(t, err)
		request.Header.Set("Authorization", "Bearer "+tc.token)
		response, err := server.Client().Do(request)
		testkit.Must(t, err)
		if testkit.Must(t, response.Body.Close()); response.Close != tc.closed {
			t.Errorf("%s with the token %q: closed is %v", tc.path, tc.token, response.Close)
		}
	}
}

func TestAProvidersTokenMustBeForThisServer(t *testing.T) {
	type claims = map[string]any
	newKey := func() *ecdsa.PrivateKey {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		testkit.Must(t, err)
		return key
	}
	key := newKey()
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "1", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256}}
	var up atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			http.Error(w, "an inside detail", http.StatusBadGateway)
			return
		}
		provider.ServeHTTP(w, r)
	}))
	defer server.Close()
	provider.SetIssuer(server.URL)
	const base = "https://agents.example.test"
	d := auth.New(config.HTTP{URL: base, OIDCIssuer: server.URL, OIDCAudience: base + "/mcp", OIDCScope: "browse"}, "owner", testkit.Logger(t))
	show := func(signer *ecdsa.PrivateKey, changes claims) *httptest.ResponseRecorder {
		all := claims{"iss": server.URL, "aud": base + "/mcp", "sub": "7", "exp": time.Now().Add(time.Hour).Unix(), "scope": "read browse"}
		maps.Copy(all, changes)
		text, _ := json.Marshal(all)
		return knock(d, headers{"Authorization": "Bearer " + oidctest.SignIDToken(signer, "1", oidc.ES256, string(text))})
	}

	if w := show(key, nil); w.Code != http.StatusServiceUnavailable || strings.Contains(w.Body.String(), "inside") {
		t.Errorf("with the provider down: %d %s", w.Code, w.Body)
	}
	up.Store(true)
	for _, good := range []claims{nil, {"scope": nil, "scp": []string{"browse"}}, {"aud": []string{"other", base + "/mcp"}}} {
		if w := show(key, good); w.Body.String() != "oidc:7" {
			t.Errorf("%v gave %d %s", good, w.Code, w.Body)
		}
	}
	for _, bad := range []claims{{"aud": "console"}, {"aud": nil}, {"iss": base}, {"exp": 1}, {"exp": nil}, {"sub": ""}, {"sub": strings.Repeat("x", 256)}} {
		if w := show(key, bad); w.Code != http.StatusUnauthorized {
			t.Errorf("%v gave %d %s", bad, w.Code, w.Body)
		}
	}
	if w := show(key, claims{"scope": "browser"}); w.Code != http.StatusForbidden || !strings.Contains(w.Header().Get("WWW-Authenticate"), "insufficient_scope") {
		t.Errorf("without the scope: %d %v", w.Code, w.Header())
	}
	want := `Bearer realm="dragon-head", error="invalid_token", resource_metadata="` + base + `/.well-known/oauth-protected-resource/mcp", scope="browse"`
	if got := show(newKey(), nil).Header().Get("WWW-Authenticate"); got != want {
		t.Errorf("a forged token's challenge is %s", got)
	}

	w := httptest.NewRecorder()
	d.Metadata().ServeHTTP(w, httptest.NewRequest(http.MethodGet, auth.MetadataPath, nil))
	if body := w.Body.String(); !strings.Contains(body, `"resource":"`+base+`/mcp"`) || !strings.Contains(body, `"authorization_servers":["`+server.URL+`"]`) {
		t.Errorf("the metadata is %s", body)
	}
}
