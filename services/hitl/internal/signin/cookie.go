package signin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/plainjson"
)

// A cookie's value is version.payload.signature.
const cookieVersion = "v1"

var encoding = base64.RawURLEncoding

type payload[T any] struct {
	Expires time.Time `json:"expires"`
	Value   T         `json:"value"`
}

// sign authenticates parts for this console and one purpose.
func (a *Auth) sign(purpose string, parts ...string) string {
	mac := hmac.New(sha256.New, a.key)
	for _, part := range append([]string{a.origin, purpose}, parts...) {
		fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return encoding.EncodeToString(mac.Sum(nil))
}

// cookieName differs by port, since two consoles on one host share a browser's cookies.
func (a *Auth) cookieName(kind string) string {
	sum := sha256.Sum256([]byte(a.origin))
	name := fmt.Sprintf("dragon-head-%s-%x", kind, sum[:4])
	if a.secure {
		return "__Host-" + name
	}
	return name
}

// putCookie sets a cookie, or removes it if life is negative. It is Lax so that a link in a chat message arrives signed in.
func (a *Auth) putCookie(w http.ResponseWriter, kind, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure follows the scheme of console.url
		Name: a.cookieName(kind), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: a.secure, SameSite: http.SameSiteLaxMode,
	})
}

func (a *Auth) dropCookie(w http.ResponseWriter, kind string) { a.putCookie(w, kind, "", -time.Second) }

func (a *Auth) setCookie(w http.ResponseWriter, kind string, value any, life time.Duration) {
	a.putCookie(w, kind, a.seal(kind, value, time.Now().Add(life)), life)
}

// seal signs a value for one kind of use.
func (a *Auth) seal(kind string, value any, expires time.Time) string {
	// Escaping HTML would let a long query outgrow a cookie.
	data, _ := plainjson.Marshal(payload[any]{expires, value}) // strings and times
	body := cookieVersion + "." + encoding.EncodeToString(data)
	return body + "." + a.sign("cookie", kind, body)
}

// unseal returns a value that is genuine and has not expired.
func unseal[T any](a *Auth, kind, sealed string) (value T, ok bool) {
	parts := strings.Split(sealed, ".")
	if len(parts) != 3 || parts[0] != cookieVersion || !hmac.Equal([]byte(parts[2]), []byte(a.sign("cookie", kind, parts[0]+"."+parts[1]))) {
		return value, false
	}
	var p payload[T]
	if data, err := encoding.DecodeString(parts[1]); err != nil || json.Unmarshal(data, &p) != nil || !time.Now().Before(p.Expires) {
		return value, false
	}
	return p.Value, true
}

// readCookie returns the first genuine, unexpired cookie of a kind. A server on another port can add others of that name.
func readCookie[T any](a *Auth, r *http.Request, kind string) (value T, ok bool) {
	for _, c := range r.CookiesNamed(a.cookieName(kind)) {
		if value, ok = unseal[T](a, kind, c.Value); ok {
			break
		}
	}
	return value, ok
}
