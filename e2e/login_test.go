package e2e

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

const loginPassword = "c0rrect:hörse-41"

// guarded is a site that asks for HTTP authentication, and keeps each login that it is sent.
type guarded struct {
	digest, hangsUp bool

	mu     sync.Mutex
	logins []string
	served []string
}

func (g *guarded) admits(r *http.Request) bool {
	if !g.digest {
		user, password, _ := r.BasicAuth()
		return user == "kim" && password == loginPassword
	}
	p := map[string]string{}
	for _, m := range regexp.MustCompile(`(\w+)="?([^",]*)`).FindAllStringSubmatch(r.Header.Get("Authorization"), -1) {
		p[m[1]] = m[2]
	}
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	return p["response"] == hash(hash("kim", "Staff", loginPassword), "n0nce", p["nc"], p["cnonce"], "auth", hash(r.Method, p["uri"]))
}

func (g *guarded) serve(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if login := r.Header.Get("Authorization"); login != "" {
		g.logins = append(g.logins, login)
	}
	if g.hangsUp {
		w.Header().Set("Connection", "close")
	}
	if !g.admits(r) {
		w.Header().Set("WWW-Authenticate", map[bool]string{false: `Basic realm="Staff"`, true: `Digest realm="Staff", nonce="n0nce", qop="auth"`}[g.digest])
		w.WriteHeader(http.StatusUnauthorized)
		if g.digest {
			_, _ = io.WriteString(w, "Staff only")
		}
		return
	}
	g.served = append(g.served, r.Method+" "+r.URL.Path)
	rig.HTML("<h1>Welcome</h1>"+r.Header.Get("Authorization")+` <form method=post action=/save><button>Save</button></form>`)(w, r)
}

func (g *guarded) saw(t *testing.T, logins int, served string) {
	t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.logins) != logins || strings.Join(g.served, ", ") != served {
		t.Fatalf("the site has had the logins %q and served %q, want %d and %q", g.logins, g.served, logins, served)
	}
}

func (v browsing) signIn(value string) rig.Reply {
	v.T.Helper()
	return v.Act(obj{"action": "accept_dialog", "value": value})
}

func TestHTTPAuthenticationFromTheVault(t *testing.T) {
	for name, digest := range map[string]bool{"basic": false, "digest": true} {
		t.Run(name, func(t *testing.T) {
			g, other := &guarded{digest: digest}, &guarded{}
			v := visit(t, `<a href=/in/>Enter</a>`, rig.Routes{"/in/": g.serve})
			otherSite := rig.NewSite(t, rig.Routes{"/in/": other.serve})
			setSecret(v.Home, "STAFF", loginPassword, "--origin", v.site.URL)

			asked := v.Call("navigate", obj{"url": v.site.URL + "/in/#top"})
			v.Fails(asked, "authentication_required", "401")
			hasAll(t, asked.In("dialog").Text, `"sign_in"`, name, `"Staff"`, "for this origin: STAFF", "takeover")
			v.Fails(v.signIn("{{secret.OTHER}}"), "secret_unavailable", "STAFF")
			v.Fails(v.signIn("kim"), "invalid_arguments", "USER:PASSWORD")
			refused := v.signIn("kim:wrong-guess")
			v.Fails(refused, "authentication_refused", "refused")
			v.Expect(refused.In("dialog"), "message", "Do not send them again")
			v.Fails(v.Act(obj{"action": "reload"}), "authentication_required", "401")
			g.saw(t, 1, "")

			v.Open(v.site.URL + "/")
			v.Fails(v.signIn("kim:x"), "no_dialog", "")
			v.Expect(v.Click("Enter").In("dialog"), "type", "sign_in")
			v.Expect(v.OK(v.signIn("kim:{{secret.STAFF}}")), "page", "Welcome")
			g.saw(t, 2, "GET /in/")
			v.Call("inspect", obj{"what": "network", "headers": true})
			v.Held(v.On("click", "Save", nil))

			v.Expect(v.Call("navigate", obj{"url": otherSite.URL + "/in/"}).In("dialog"), "next", "origin: none")
			v.Fails(v.signIn("kim:{{secret.STAFF}}"), "wrong_origin", "only for "+v.site.URL)
			v.OK(v.Act(obj{"action": "dismiss_dialog"}))
			other.saw(t, 0, "")
			session := v.OK(v.Call("session", obj{"op": "open"})).Str("session")
			v.Fails(v.Call("navigate", obj{"session": session, "url": v.site.URL + "/in/"}), "authentication_required", "")

			logged := v.logged()
			for _, want := range []string{`effect.proposed.*"type":"sign_in".*"secrets":\["STAFF"\]`, `"signed_in":"http"`} {
				if !regexp.MustCompile(want).MatchString(logged) {
					t.Errorf("the log lacks %s", want)
				}
			}
			lacks(t, "the results and the log", v.Transcript()+logged, "wrong-guess", base64.StdEncoding.EncodeToString([]byte("kim:"+loginPassword)))
			v.nowhere(loginPassword)
		})
	}
}

