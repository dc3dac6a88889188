package signin

import (
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"golang.org/x/oauth2"

	"github.com/dragonhead/dragon-head/internal/termtext"
)

const (
	callbackPath = "/signin/callback"
	flowCookie   = "flow"
	flowLife     = 10 * time.Minute
	maxProblem   = 300 // characters of a provider's error in the log
)

// flow is a sign-in that is away at the provider. Its cookie ties the answer to the browser that asked.
type flow struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
	Next     string `json:"next"`
}

func (d *Door) toProvider(w http.ResponseWriter, r *http.Request) {
	f := flow{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: destination(r.URL.Query().Get("next"))}
	if !d.attempt(w, r, wayOIDC, f.Next) {
		return
	}
	address, err := d.provider.authURL(r.Context(), f)
	if err != nil {
		d.log.Warn("cannot reach console.oidc_issuer", "reason", termtext.Line(err.Error(), maxProblem))
		d.choices(w, http.StatusBadGateway, f.Next, "The sign-in provider did not answer as expected. Try again; the console's log has the cause.")
		return
	}
	d.attempts.forgive(wayOIDC, r)
	d.setCookie(w, flowCookie, f, flowLife)
	w.Header().Set("Location", address)
	w.WriteHeader(http.StatusSeeOther)
}

func (d *Door) byProvider(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	f, ok := readCookie[flow](d, r, flowCookie)
	if !ok || query.Get("state") != f.State {
		d.choices(w, http.StatusUnauthorized, f.Next, "That sign-in took too long, or began in another browser or tab. Start again.")
		return
	}
	d.dropCookie(w, flowCookie)
	if !d.attempt(w, r, wayOIDC, f.Next) {
		return
	}
	email, err := d.provider.identify(r.Context(), f, query)
	status := http.StatusForbidden
	var problem string
	switch {
	case err == nil:
		d.admit(w, r, wayOIDC, email, f.Next)
		return
	case errors.Is(err, errUnverified):
		problem = "The provider gave no verified email address for your account, and the console needs one."
	case errors.Is(err, errNotReviewer):
		problem = email + " is not a reviewer. Ask to be added to console.oidc_reviewers."
	default:
		status, problem = http.StatusUnauthorized, "The provider did not sign you in. Try again; the console's log has the cause."
	}
	d.log.Warn("refused a console sign-in", "way", wayOIDC, "from", r.RemoteAddr, "reason", termtext.Line(err.Error(), maxProblem))
	d.choices(w, status, f.Next, problem)
}
