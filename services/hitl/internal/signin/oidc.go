package signin

import (
	"crypto/rand"
	"net/http"
	"time"

	"golang.org/x/oauth2"

	"github.com/dragonhead/dragon-head/internal/termtext"
)

const (
	callbackPath = "/signin/callback"
	flowCookie   = "flow"
	flowLife     = 10 * time.Minute
	maxProblem   = 600 // characters of a provider's error in the log
)

// flow is a sign-in that is away at the provider. Its cookie ties the answer to the browser that asked.
type flow struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
	Next     string `json:"next"`
}

func (a *Auth) toProvider(w http.ResponseWriter, r *http.Request) {
	f := flow{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: destination(r.URL.Query().Get("next"))}
	if !a.attempt(w, r, wayOIDC, f.Next) {
		return
	}
	address, err := a.provider.authURL(r.Context(), f)
	if err != nil {
		a.log.Warn("cannot reach console.oidc_issuer", "reason", termtext.Line(err.Error(), maxProblem))
		a.choices(w, http.StatusBadGateway, f.Next, "The sign-in provider did not answer as expected. Try again; the console's log has the cause.")
		return
	}
	a.attempts.forgive(wayOIDC, r)
	a.setCookie(w, flowCookie, f, flowLife)
	w.Header().Set("Location", address)
	w.WriteHeader(http.StatusSeeOther)
}

func (a *Auth) byProvider(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	f, ok := readCookie[flow](a, r, flowCookie)
	if !ok || query.Get("state") != f.State {
		a.choices(w, http.StatusUnauthorized, f.Next, "That sign-in took too long, or began in another browser or tab. Start again.")
		return
	}
	a.dropCookie(w, flowCookie)
	if !a.attempt(w, r, wayOIDC, f.Next) {
		return
	}
	who, err := a.provider.identify(r.Context(), f, query)
	if err != nil {
		a.refuse(w, r, http.StatusUnauthorized, f.Next, err.Error(), "The provider did not sign you in. Try again; the console's log has the cause.")
		return
	}
	aliases := a.provider.listed(who.aliases())
	if problem := a.provider.refusal(who, aliases); problem != "" {
		a.refuse(w, r, http.StatusForbidden, f.Next, problem, problem)
		return
	}
	if who.overage {
		a.log.Warn("a reviewer is signed in without their groups", "reviewer", who.name(), "reason", overageAdvice)
	}
	a.admit(w, r, wayOIDC, who.name(), f.Next, aliases...)
}

// refuse logs why a sign-in failed, and tells the person as much as they may know.
func (a *Auth) refuse(w http.ResponseWriter, r *http.Request, status int, next, reason, problem string) {
	a.log.Warn("refused a console sign-in", "way", wayOIDC, "from", r.RemoteAddr, "reason", termtext.Line(reason, maxProblem))
	a.choices(w, status, next, problem)
}
