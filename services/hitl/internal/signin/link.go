package signin

import (
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	linkPath   = "/signin/link"
	linkLife   = 15 * time.Minute
	maxLinks   = 16     // unused at once; another one ends the oldest
	nextCookie = "next" // the page that was asked for, kept while its reader fetches a link
)

// Link makes a link that signs the owner in once, at this process, within 15 minutes. It is "" with no owner.
func (a *Auth) Link() string {
	if a.owner == "" {
		return ""
	}
	return a.origin + linkPath + "?code=" + a.links.issue()
}

// showLink shows a button and does not look at the code, so fetching a link for a preview neither spends it nor signs in.
func (a *Auth) showLink(w http.ResponseWriter, _ *http.Request) {
	render(w, http.StatusOK, page{Confirm: true})
}

func (a *Auth) byLink(w http.ResponseWriter, r *http.Request) {
	next, _ := readCookie[string](a, r, nextCookie)
	if !a.attempt(w, r, wayLink, next) {
		return
	}
	if a.links.spend(r.URL.Query().Get("code")) {
		a.dropCookie(w, nextCookie)
		a.admit(w, r, wayLink, a.owner, next)
		return
	}
	s, _ := readCookie[session](a, r, sessionCookie)
	if valid, _ := a.valid(r.Context(), s); valid {
		a.redirect(w, "/") // the same link, opened again by whoever used it; their browser has the key
		return
	}
	a.log.Warn("refused a console sign-in", "way", wayLink, "from", r.RemoteAddr)
	a.choices(w, http.StatusUnauthorized, next, "That link has been used or has expired.")
}

type links struct {
	mu     sync.Mutex
	unused []link
}

type link struct {
	digest  [sha256.Size]byte
	expires time.Time
}

func (l *links) issue() (code string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	code = rand.Text()
	l.unused = append(l.unused, link{sha256.Sum256([]byte(code)), time.Now().Add(linkLife)})
	l.unused = l.unused[max(0, len(l.unused)-maxLinks):]
	return code
}

func (l *links) spend(code string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	digest := sha256.Sum256([]byte(code))
	i := slices.IndexFunc(l.unused, func(k link) bool { return k.digest == digest && time.Now().Before(k.expires) })
	if i < 0 {
		return false
	}
	l.unused = slices.Delete(l.unused, i, i+1)
	return true
}
