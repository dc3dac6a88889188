package signin_test

import (
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

const (
	home          = "http://127.0.0.1:8932"
	financeToken  = "finance-0123456789abcdef01234567"
	securityToken = "security-0123456789abcdef0123456"
)

func settings() signin.Config {
	return signin.Config{
		URL: home, Key: []byte(strings.Repeat("k", 32)), Owner: "owner",
		Tokens: map[string]string{"finance": financeToken, "security": securityToken}, Log: slog.New(slog.DiscardHandler),
	}
}

// console is a auth with a page behind it. It is called in memory: nothing listens at its URL.
type console struct {
	*signin.Auth
	url     string
	handler http.Handler
	changes atomic.Int32                 // requests other than GET that got through
	last    atomic.Pointer[http.Request] // the latest that got through
}

func newConsole(t *testing.T, cfg signin.Config) *console {
	t.Helper()
	auth, err := signin.New(cfg)
	testkit.Must(t, err)
	c := &console{Auth: auth, url: cfg.URL}
	c.handler = auth.Guard(
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "asset") }),
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if c.last.Store(r); r.Method != http.MethodGet {
				c.changes.Add(1)
			}
			fmt.Fprintf(w, "%s at %s", signin.Reviewer(r.Context()), r.URL.RequestURI())
		}))
	return c
}

func (c *console) csrf() string { return signin.CSRF(c.last.Load().Context()) }

// browser keeps cookies and follows redirects within one console.
type browser struct {
	t    *testing.T
	at   *console
	jar  *cookiejar.Jar
	addr string
	page string // the last signed-in one, whose links it follows
}

func (c *console) browser(t *testing.T) *browser {
	jar, _ := cookiejar.New(nil)
	return &browser{t: t, at: c, jar: jar, addr: "127.0.0.1:50000"}
}

type answer struct {
	status int
	header http.Header
	body   string
}

// send makes a navigation, unless headers (names and values in turn) say otherwise.
func (b *browser) send(method, target, body string, headers ...string) answer {
	if strings.HasPrefix(target, "/") {
		target = b.at.url + target
	}
	r := httptest.NewRequest(method, target, io.MultiReader(strings.NewReader(body))) // of unstated length
	r.RemoteAddr = b.addr
	r.Header.Set("Sec-Fetch-Mode", "navigate")
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Referer", b.page)
	for _, c := range b.jar.Cookies(r.URL) {
		r.AddCookie(c)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	b.at.handler.ServeHTTP(w, r)
	b.jar.SetCookies(r.URL, w.Result().Cookies())
	if to := w.Header().Get("Location"); strings.HasPrefix(to, b.at.url+"/") {
		return b.get(to)
	}
	if onward := regexp.MustCompile(`id="continue".* href="(.*?)"`).FindStringSubmatch(w.Body.String()); onward != nil {
		return b.get(html.UnescapeString(onward[1]), "Sec-Fetch-Site", "same-origin")
	}
	if w.Code == http.StatusOK && r.URL.Query().Has("key") {
		b.page = target
	}
	return answer{w.Code, w.Header(), w.Body.String()}
}

func (b *browser) get(target string, headers ...string) answer {
	return b.send(http.MethodGet, target, "", headers...)
}

func (b *browser) post(target, body string, headers ...string) answer {
	return b.send(http.MethodPost, target, body, headers...)
}

func (b *browser) signIn(token string) answer {
	return b.post("/signin", "token="+url.QueryEscape(token))
}

func (b *browser) cookies() string {
	u, _ := url.Parse(b.at.url)
	var pairs []string
	for _, c := range b.jar.Cookies(u) {
		pairs = append(pairs, c.String())
	}
	return strings.Join(pairs, "; ")
}

func (b *browser) want(a answer, status int, text string) answer {
	b.t.Helper()
	if a.status != status || !strings.Contains(html.UnescapeString(a.body), text) {
		b.t.Fatalf("want %d with %q, got %d:\n%s", status, text, a.status, a.body)
	}
	return a
}

func (b *browser) wantOutside(headers ...string) {
	b.t.Helper()
	b.want(b.get("/events", append(headers, "Sec-Fetch-Mode", "cors")...), http.StatusUnauthorized, "Sign in first")
}

func (a answer) find(pattern string) string {
	return html.UnescapeString(regexp.MustCompile(pattern).FindStringSubmatch(a.body)[1])
}

func TestOnlyAssetsAndTheSignInPageAreOpen(t *testing.T) {
	c := newConsole(t, settings())
	b := c.browser(t)
	b.want(b.get("/assets/console.css"), 200, "asset")
	page := b.want(b.get("/"), 200, "Reviewer token")
	b.want(b.get("/", "Sec-Fetch-Mode", "", "Accept", "text/html"), 200, "Reviewer token")
	b.want(b.get("/", "Sec-Fetch-Mode", ""), 401, "")
	b.want(b.post("/decide", ""), 401, "nothing was done")
	b.want(b.post("/assets/x", ""), 401, "")
	b.wantOutside()
	b.wantOutside("Authorization", "Bearer "+financeToken)
	if c.last.Load() != nil {
		t.Error("a request got through")
	}
	policy := page.header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") || page.header.Get("Cache-Control") != "no-store" {
		t.Errorf("the headers are %v", page.header)
	}
	if ctx := t.Context(); signin.Valid(ctx) || signin.Reviewer(ctx)+signin.CSRF(ctx) != "" {
		t.Error("a bare context is signed in")
	}
}