func TestAWriteThatIsAskedForALoginIsCarriedOutOnce(t *testing.T) {
	for _, transport := range []string{"http", "http closing", "https closing", "h2"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			g, home := &guarded{hangsUp: strings.HasSuffix(transport, "closing")}, rig.NewHome(t, noDefaults)
			site := rig.UnstartedSite(t, rig.Routes{"/a/": g.serve, "/b/": g.serve, "/": rig.HTML(
				`<button onclick="fetch('/a/', {method: 'POST', body: 'x'})">First</button><button onclick="fetch('/b/', {method: 'POST', body: 'x'})">Second</button>`)})
			site.EnableHTTP2, site.Config.ErrorLog = transport == "h2", log.New(io.Discard, "", 0)
			if strings.HasPrefix(transport, "https") || transport == "h2" {
				site.StartTLS()
				trust(home, site)
			} else {
				site.Start()
			}
			setSecret(home, "LOGIN", "kim:"+loginPassword, "--origin", site.URL)
			v := browsing{site: site, Agent: home.Agent()}
			v.Open(site.URL)
			hasAll(t, v.Click("First").Text, "/a/ (401)", `"sign_in"`)
			v.Expect(v.OK(v.signIn("{{secret.LOGIN}}")), "message", "Repeat the step")
			g.saw(t, 0, "")
			hasAll(t, v.Click("First").Text, "/a/ (200)")
			// For another folder, Chromium repeats the request with the login that it has kept, and does not ask.
			hasAll(t, v.Click("Second").Text, "/b/ (200)")
			g.saw(t, 2, "POST /a/, POST /b/")
		})
	}
}

func TestAProxysChallengeAndAnotherSitesValueGetNoLogin(t *testing.T) {
	g, other := &guarded{}, &guarded{}
	v := visit(t, "Card 4111 1111 1111 1111", rig.Routes{"/in/": g.serve, "/proxy": func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Proxy-Authenticate", `Basic realm="Staff"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
	}})
	v.Call("navigate", obj{"url": v.site.URL + "/in/"})
	v.OK(v.signIn("kim:" + loginPassword))
	lacks(t, "the result", v.Call("navigate", obj{"url": v.site.URL + "/proxy"}).Text, "sign_in")
	v.arrived("GET /proxy", 1)

	v.Call("navigate", obj{"url": rig.NewSite(t, rig.Routes{"/in/": other.serve}).CrossSiteURL() + "/in/"})
	v.Held(v.signIn("[CARD_1]:x"))
	v.Held(v.signIn("kim:4111111111111111"))
	other.saw(t, 0, "")
}

func TestAPersonAnswersHTTPAuthentication(t *testing.T) {
	g := &guarded{}
	v := visit(t, "Start", rig.Routes{"/in/": g.serve})
	v.Call("navigate", obj{"url": v.site.URL + "/in/"})
	_, link := v.Console()
	person := v.Person(link)
	v.Call("ask_human", obj{"reason": "Sign in", "takeover": true, "wait_ms": 0})
	person.Click(".card .button")
	person.Click("#drive")
	person.Sees("#control", "You are driving")
	for _, attempt := range []struct{ question, password string }{{"Sign in to " + v.site.URL, "mistyped"}, {"refused", loginPassword}} {
		person.Sees("#question", attempt.question)
		person.Until(`document.getElementById("reply").type == "password" && (document.getElementById("user").value = "kim")`)
		person.Click("#reply")
		person.Type(attempt.password + "\r")
	}
	person.Until(`document.getElementById("dialog").hidden`)
	testkit.Eventually(t, "the login has arrived", func() bool { return v.site.Hits("GET /in/") == 5 })
	person.Click("#hand-back")
	v.Expect(v.OK(v.Call("ask_human", obj{"reason": "Sign in", "takeover": true, "wait_ms": 40000})), "page", `Welcome\nBasic \[SECRET`)
	g.saw(t, 2, "GET /in/")
	v.nowhere(loginPassword)
}
