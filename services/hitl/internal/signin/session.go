package signin

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	sessionCookie = "session"
	sessionLife   = 12 * time.Hour
	maxEnded      = 100 // sign-outs remembered one by one, for each reviewer
)

// The ways to sign in.
const (
	wayLink  = "link"
	wayToken = "token"
	wayOIDC  = "oidc"
)

// session is one sign-in. It lives in the cookie, so every replica knows it.
type session struct {
	ID       string    `json:"id"`
	Reviewer string    `json:"reviewer"`
	Way      string    `json:"way"`
	Basis    string    `json:"basis"`
	Began    time.Time `json:"began"`
}

type visitKey struct{}

type visit struct {
	auth *Auth
	session
}

// Reviewer names who sent the request that ctx belongs to, or is "" outside Guard's private handler.
func Reviewer(ctx context.Context) string {
	v, _ := ctx.Value(visitKey{}).(visit)
	return v.Reviewer
}

// CSRF is what every request but a GET must carry, as the form field csrf or the header X-CSRF-Token.
func CSRF(ctx context.Context) string {
	if v, ok := ctx.Value(visitKey{}).(visit); ok {
		return v.auth.csrf(v.session)
	}
	return ""
}

// Valid reports whether the request's sign-in is still good. A long-lived stream asks before each message.
func Valid(ctx context.Context) bool {
	v, ok := ctx.Value(visitKey{}).(visit)
	return ok && v.auth.valid(v.session)
}

func (a *Auth) csrf(s session) string { return a.sign("csrf", s.ID) }

// basis is a fingerprint of the setting that lets a reviewer in by one way, or "" if none does.
// A sign-in ends when its basis changes.
func (a *Auth) basis(way, reviewer string) string {
	switch {
	case reviewer == "":
	case way == wayLink && reviewer == a.owner:
		return a.sign("basis", way, reviewer)
	case way == wayToken && a.tokens[reviewer] != "":
		return a.sign("basis", way, reviewer, a.tokens[reviewer])
	case way == wayOIDC && a.provider != nil && a.provider.admits(reviewer):
		return a.sign("basis", way, reviewer, a.provider.Issuer, a.provider.ClientID)
	}
	return ""
}

func (a *Auth) valid(s session) bool {
	return s.Basis != "" && s.Basis == a.basis(s.Way, s.Reviewer) && time.Since(s.Began) < sessionLife && !a.ended.has(s)
}

func (a *Auth) session(r *http.Request) (session, bool) {
	s, ok := readCookie[session](a, r, sessionCookie)
	return s, ok && a.valid(s)
}

// admit signs a reviewer in, in place of whoever was, and sends them on to next.
func (a *Auth) admit(w http.ResponseWriter, r *http.Request, way, reviewer, next string) {
	if old, ok := a.session(r); ok {
		a.ended.add(old)
	}
	a.attempts.forgive(way, r)
	s := session{ID: rand.Text(), Reviewer: reviewer, Way: way, Basis: a.basis(way, reviewer), Began: time.Now()}
	a.setCookie(w, sessionCookie, s, sessionLife)
	a.log.Info("signed in to the console", "reviewer", reviewer, "way", way, "from", r.RemoteAddr)
	a.redirect(w, destination(next))
}

func (a *Auth) signOut(w http.ResponseWriter, r *http.Request) {
	v, _ := r.Context().Value(visitKey{}).(visit)
	a.ended.add(v.session)
	a.dropCookie(w, sessionCookie)
	a.log.Info("signed out of the console", "reviewer", v.Reviewer)
	a.redirect(w, "/signin")
}

// ended is the sign-outs that this process has seen.
type ended struct {
	mu     sync.Mutex
	recent map[string][]session // by reviewer
	floor  map[string]time.Time // stands for those pushed out of recent: no sign-in up to then is good
}

func (e *ended) add(s session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	list := append(e.recent[s.Reviewer], s)
	if len(list) > maxEnded {
		slices.SortFunc(list, func(a, b session) int { return a.Began.Compare(b.Began) })
		e.floor[s.Reviewer], list = list[0].Began, list[1:]
	}
	e.recent[s.Reviewer] = list
}

func (e *ended) has(s session) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return !s.Began.After(e.floor[s.Reviewer]) || slices.ContainsFunc(e.recent[s.Reviewer], func(o session) bool { return o.ID == s.ID })
}