func TestATokenLeadsToThePageAskedFor(t *testing.T) {
	b := newConsole(t, settings()).browser(t)
	const deep = "/approvals/3f1c?a=1&b=%22%3E"
	form := "next=" + url.QueryEscape(b.get(deep, "Sec-Fetch-Site", "cross-site").find(`name="next" value="(.*?)"`))
	again := b.want(b.post("/signin", form+"&token="), 401, "not a reviewer's token")
	if got := again.find(`name="next" value="(.*?)"`); got != deep {
		t.Errorf("after a mistake, next is %q", got)
	}
	b.want(b.post("/signin", form+"&token=+"+securityToken+"%0D%0A"), 200, "security at "+deep)
}

func TestSignInNeverLeadsElsewhere(t *testing.T) {
	c := newConsole(t, settings())
	rapid.Check(t, func(rt *rapid.T) {
		pieces := []string{"/", "//", `\`, "other.test", "https:", "@", "\t", "\r\n", "%", "%2f", "..", "?", "é", "signin", `"><b>`}
		next := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(rt, "next"), "")
		r := httptest.NewRequest(http.MethodPost, home+"/signin", strings.NewReader(url.Values{"token": {financeToken}, "next": {next}}.Encode()))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		w := httptest.NewRecorder()
		c.handler.ServeHTTP(w, r)
		if to, err := w.Result().Location(); err != nil || to.Scheme+"://"+to.Host != home {
			rt.Fatalf("sent to %v (%v)", to, err)
		}
		if page := c.browser(t).get("/signin?next=" + url.QueryEscape(next)); strings.Contains(page.body, "<b>") {
			rt.Fatalf("markup got into\n%s", page.body)
		}
	})
}

func TestALinkSurvivesAPreviewAndWorksOnce(t *testing.T) {
	c := newConsole(t, settings())
	link, previewer, owner := c.Link(), c.browser(t), c.browser(t)
	_, code, _ := strings.Cut(link, "=")
	if preview := previewer.get(link); strings.Contains(preview.body, code) || previewer.cookies() != "" {
		t.Errorf("a preview got %q and\n%s", previewer.cookies(), preview.body)
	}
	owner.want(owner.get("/approvals/3f1c"), 200, "dragon-head console")
	owner.want(owner.post(link, ""), 200, "owner at /approvals/3f1c")
	owner.want(owner.post(link, ""), 200, "owner at /")
	previewer.want(previewer.post(link, ""), 401, "has been used")
	previewer.wantOutside()

	var admitted atomic.Int32
	var racers sync.WaitGroup
	link = c.Link()
	for range 8 {
		racers.Go(func() {
			if c.browser(t).post(link, "").status == 200 {
				admitted.Add(1)
			}
		})
	}
	if racers.Wait(); admitted.Load() != 1 {
		t.Errorf("one link admitted %d", admitted.Load())
	}
}

func TestLinksAndSignInsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newConsole(t, settings())
		b, link := c.browser(t), c.Link()
		time.Sleep(15 * time.Minute)
		b.want(b.post(link, ""), 401, "expired")
		b.want(b.post(c.Link(), ""), 200, "owner at /")
		stream, kept := c.last.Load().Context(), b.cookies()
		if time.Sleep(12*time.Hour - time.Second); !signin.Valid(stream) {
			t.Error("the sign-in ended early")
		}
		if time.Sleep(time.Second); signin.Valid(stream) {
			t.Error("a stream outlives its sign-in")
		}
		b.wantOutside("Cookie", kept)
	})
}

