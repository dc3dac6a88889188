package inputs

import (
	"cmp"
	"slices"
)

// The ways of signing in, as events.Request.SignedIn names them.
const (
	ByPassword = "password"
	ByProfile  = "profile"
	ByTakeover = "takeover"
	ByHTTP     = "http"
	ByLink     = "link"
)

// maxSites bounds the sites that are told apart. Past it, the session counts as signed in everywhere.
const maxSites = 10_000

// SignIn notes that the session may have an account's authority on some sites.
func (r *Record) SignIn(how string, sites ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.signIn(how, sites)
}

func (r *Record) signIn(how string, sites []string) {
	for _, site := range sites {
		// A token in a link says least: most are for tracking.
		if site != "" && len(r.signedIn) < maxSites && cmp.Or(r.signedIn[site], ByLink) == ByLink {
			r.signedIn[site] = how
		}
	}
}

// enterPassword counts a password as signing in as soon as it is typed, since a page can send it in ways that show nothing.
func (r *Record) enterPassword(e *edit, sites []string) {
	if e.signedIn == "" {
		e.signedIn = cmp.Or(r.how(sites), notYet)
	}
	r.signIn(ByPassword, sites)
}

const notYet = "not yet"

func (r *Record) how(sites []string) string {
	if len(r.signedIn) >= maxSites {
		return ByLink
	}
	for _, site := range sites {
		if how := r.signedIn[site]; how != "" {
			return how
		}
	}
	return ""
}

// SignedIn says how the session has signed in to any of some sites, or "". While a document holds
// a password that has not been sent, and withPassword is set, it is the answer from before that was typed.
func (r *Record) SignedIn(document string, withPassword bool, sites ...string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.find(document); d != nil && withPassword && slices.ContainsFunc(d.edits, func(e *edit) bool { return e.signedIn == notYet }) {
		return ""
	}
	return r.how(sites)
}

// Anywhere reports whether the session has signed in to any site.
func (r *Record) Anywhere() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.signedIn) > 0
}

// Started says that a document has sent the session's first password for its site.
func (r *Record) Started(document string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.find(document); d != nil {
		d.fresh = true
	}
}

// Fresh reports whether a document has had no input since Started.
func (r *Record) Fresh(document string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.find(document)
	return d != nil && d.fresh
}
