package signin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

func (a *Auth) byToken(w http.ResponseWriter, r *http.Request) {
	if !parseForm(w, r) {
		return
	}
	next := r.PostForm.Get("next")
	if !a.attempt(w, r, wayToken, next) {
		return
	}
	if reviewer := a.holder(strings.TrimSpace(r.PostForm.Get("token"))); reviewer != "" {
		a.admit(w, r, wayToken, reviewer, next)
		return
	}
	a.log.Warn("refused a console sign-in", "way", wayToken, "from", r.RemoteAddr)
	a.choices(w, http.StatusUnauthorized, next, "That is not a reviewer's token. Paste the token alone, without your name.")
}

// holder names the reviewer who has a token, in a time that says nothing about any token.
func (a *Auth) holder(token string) (reviewer string) {
	sent := sha256.Sum256([]byte(token))
	for name, known := range a.tokens {
		if sum := sha256.Sum256([]byte(known)); subtle.ConstantTimeCompare(sent[:], sum[:]) == 1 {
			reviewer = name
		}
	}
	return reviewer
}