func TestAChangeNeedsTheTokenAndOurOwnOrigin(t *testing.T) {
	c := newConsole(t, settings())
	other, b := c.browser(t), c.browser(t)
	other.signIn(financeToken)
	othersForm := "csrf=" + c.csrf()
	b.signIn(financeToken)
	token := c.csrf()
	form := "csrf=" + token
	b.want(b.post("/decide", ""), 403, "")
	b.want(b.post("/decide", othersForm), 403, "")
	b.want(b.post("/decide?"+form, ""), 403, "")
	b.want(b.send(http.MethodDelete, "/decide", ""), 403, "")
	b.want(b.post("/signout", ""), 403, "")
	b.want(b.post("/decide", form, "Origin", "http://127.0.0.1:3000"), 403, "")
	b.want(b.post("/decide", form, "Origin", "null"), 403, "")
	b.want(b.post("/decide", form, "Sec-Fetch-Site", "same-site"), 403, "")
	b.want(b.get("/picture", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "no-cors"), 403, "")
	b.want(b.post("/signin", "token="+securityToken, "Sec-Fetch-Site", "cross-site"), 403, "")
	b.want(b.post("http://localhost:8932/decide", form, "Cookie", b.cookies()), 421, "console.url")
	b.want(b.post("/decide", form+"&note="+strings.Repeat("x", 64<<10)), 413, "64 KiB")
	b.want(b.post("/decide", form+"&note=%zz"), 400, "")
	if n := c.changes.Load(); n != 0 {
		t.Fatalf("%d changes got through", n)
	}
	b.want(b.post("/decide", form, "Origin", home, "Sec-Fetch-Site", "same-origin"), 200, "finance")
	b.want(b.post("/decide", "--b\r\nContent-Disposition: form-data; name=csrf\r\n\r\n"+token+"\r\n--b--", "Content-Type", "multipart/form-data; boundary=b"), 200, "finance")
	b.want(b.post("/input", "{}", "X-CSRF-Token", token, "Content-Type", "application/json"), 200, "finance")
	if body, _ := io.ReadAll(c.last.Load().Body); string(body) != "{}" {
		t.Errorf("the handler's body is %q", body)
	}
}

func TestNeitherHalfOfASignInIsWorthAnythingAlone(t *testing.T) {
	c := newConsole(t, settings())
	b, neighbour := c.browser(t), c.browser(t)
	b.signIn(financeToken)
	neighbour.wantOutside("Cookie", b.cookies())
	neighbour.wantOutside("Referer", b.page, "X-CSRF-Token", c.csrf())
	neighbour.want(neighbour.get(b.page), 200, "Reviewer token")
	b.want(b.get("/history"), 200, "finance at /history?key="+c.csrf())
}

func TestAnotherServerCannotFixOrEndASignIn(t *testing.T) {
	c := newConsole(t, settings())
	b, neighbour := c.browser(t), c.browser(t)
	b.signIn(financeToken)
	kept := "resume=" + signin.Resume(c.last.Load().Context())
	neighbour.signIn(securityToken)
	for _, site := range []string{"same-site", "none"} {
		b.want(b.get(neighbour.page, "Cookie", neighbour.cookies(), "Sec-Fetch-Site", site), 200, "Reviewer token")
	}
	b.want(b.post("/signin/resume", "resume="+signin.Resume(c.last.Load().Context()), "Sec-Fetch-Site", "same-site"), 403, "")
	b.want(b.get("/", "Cookie", neighbour.cookies()+"; "+b.cookies()), 200, "finance at /")

	// A cookie ends no other reviewer's sign-in, and is not what resumes one.
	neighbour.post("/signin", "token="+securityToken, "Cookie", b.cookies())
	cookie := regexp.MustCompile(`session-\w+=([^;]+)`).FindStringSubmatch(b.cookies())[1]
	neighbour.want(neighbour.post("/signin/resume", "resume="+cookie), 401, "")
	emptied := c.browser(t)
	emptied.want(emptied.post("/signin/resume", kept+"&next=/history"), 200, "finance at /history")
	emptied.post("/signout", "csrf="+c.csrf())
	b.want(b.post("/signin/resume", kept), 401, "has ended")
}

func TestSigningOutEndsStreamsAndCopies(t *testing.T) {
	c := newConsole(t, settings())
	b, phone := c.browser(t), c.browser(t)
	b.signIn(financeToken)
	stream, kept, form := c.last.Load().Context(), b.cookies(), "csrf="+c.csrf()
	phone.signIn(financeToken)
	b.want(b.post("/signout", form), 200, "Reviewer token")
	if signin.Valid(stream) {
		t.Error("a stream outlives its sign-in")
	}
	b.wantOutside("Cookie", kept)
	phone.want(phone.get("/"), 200, "finance at /")
	for range 101 { // more than are remembered one by one
		b.signIn(financeToken)
		b.post("/signout", "csrf="+c.csrf())
	}
	b.wantOutside("Cookie", kept)
	b.want(b.signIn(financeToken), 200, "finance at /")
}

