package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// loginSite signs in as ?as=NAME, and says at / whom its session cookie, lasting cookie and local storage name.
// With ?then=URL, the page that signs in leaves at once.
func loginSite(t *testing.T) *rig.Site {
	return rig.NewSite(t, rig.Routes{
		"/in": func(w http.ResponseWriter, r *http.Request) {
			name := r.FormValue("as")
			http.SetCookie(w, &http.Cookie{Name: "visit", Value: name, HttpOnly: true})
			http.SetCookie(w, &http.Cookie{Name: "lasting", Value: name, MaxAge: 3600, SameSite: http.SameSiteStrictMode})
			rig.HTML(fmt.Sprintf(`<script>localStorage.user = %q; localStorage.packed = '\ud800<'; const then = %q; if (then) location.replace(then)</script>`, name, r.FormValue("then")))(w, r)
		},
		"/out": func(w http.ResponseWriter, r *http.Request) {
			http.SetCookie(w, &http.Cookie{Name: "visit", MaxAge: -1})
			rig.HTML(`<script>localStorage.clear()</script>`)(w, r)
		},
		"/": func(w http.ResponseWriter, r *http.Request) {
			value := func(name string) string {
				if c, err := r.Cookie(name); err == nil {
					return c.Value
				}
				return "none"
			}
			rig.HTML(fmt.Sprintf(`<p>Known as %s %s <script>document.write(localStorage.user ?? 'none', ' ', escape(localStorage.packed ?? 'none'))</script>`, value("visit"), value("lasting")))(w, r)
		},
	})
}

// profiled is a session that was opened with the profile "work".
type profiled struct {
	*rig.Agent
	handle string
}

func openProfile(a *rig.Agent) profiled {
	a.T.Helper()
	return profiled{a, a.OK(a.Call("session", obj{"op": "open", "profile": "work"})).Str("session")}
}

func (p profiled) load(url string) rig.Reply {
	p.T.Helper()
	r := p.OK(p.Call("navigate", obj{"url": url, "session": p.handle}))
	if r.Str("profile_not_saved") != "" {
		p.T.Fatal(r.Text)
	}
	return r
}

func (p profiled) knownAs(url, names string) profiled {
	p.T.Helper()
	p.Expect(p.load(url), "page", "Known as "+names)
	return p
}

func (p profiled) close() { p.OK(p.Call("session", obj{"op": "close", "session": p.handle})) }

func TestAProfileSurvivesARestartAndAKill(t *testing.T) {
	t.Parallel()
	site, home := loginSite(t), rig.NewHome(t)
	home.Run("profile", "create", "work")
	first := openProfile(home.Agent())
	idle := openProfile(first.Agent).knownAs(site.URL, "none none none")
	first.load(site.URL + "/in?as=ann&then=" + site.CrossSiteURL())
	first.close()
	idle.knownAs(site.URL, "none none none")
	testkit.Must(t, first.Session.Close()) // the idle session ends last, and has nothing

	requests := site.Total()
	second := openProfile(home.Agent())
	if list := second.Call("session", obj{"op": "list"}).Text; site.Total() != requests || strings.Count(list, `"tab":`) != 1 {
		t.Errorf("restoring sent %d requests, and left these tabs: %s", site.Total()-requests, list)
	}
	second.knownAs(site.URL, "ann ann ann %uD800%3C").load(site.URL + "/in?as=bob")
	testkit.Must(t, second.Cmd.Process.Kill())

	third := openProfile(home.Agent()).knownAs(site.URL, "bob bob bob")
	plain := third.In(third.OK(third.Call("session", obj{"op": "open"})).Str("session"))
	plain.Expect(plain.Open(site.URL), "page", "Known as none none none")
	third.load(site.URL + "/out")
	third.close()
	openProfile(third.Agent).knownAs(site.URL, "none bob none")
}

func TestWhatAPageStoresByItselfIsSaved(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	site := rig.NewSite(t, rig.Routes{"/renew": rig.Gated(release, rig.HTML("")), "/": rig.HTML(
		`<script>setTimeout(() => fetch('/renew').then(() => { document.cookie = 'a=1'; localStorage.a = 1; alert('Renewed') }), 1200)</script>`)})
	home := rig.NewHome(t)
	home.Run("profile", "create", "work")
	openProfile(home.Agent()).load(site.URL)
	close(release)
	testkit.Eventually(t, "both are saved, though the page is stopped by its dialog", func() bool {
		return strings.Contains(home.Run("profile", "list", "--json"), `"cookies":1,"origins":["`+site.URL)
	})
}

