package signin

import (
	"cmp"
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A browser sends a host's cookies to all its ports, so a cookie is only half of a sign-in. The other half is the key, which is
// also the CSRF token. A change carries it in its form or a header. A page has it in its address, and so its links, pictures and
// streams have it in their Referer, which goes to no other origin.
const keyParameter = "key"

// withKey puts a key in a path's query, or with "" takes it out.
func withKey(target, key string) string {
	path, query, _ := strings.Cut(target, "?")
	parameters := slices.DeleteFunc(strings.Split(query, "&"), func(p string) bool { return p == "" || strings.HasPrefix(p, keyParameter+"=") })
	if key != "" {
		parameters = append(parameters, keyParameter+"="+key)
	}
	return strings.TrimSuffix(path+"?"+strings.Join(parameters, "&"), "?")
}

// sentKey is the key that r carries. A change's form must have been parsed.
func (a *Auth) sentKey(r *http.Request) string {
	header := r.Header.Get("X-CSRF-Token")
	if !reads(r) {
		return cmp.Or(header, r.PostForm.Get("csrf"))
	}
	// Otherwise another server could set its own sign-in's cookie, and link or redirect to that sign-in's key.
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" {
		return ""
	}
	var referred string
	if from, err := url.Parse(r.Referer()); err == nil && strings.HasPrefix(r.Referer(), a.origin+"/") {
		referred = from.Query().Get(keyParameter)
	} else if r.Referer() != "" {
		return header
	}
	return cmp.Or(header, r.URL.Query().Get(keyParameter), referred)
}

// session finds the sign-in for which r has both the cookie and the key.
func (a *Auth) session(r *http.Request) (session, bool) {
	key := []byte(a.sentKey(r))
	for _, c := range r.CookiesNamed(a.cookieName(sessionCookie)) {
		if s, ok := unseal[session](a, sessionCookie, c.Value); ok && subtle.ConstantTimeCompare(key, []byte(a.csrf(s))) == 1 {
			return s, true
		}
	}
	return session{}, false
}
