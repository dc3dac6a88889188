package driver

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/chromedp/cdproto/fetch"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// maxLogins bounds the logins that a context keeps, and the requests that it remembers having given one.
const maxLogins = 1000

// Challenge is a site's demand for HTTP authentication. Its request has been given the site's 401, so nothing waits for it. It is also News.
type Challenge struct {
	Realm
	Tab      *Tab
	Scheme   string // "basic", "digest", ...
	URL      string
	TopLevel bool // it was for the tab's document
	Reloads  bool // and that can be asked for again
	Refused  bool // the site has just refused a login

	committed bool // the tab shows the 401
}

// Realm is what one login is for.
type Realm struct{ Origin, Name string }

// Login is a user name and a password.
type Login struct{ User, Password string }

// challenged answers Chromium, which would otherwise show a prompt. A request gets its realm's login once.
// If it is challenged again, the login is wrong, and is forgotten.
func (b *Browser) challenged(e devtools.Event) {
	p := devtools.Params[struct {
		RequestID             fetch.RequestID
		FrameID, ResourceType string
		Request               struct{ URL, Method string }
		AuthChallenge         struct{ Source, Origin, Scheme, Realm string }
	}](e)
	answer := map[string]string{"response": "CancelAuth"}
	defer b.root.Send(fetch.ContinueWithAuth.Method, map[string]any{"requestId": p.RequestID, "authChallengeResponse": answer})
	from, realm := b.sources[p.FrameID], Realm{site.Origin(p.AuthChallenge.Origin), p.AuthChallenge.Realm}
	c := from.context
	// Our proxy asks for no login, so a proxy's challenge is a site's pretence.
	if c == nil || p.AuthChallenge.Source != "Server" || realm.Origin == "" || realm.Origin != site.Origin(p.Request.URL) {
		return
	}
	login, known := c.logins[realm]
	given, refused := c.given[p.RequestID]
	if known && !refused {
		if c.given == nil || len(c.given) >= maxLogins {
			c.given = map[fetch.RequestID]Login{}
		}
		c.given[p.RequestID] = login
		answer["response"], answer["username"], answer["password"] = "ProvideCredentials", login.User, login.Password
		if w := c.watched[string(p.RequestID)]; w != nil {
			w.progress.Challenged()
		}
		return
	}
	if given == login {
		delete(c.logins, realm)
	}
	tab := cmp.Or(from.tab, c.current)
	if tab == nil {
		return
	}
	top := p.ResourceType == "Document" && p.FrameID == tab.id
	// A page cannot replace the challenge that is being answered with another site's.
	old := tab.challenge
	if old == nil || top || old.Realm == realm && refused && !old.Refused && !old.TopLevel {
		tab.challenge = &Challenge{
			Realm: realm, Tab: tab, Scheme: p.AuthChallenge.Scheme, URL: p.Request.URL,
			TopLevel: top, Reloads: top && p.Request.Method == http.MethodGet, Refused: refused,
		}
		c.announce(tab.challenge)
	}
}

// HasLogin reports whether the request's context has a login for its origin.
func (r *Request) HasLogin() bool {
	r.context.browser.mu.Lock()
	defer r.context.browser.mu.Unlock()
	for realm := range r.context.logins {
		if realm.Origin == site.Origin(r.URL) {
			return true
		}
	}
	return false
}

// keepChallenge is for a tab with a new document, which drops its challenge unless it is the 401 that came with it.
func (t *Tab) keepChallenge(url string) {
	url, _, _ = strings.Cut(url, "#")
	c := t.challenge
	if c != nil && c.TopLevel && !c.committed && c.URL == url {
		c.committed = true
	} else {
		t.challenge = nil
	}
}

// AnswerChallenge closes the tab's challenge. A login, unless it is nil, goes to that realm whenever it asks, until it is refused.
func (t *Tab) AnswerChallenge(challenge *Challenge, login *Login) {
	defer t.lock()()
	if t.challenge == challenge {
		t.challenge = nil
	}
	if login == nil {
		return
	}
	c := t.context
	if c.logins == nil || len(c.logins) >= maxLogins {
		c.logins = map[Realm]Login{}
	}
	c.logins[challenge.Realm] = *login
}