func storageState(home *rig.Home, origin, cookie string) string {
	return home.Write("state.json", "\ufeff"+fmt.Sprintf(`{"cookies": [
		{"name": %q, "value": "canary-token-0123456789", "domain": "127.0.0.1", "path": "/", "expires": -1, "httpOnly": true, "secure": false, "sameSite": "None"},
		{"name": "lasting", "value": "kim", "domain": "127.0.0.1", "path": "/", "expires": 4102444800.5, "httpOnly": false, "secure": false, "sameSite": "Lax"},
		{"name": "chip", "value": "1", "domain": ".example.com", "path": "/", "expires": -1, "secure": true, "sameSite": "None", "partitionKey": "https://example.org"}],
		"origins": [{"origin": %q, "localStorage": [{"name": "user", "value": "kim"}]}]}`, cookie, origin))
}

func TestAFailedRestoreOpensNothingAndChangesNothing(t *testing.T) {
	t.Parallel()
	site, home := loginSite(t), rig.NewHome(t)
	home.Run("profile", "import", "work", storageState(home, site.URL, "visit"))
	home.Run("profile", "import", "theirs", storageState(home, site.URL, "visit"), "--caller", "billing-agent")
	home.Run("profile", "import", "odd", storageState(home, site.URL, "__Host-not-secure"))
	agent, keyFile := home.Agent(), filepath.Join(home.Dir, "state", "vault.key")
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		testkit.Must(t, err)
		return data
	}
	stored := func(name string) string { return filepath.Join(home.Dir, "state", "vault", "profile."+name+".age") }
	key, work, odd := read(keyFile), read(stored("work")), read(stored("odd"))
	refused := func(name, why string) {
		t.Helper()
		agent.Fails(agent.Call("session", obj{"op": "open", "profile": name}), "profile_unavailable", why)
	}
	refused("theirs", "no profile of that name")
	refused("missing", "no profile of that name")
	refused("../work", "no profile of that name")
	refused("odd", "did not take its cookies")
	testkit.Must(t, os.Remove(keyFile))
	refused("work", "key is missing")
	home.Write("state/vault.key", home.Run("vault", "keygen"))
	refused("work", "another key")
	home.Write("state/vault.key", string(key))

	p := openProfile(agent).knownAs(site.URL, `\[SECRET_1\] kim kim`)
	p.close()
	if !bytes.Equal(work, read(stored("work"))) || !bytes.Equal(odd, read(stored("odd"))) {
		t.Error("a profile was written by a session that had changed nothing")
	}
	p = openProfile(agent)
	home.Run("profile", "remove", "work")
	p.Expect(p.Call("navigate", obj{"url": site.URL + "/in?as=ann", "session": p.handle}), "profile_not_saved", "removed")
	testkit.Must(t, agent.Session.Close())
	lacks(t, "the list", home.Run("profile", "list"), "work")
	lacks(t, "an output", agent.Transcript()+home.Log(), "canary")
	noFileHas(t, []string{"canary"}, filepath.Join(home.Dir, "state"))
}

func TestAnyWorkerRestoresAProfileAcrossARotation(t *testing.T) {
	c := startCluster(t, `<input type=password aria-label=Key oninput="fetch('/typed', {method: 'POST', body: this.value})">`)
	site := loginSite(t)
	c.Run("profile", "create", "work")
	setSecret(c.Home, "KEY", "canary-in-a-cluster", "--origin", c.site.URL)
	p := openProfile(c.Agent)
	c.Run("vault", "rotate")
	p.load(site.URL + "/in?as=ann")
	c.OK(c.On("fill", "Key", "{{secret.KEY}}"))
	c.Run("approvals", "approve", c.raise().Str("approval_id"))
	c.OK(c.Ask().In("result"))
	if got := c.site.Bodies("POST /typed"); len(got) != 1 || got[0] != "canary-in-a-cluster" {
		t.Errorf("the site got %q", got)
	}
	testkit.Must(t, c.services["browser"].Kill())

	key, err := os.ReadFile(filepath.Join(c.bus.KeysDir, "vault.key"))
	testkit.Must(t, err)
	c.Env("DRAGON_HEAD_HOME="+t.TempDir(), "VAULT_KEY="+string(key)).Serve("browser")
	openProfile(c.Agent).knownAs(site.URL, "ann ann ann")
	if searched := noFileHas(t, []string{"canary"}, c.Dir, filepath.Dir(c.bus.KeysDir)); !strings.Contains(searched, "DH_VAULT") {
		t.Errorf("the search covered only\n%s", searched)
	}
}

func TestAReadOnlySessionLeavesItsProfileAsItWas(t *testing.T) {
	t.Parallel()
	home, site := rig.NewHome(t), loginSite(t)
	home.Run("profile", "create", "work")
	writer := openProfile(home.Agent())
	writer.load(site.URL + "/in?as=kim")
	writer.close()
	reader := openProfile(home.Agent("--read-only")).knownAs(site.URL, "kim kim kim")
	reader.load(site.URL + "/in?as=draft")
	reader.knownAs(site.URL, "draft draft draft").close()
	openProfile(home.Agent()).knownAs(site.URL, "kim kim kim")
}
