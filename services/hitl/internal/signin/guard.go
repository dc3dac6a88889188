package signin

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxBody = 64 << 10
	maxNext = 1024

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Guard serves /signin* and POST /signout itself, passes /assets/ to public, and passes
// the rest to private once the sender is signed in. private must change nothing on a GET.
func (a *Auth) Guard(public, private http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /assets/", public)
	mux.HandleFunc("GET /signin", a.showChoices)
	mux.HandleFunc("POST /signin", a.byToken)
	mux.HandleFunc("POST /signin/resume", a.resume)
	mux.HandleFunc("GET "+linkPath, a.showLink)
	mux.HandleFunc("POST "+linkPath, a.byLink)
	if a.provider != nil {
		mux.HandleFunc("GET /signin/oidc", a.toProvider)
		mux.HandleFunc("GET "+callbackPath, a.byProvider)
	}
	mux.Handle("/signin/", http.NotFoundHandler())
	mux.Handle("POST /signout", a.signedIn(http.HandlerFunc(a.signOut)))
	mux.Handle("/", a.signedIn(private))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cache-Control", "no-store")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin") // under no-referrer, our own forms would send Origin: null
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		switch {
		case a.canonical(r.Host) != a.host:
			http.Error(w, "The console does not answer to this host name. Open it at console.url; a proxy must pass the Host header on.", http.StatusMisdirectedRequest)
		case a.foreign(r) && (!reads(r) || !navigates(r)):
			http.Error(w, "Another site may link to the console, and nothing more.", http.StatusForbidden)
		case r.ContentLength > maxBody:
			tooLarge(w)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			mux.ServeHTTP(w, r)
		}
	})
}

// foreign reports whether a page of another origin sent r. Another port of the
// same host is another origin, though SameSite cookies take it for the same site.
func (a *Auth) foreign(r *http.Request) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	return site != "" && site != "same-origin" && site != "none" || origin != "" && origin != a.origin
}

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// navigates reports whether a person will see the answer as a page.
// Over plain HTTP, browsers send Sec-Fetch-Mode only to loopback.
func navigates(r *http.Request) bool {
	if mode := r.Header.Get("Sec-Fetch-Mode"); mode != "" {
		return mode == "navigate"
	}
	return strings.Contains(r.Header.Get("Accept"), "text/html")
}

func (a *Auth) signedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !reads(r) && !parseForm(w, r) {
			return
		}
		s, _ := a.session(r)
		valid, err := a.valid(r.Context(), s)
		switch {
		case err != nil:
			a.unavailable(w, err)
		case !valid:
			a.turnAway(w, r)
		case reads(r) && navigates(r) && r.URL.Query().Get(keyParameter) != a.csrf(s):
			a.redirect(w, withKey(destination(r.URL.RequestURI()), a.csrf(s)))
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitKey{}, visit{a, s})))
		}
	})
}

// turnAway answers a request that lacks either half of a good sign-in.
func (a *Auth) turnAway(w http.ResponseWriter, r *http.Request) {
	s, _ := readCookie[session](a, r, sessionCookie)
	hasCookie, _ := a.valid(r.Context(), s) // only the wording depends on it
	switch {
	case !reads(r) && hasCookie:
		http.Error(w, "This page is from another sign-in, so nothing was done. Reload it and try again.", http.StatusForbidden)
	case !navigates(r):
		http.Error(w, "Sign in first.", http.StatusUnauthorized)
	case reads(r):
		a.redirect(w, "/signin?next="+url.QueryEscape(withKey(r.URL.RequestURI(), "")))
	default:
		a.choices(w, http.StatusUnauthorized, strings.TrimPrefix(r.Referer(), a.origin), "Your sign-in has ended, so nothing was done. Sign in and try again.")
	}
}

// parseForm reads a form's body and leaves any other kind unread. It answers r itself if it cannot.
func parseForm(w http.ResponseWriter, r *http.Request) bool {
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(maxBody) //nolint:gosec // Guard limits the body
	}
	if err == nil || errors.Is(err, http.ErrNotMultipart) {
		return true
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		tooLarge(w)
	} else {
		http.Error(w, "The form is malformed.", http.StatusBadRequest)
	}
	return false
}

func tooLarge(w http.ResponseWriter) {
	http.Error(w, "The request is larger than 64 KiB.", http.StatusRequestEntityTooLarge)
}

// redirect sends the browser to a path of the console.
func (a *Auth) redirect(w http.ResponseWriter, path string) {
	w.Header().Set("Location", a.origin+path)
	w.WriteHeader(http.StatusSeeOther)
}

// destination is where to go after sign-in: next if it is a page of the console, or else the front page.
func destination(next string) string {
	odd := func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }
	if len(next) > maxNext || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") ||
		strings.HasPrefix(next, "/signin") || strings.ContainsFunc(next, odd) {
		return "/"
	}
	if _, err := url.Parse(next); err != nil {
		return "/"
	}
	next, _, _ = strings.Cut(next, "#")
	return withKey(next, "")
}
