package rig

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// Console starts `dragon-head console` on a free port, and returns its address and its one-time link.
func (h *Home) Console() (address, link string) {
	h.T.Helper()
	cmd := h.Command("console")
	cmd.Env = append(cmd.Env, "CONSOLE_ADDR=127.0.0.1:0")
	out, err := cmd.StdoutPipe()
	testkit.Must(h.T, err)
	testkit.Must(h.T, cmd.Start())
	h.T.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil {
			h.T.Errorf("the console ended with %v", err)
		}
	})
	link, err = bufio.NewReader(out).ReadString('\n')
	testkit.Must(h.T, err)
	address, _, _ = strings.Cut(link, "/signin")
	return address, strings.TrimSpace(link)
}

// Token is the console token that Reviewers gives a name.
func Token(name string) string { return "token-of-" + name + "-0123456789abcdef" }

// Reviewers gives each name a console token.
func (h *Home) Reviewers(names ...string) *Home {
	var pairs []string
	for _, name := range names {
		pairs = append(pairs, name+":"+Token(name))
	}
	return h.Env("CONSOLE_TOKENS=" + strings.Join(pairs, ","))
}

// Reviewer is signed in to a console, with no browser and so no JavaScript.
type Reviewer struct {
	t       testing.TB
	address string
	csrf    string
	client  *http.Client
}

// SignIn signs in with a name's token.
func SignIn(t testing.TB, address, name string) *Reviewer {
	t.Helper()
	return SignInWith(t, address, Token(name))
}

// SignInWith signs in with any token.
func SignInWith(t testing.TB, address, token string) *Reviewer {
	t.Helper()
	jar, err := cookiejar.New(nil)
	testkit.Must(t, err)
	r := &Reviewer{t: t, address: address, client: &http.Client{Jar: jar, Transport: reviewerTransport()}}
	_, page := r.Post("/signin", "token", token)
	found := regexp.MustCompile(`data-csrf="([^"]+)"`).FindStringSubmatch(page)
	if found == nil {
		t.Fatalf("%s did not sign in:\n%s", token, page)
	}
	r.csrf = found[1]
	return r
}

// Copy is the same sign-in in another browser, which keeps its cookie whatever this one is told.
func (r *Reviewer) Copy() *Reviewer {
	jar, err := cookiejar.New(nil)
	testkit.Must(r.t, err)
	console, err := url.Parse(r.address)
	testkit.Must(r.t, err)
	jar.SetCookies(console, r.client.Jar.Cookies(console))
	return &Reviewer{t: r.t, address: r.address, csrf: r.csrf, client: &http.Client{Jar: jar, Transport: reviewerTransport()}}
}

// Get fetches a path.
func (r *Reviewer) Get(path string) (status int, body string) {
	return r.Send(http.MethodGet, path, "", "")
}

// Await returns the page at a path once it has a text.
func (r *Reviewer) Await(path, text string) (body string) {
	r.t.Helper()
	testkit.Eventually(r.t, path+" shows "+text, func() bool {
		_, body = r.Get(path)
		return strings.Contains(body, text)
	})
	return body
}

// Post submits a form, given as names and values in turn.
func (r *Reviewer) Post(path string, fields ...string) (status int, body string) {
	form := url.Values{}
	for ; len(fields) > 1; fields = fields[2:] {
		form.Set(fields[0], fields[1])
	}
	return r.Send(http.MethodPost, path, "application/x-www-form-urlencoded", form.Encode())
}

// Send makes any request, and follows redirects. The status is 0 if there was no answer.
func (r *Reviewer) Send(method, path, contentType, content string) (status int, body string) {
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.address+path, strings.NewReader(content))
	if err != nil {
		return 0, err.Error()
	}
	req.Header = http.Header{"Content-Type": {contentType}, "X-Csrf-Token": {r.csrf}}
	response, err := r.client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body) // a short one fails the test's comparison
	return response.StatusCode, string(data)
}
