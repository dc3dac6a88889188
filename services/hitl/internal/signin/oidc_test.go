package signin_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

type claims = map[string]any

// standIn is an OpenID Connect provider that insists on the client's secret, PKCE and one use of a code.
type standIn struct {
	*httptest.Server
	signer       *ecdsa.PrivateKey
	id, userInfo claims   // what it says of whoever signs in, over its defaults
	scopes       []string // that it offers
	asked        string   // the scope of the last sign-in
	down         atomic.Bool
	hits         atomic.Int32
	codes        sync.Map // to the query that asked for it
}

func newKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	return key
}

func newStandIn(t *testing.T) *standIn {
	p := &standIn{signer: newKey(t)}
	reply := func(w http.ResponseWriter, body claims) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body)
	}
	mux := http.NewServeMux()
	mux.Handle("/keys", &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: p.signer.Public(), KeyID: "1", Algorithm: oidc.ES256}}})
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, claims{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/auth", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys",
			"userinfo_endpoint": p.URL + "/user", "id_token_signing_alg_values_supported": []string{oidc.ES256}, "scopes_supported": p.scopes,
		})
	})
	mux.HandleFunc("/user", func(w http.ResponseWriter, _ *http.Request) { reply(w, p.userInfo) })
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		stored, _ := p.codes.LoadAndDelete(r.FormValue("code"))
		asked, _ := stored.(url.Values)
		if _, secret, _ := r.BasicAuth(); secret != "client-secret" || asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			http.Error(w, "invalid_grant", http.StatusBadRequest)
			return
		}
		id := claims{
			"iss": p.URL, "aud": "console", "sub": "7", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce"),
			"email": "Finance@example.test", "email_verified": true,
		}
		maps.Copy(id, p.id)
		text, _ := json.Marshal(id)
		reply(w, claims{"access_token": "access", "token_type": "Bearer", "id_token": oidctest.SignIDToken(p.signer, "1", oidc.ES256, string(text))})
	})
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.hits.Add(1); p.down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *standIn) settings() signin.Config {
	cfg := settings()
	cfg.OIDC = signin.OIDC{Issuer: p.URL, ClientID: "console", ClientSecret: "client-secret", Reviewers: []string{"finance@Example.test", "*@desk.test"}}
	return cfg
}

// visit goes from a page of the console to the provider, and returns the address that the provider sends the browser back to.
func (p *standIn) visit(b *browser, page string) string {
	b.t.Helper()
	to := b.get(b.get(page).find(`href="(/signin/oidc.*?)"`)).header.Get("Location")
	query, found := strings.CutPrefix(to, p.URL+"/auth?")
	asked, _ := url.ParseQuery(query)
	if !found || asked.Get("code_challenge_method") != "S256" || asked.Get("nonce") == "" || asked.Get("state") == "" {
		b.t.Fatalf("sent to %q", to)
	}
	code := rand.Text()
	p.asked = asked.Get("scope")
	p.codes.Store(code, asked)
	return asked.Get("redirect_uri") + "?code=" + code + "&state=" + asked.Get("state")
}

func TestOnlyAVerifiedReviewerComesInThroughTheProvider(t *testing.T) {
	bare := claims{"email": nil, "email_verified": nil}
	for name, tc := range map[string]struct {
		id, userInfo claims
		status       int
		text         string
	}{
		"by address":           {nil, nil, 200, "finance@example.test at /approvals/3f1c?a=1&b=2"},
		"by domain":            {claims{"email": "night@desk.test"}, nil, 200, "night@desk.test at"},
		"verified as a string": {claims{"email_verified": "true"}, nil, 200, "finance@example.test at"},
		"from UserInfo":        {bare, claims{"sub": "7", "email": "day@desk.test", "email_verified": true}, 200, "day@desk.test at"},
		"another's UserInfo":   {bare, claims{"sub": "8", "email": "day@desk.test", "email_verified": true}, 401, "did not sign you in"},
		"never verified":       {claims{"email_verified": nil}, claims{"sub": "7"}, 403, "no verified email"},
		"unverified":           {claims{"email_verified": false}, nil, 403, "no verified email"},
		"not listed":           {claims{"email": "sales@example.test"}, nil, 403, "sales@example.test is not a reviewer"},
		"a longer domain":      {claims{"email": "night@helpdesk.test"}, nil, 403, "not a reviewer"},
		"a subdomain":          {claims{"email": "night@a.desk.test"}, nil, 403, "not a reviewer"},
		"two domains":          {claims{"email": "night@other.test@desk.test"}, nil, 403, "no verified email"},
		"a Kelvin sign":        {claims{"email": "night@des\u212a.test"}, nil, 403, "no verified email"},
		"another nonce":        {claims{"nonce": "other"}, nil, 401, "did not sign you in"},
		"another client":       {claims{"aud": "other"}, nil, 401, "did not sign you in"},
		"another issuer":       {claims{"iss": "other"}, nil, 401, "did not sign you in"},
		"expired":              {claims{"exp": 1}, nil, 401, "did not sign you in"},
		"oversized":            {claims{"filler": strings.Repeat("x", 1<<20)}, nil, 401, "did not sign you in"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newStandIn(t)
			p.id, p.userInfo = tc.id, tc.userInfo
			b := newConsole(t, p.settings()).browser(t)
			back := p.visit(b, "/approvals/3f1c?a=1&b=2")
			b.at = newConsole(t, p.settings()) // another replica
			if b.want(b.get(back, "Sec-Fetch-Site", "cross-site"), tc.status, tc.text); tc.status != 200 {
				b.wantOutside()
			}
		})
	}
}

func TestTheProvidersAnswerCountsOnlyInTheBrowserThatAsked(t *testing.T) {
	p := newStandIn(t)
	c := newConsole(t, p.settings())
	b, other := c.browser(t), c.browser(t)
	back := p.visit(b, "/")
	other.want(other.get(back), 401, "Start again")
	othersBack := p.visit(other, "/")
	other.want(other.get(back), 401, "Start again")
	code, _, _ := strings.Cut(p.visit(c.browser(t), "/"), "&")
	_, state, _ := strings.Cut(othersBack, "&")
	other.want(other.get(code+"&"+state), 401, "did not sign you in")
	other.want(other.get(p.visit(other, "/")+"&error=access_denied"), 401, "did not sign you in")
	other.wantOutside()

	b.want(b.get(back), 200, "finance@example.test")
	b.want(b.get(back), 401, "Start again")

	cfg := p.settings()
	cfg.OIDC.Reviewers = []string{"*@desk.test"}
	b.at = newConsole(t, cfg)
	b.wantOutside()
}

func TestAnIDTokenSignedByAnotherKeyIsRefused(t *testing.T) {
	p := newStandIn(t)
	p.signer = newKey(t)
	b := newConsole(t, p.settings()).browser(t)
	b.want(b.get(p.visit(b, "/")), 401, "did not sign you in")
}

func TestAProviderThatIsDownStopsOnlyItsOwnSignIns(t *testing.T) {
	p := newStandIn(t)
	p.down.Store(true)
	c := newConsole(t, p.settings())
	b := c.browser(t)
	if b.want(b.signIn(financeToken), 200, "finance"); p.hits.Load() != 0 {
		t.Error("the provider was contacted before anyone needed it")
	}
	b = c.browser(t)
	b.want(b.get("/signin/oidc"), 502, "did not answer")
	p.down.Store(false)
	b.want(b.get(p.visit(b, "/")), 200, "finance@example.test")
}
