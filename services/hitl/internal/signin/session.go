package signin

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"
)

const (
	sessionCookie = "session"
	sessionLife   = 12 * time.Hour
	resumeKind    = "resume"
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
	Aliases  []string  `json:"aliases,omitempty"`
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

// Aliases lists the account and the groups of whoever sent the request, if a provider signed them in.
func Aliases(ctx context.Context) []string {
	if v, ok := ctx.Value(visitKey{}).(visit); ok && v.Way == wayOIDC {
		return v.auth.provider.listed(v.Aliases)
	}
	return nil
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
	if ok {
		ok, _ = v.auth.valid(ctx, v.session) // the next request reports the error
	}
	return ok
}

// Resume is the whole sign-in, for a page to keep in its origin's storage, which no other port can read or write.
func Resume(ctx context.Context) string {
	if v, ok := ctx.Value(visitKey{}).(visit); ok {
		return v.auth.seal(resumeKind, v.session, v.Began.Add(sessionLife))
	}
	return ""
}

func (a *Auth) csrf(s session) string { return a.sign("csrf", s.ID) }

// basis is a fingerprint of the setting that lets a reviewer in by one way, or "" if none does.
// A sign-in ends when its basis changes.
func (a *Auth) basis(s session) string {
	way, reviewer := s.Way, s.Reviewer
	switch {
	case reviewer == "":
	case way == wayLink && reviewer == a.owner:
		return a.sign("basis", way, reviewer)
	case way == wayToken && a.tokens[reviewer] != "":
		return a.sign("basis", way, reviewer, a.tokens[reviewer])
	case way == wayOIDC && a.provider != nil && a.provider.admits(reviewer, s.Aliases):
		return a.sign("basis", way, reviewer, a.provider.Issuer, a.provider.ClientID)
	}
	return ""
}

// valid reports whether a sign-in is still good. An error means that this cannot be known now.
func (a *Auth) valid(ctx context.Context, s session) (bool, error) {
	if s.Basis == "" || s.Basis != a.basis(s) || time.Since(s.Began) >= sessionLife {
		return false, nil
	}
	ended, err := a.ended.has(ctx, s)
	return !ended && err == nil, err
}

// admit signs a reviewer in, in place of their own earlier sign-in in that browser, and sends them on to next.
func (a *Auth) admit(w http.ResponseWriter, r *http.Request, way, reviewer, next string, aliases ...string) {
	if old, ok := readCookie[session](a, r, sessionCookie); ok && old.Reviewer == reviewer {
		_ = a.ended.add(r.Context(), old) // its cookie is replaced either way
	}
	a.attempts.forgive(way, r)
	s := session{ID: rand.Text(), Reviewer: reviewer, Aliases: aliases, Way: way, Began: time.Now()}
	s.Basis = a.basis(s)
	a.log.Info("signed in to the console", "reviewer", reviewer, "way", way, "from", r.RemoteAddr, "aliases", aliases)
	a.enter(w, r, s, next)
}

// enter gives a browser both halves of a sign-in.
func (a *Auth) enter(w http.ResponseWriter, r *http.Request, s session, next string) {
	a.setCookie(w, sessionCookie, s, sessionLife-time.Since(s.Began))
	if next = withKey(destination(next), a.csrf(s)); a.foreign(r) {
		// A key counts only when a page of our own leads to it.
		render(w, http.StatusOK, page{Entered: s.Reviewer, Next: next})
		return
	}
	a.redirect(w, next)
}

// resume takes what Resume gave. It brings back a sign-in whose key is not in the address, or whose cookie another server has replaced.
func (a *Auth) resume(w http.ResponseWriter, r *http.Request) {
	if !parseForm(w, r) {
		return
	}
	next := r.PostForm.Get("next")
	s, _ := unseal[session](a, resumeKind, r.PostForm.Get("resume"))
	if valid, err := a.valid(r.Context(), s); err != nil {
		a.unavailable(w, err)
	} else if valid {
		a.enter(w, r, s, next)
	} else {
		a.choices(w, http.StatusUnauthorized, next, "Your sign-in has ended.")
	}
}

func (a *Auth) signOut(w http.ResponseWriter, r *http.Request) {
	v, _ := r.Context().Value(visitKey{}).(visit)
	if err := a.ended.add(r.Context(), v.session); err != nil {
		a.unavailable(w, err)
		return
	}
	a.dropCookie(w, sessionCookie)
	a.log.Info("signed out of the console", "reviewer", v.Reviewer)
	a.redirect(w, "/signin")
}

func (a *Auth) unavailable(w http.ResponseWriter, err error) {
	a.log.Warn("cannot reach the console's sign-outs", "error", err)
	http.Error(w, "The console cannot reach its record of sign-outs, so nothing was done. Try again.", http.StatusServiceUnavailable)
}
