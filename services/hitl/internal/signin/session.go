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
	door *Door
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
		return v.door.csrf(v.session)
	}
	return ""
}

// Valid reports whether the request's sign-in is still good. A long-lived stream asks before each message.
func Valid(ctx context.Context) bool {
	v, ok := ctx.Value(visitKey{}).(visit)
	return ok && v.door.valid(v.session)
}

func (d *Door) csrf(s session) string { return d.sign("csrf", s.ID) }

// basis is a fingerprint of the setting that lets a reviewer in by one way, or "" if none does.
// A sign-in ends when its basis changes.
func (d *Door) basis(way, reviewer string) string {
	switch {
	case reviewer == "":
	case way == wayLink && reviewer == d.owner:
		return d.sign("basis", way, reviewer)
	case way == wayToken && d.tokens[reviewer] != "":
		return d.sign("basis", way, reviewer, d.tokens[reviewer])
	case way == wayOIDC && d.provider != nil && d.provider.admits(reviewer):
		return d.sign("basis", way, reviewer, d.provider.Issuer, d.provider.ClientID)
	}
	return ""
}

func (d *Door) valid(s session) bool {
	return s.Basis != "" && s.Basis == d.basis(s.Way, s.Reviewer) && time.Since(s.Began) < sessionLife && !d.ended.has(s)
}

func (d *Door) session(r *http.Request) (session, bool) {
	s, ok := readCookie[session](d, r, sessionCookie)
	return s, ok && d.valid(s)
}

// admit signs a reviewer in, in place of whoever was, and sends them on to next.
func (d *Door) admit(w http.ResponseWriter, r *http.Request, way, reviewer, next string) {
	if old, ok := d.session(r); ok {
		d.ended.add(old)
	}
	d.attempts.forgive(way, r)
	s := session{ID: rand.Text(), Reviewer: reviewer, Way: way, Basis: d.basis(way, reviewer), Began: time.Now()}
	d.setCookie(w, sessionCookie, s, sessionLife)
	d.log.Info("signed in to the console", "reviewer", reviewer, "way", way, "from", r.RemoteAddr)
	d.redirect(w, destination(next))
}

func (d *Door) signOut(w http.ResponseWriter, r *http.Request) {
	v, _ := r.Context().Value(visitKey{}).(visit)
	d.ended.add(v.session)
	d.dropCookie(w, sessionCookie)
	d.log.Info("signed out of the console", "reviewer", v.Reviewer)
	d.redirect(w, "/signin")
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
	if e.recent == nil {
		e.recent, e.floor = map[string][]session{}, map[string]time.Time{}
	}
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