func TestASignInHoldsWhereItsSettingsDo(t *testing.T) {
	first := newConsole(t, settings()).browser(t)
	first.signIn(financeToken)
	for name, tc := range map[string]struct {
		change func(*signin.Config)
		status int
	}{
		"a replica":             {func(*signin.Config) {}, 200},
		"someone else removed":  {func(c *signin.Config) { delete(c.Tokens, "security") }, 200},
		"the token removed":     {func(c *signin.Config) { delete(c.Tokens, "finance") }, 401},
		"the token changed":     {func(c *signin.Config) { c.Tokens["finance"] += "x" }, 401},
		"an owner of that name": {func(c *signin.Config) { c.Tokens, c.Owner = nil, "finance" }, 401},
		"another key":           {func(c *signin.Config) { c.Key[0]++ }, 401},
		"another port":          {func(c *signin.Config) { c.URL = "http://127.0.0.1:8933" }, 401},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := settings()
			tc.change(&cfg)
			b := newConsole(t, cfg).browser(t)
			b.want(b.get("/", "Cookie", first.cookies(), "X-CSRF-Token", first.at.csrf(), "Sec-Fetch-Mode", "cors"), tc.status, "")
		})
	}
}

func TestConsolesOnTwoPortsKeepTheirCookiesApart(t *testing.T) {
	cfg := settings()
	cfg.URL = "http://127.0.0.1:8933"
	one, two := newConsole(t, settings()).browser(t), newConsole(t, cfg).browser(t)
	two.jar = one.jar
	one.signIn(financeToken)
	name, _, _ := strings.Cut(one.cookies(), "=")
	two.signIn(securityToken)
	one.want(one.get("/", "Cookie", name+"=set-by-a-neighbour; "+one.cookies()), 200, "finance")
	two.want(two.get("/"), 200, "security")
}

func TestOverHTTPSTheCookieIsBoundToTheHost(t *testing.T) {
	cfg := settings()
	cfg.URL = "https://Review.test:443"
	c := newConsole(t, cfg)
	got := c.browser(t).post("https://review.test/signin", "token="+financeToken, "Origin", "https://review.test").header.Get("Set-Cookie")
	if !regexp.MustCompile(`^__Host-.*; Path=/; .*HttpOnly; Secure; SameSite=Lax$`).MatchString(got) {
		t.Errorf("the cookie is %q", got)
	}
}

func TestFailuresAreLimitedByAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newConsole(t, settings())
		inside, guesser, elsewhere := c.browser(t), c.browser(t), c.browser(t)
		elsewhere.addr = "127.0.0.2:50000"
		for range 20 {
			inside.want(inside.signIn(financeToken), 200, "finance")
		}
		for i := range 10 {
			guesser.addr = fmt.Sprint("127.0.0.1:", 50001+i)
			guesser.want(guesser.signIn("guess"), 401, "")
		}
		guesser.want(guesser.signIn(financeToken), 429, "in a minute")
		inside.want(inside.get("/"), 200, "finance")
		inside.want(inside.post(c.Link(), ""), 200, "owner")
		elsewhere.want(elsewhere.signIn(securityToken), 200, "security")
		time.Sleep(time.Minute)
		guesser.want(guesser.signIn(financeToken), 200, "finance")
	})
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	reviewers := func(list ...string) func(*signin.Config) {
		return func(c *signin.Config) { c.OIDC = signin.OIDC{Issuer: home, ClientID: "console", Reviewers: list} }
	}
	for cause, change := range map[string]func(*signin.Config){
		"console.url":    func(c *signin.Config) { c.URL += "/review" },
		"32 bytes":       func(c *signin.Config) { c.Key = nil },
		"nobody":         func(c *signin.Config) { c.Owner, c.Tokens = "", nil },
		"CONSOLE_TOKENS": func(c *signin.Config) { c.Tokens["finance"] = "" },
		"oidc_reviewers": reviewers(),
		"item 1":         reviewers("*"),
		"item 3":         reviewers("group:Finance team", "subject:7", "group:"),
		"item 4":         reviewers("group:a", "group:b", "group:c", "group:*"),
		"item 2":         reviewers("*@example.test", "fin*@example.test"),
	} {
		cfg := settings()
		change(&cfg)
		if _, err := signin.New(cfg); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want an error with %q, got %v", cause, err)
		}
	}
}

func FuzzOnlyAnIssuedCookieSignsIn(f *testing.F) {
	f.Add(0, "v2")
	f.Add(20, "A")
	f.Add(1<<20, ".")
	f.Fuzz(func(t *testing.T, at int, insert string) {
		c := newConsole(t, settings())
		b := c.browser(t)
		b.signIn(financeToken)
		name, value, _ := strings.Cut(b.cookies(), "=")
		at = min(max(at, 0), len(value))
		if insert != "" {
			b.wantOutside("Cookie", name+"="+value[:at]+url.QueryEscape(insert)+value[at:])
		}
	})
}
