package signin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

func (d *Door) byToken(w http.ResponseWriter, r *http.Request) {
	if !parseForm(w, r) {
		return
	}
	next := r.PostForm.Get("next")
	if !d.attempt(w, r, wayToken, next) {
		return
	}
	if reviewer := d.holder(strings.TrimSpace(r.PostForm.Get("token"))); reviewer != "" {
		d.admit(w, r, wayToken, reviewer, next)
		return
	}
	d.log.Warn("refused a console sign-in", "way", wayToken, "from", r.RemoteAddr)
	d.choices(w, http.StatusUnauthorized, next, "That is not a reviewer's token. Paste the token alone, without your name.")
}

// holder names the reviewer who has a token, in a time that says nothing about any token.
func (d *Door) holder(token string) (reviewer string) {
	sent := sha256.Sum256([]byte(token))
	for name, known := range d.tokens {
		if sum := sha256.Sum256([]byte(known)); subtle.ConstantTimeCompare(sent[:], sum[:]) == 1 {
			reviewer = name
		}
	}
	return reviewer
}
