package signin

import (
	_ "embed"
	"html/template"
	"net/http"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

type page struct {
	Error, Next       string
	Link, Token, OIDC bool   // the ways on offer
	Confirm           bool   // a one-time link was opened
	Entered           string // the reviewer whom a provider has just signed in
}

func render(w http.ResponseWriter, status int, p page) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = pageTemplate.Execute(w, p) // the reader has gone
}

// choices shows the ways to sign in, below what went wrong if anything did.
func (a *Auth) choices(w http.ResponseWriter, status int, next, problem string) {
	render(w, status, page{Error: problem, Next: destination(next), Link: a.owner != "", Token: len(a.tokens) > 0, OIDC: a.provider != nil})
}

func (a *Auth) showChoices(w http.ResponseWriter, r *http.Request) {
	next := destination(r.URL.Query().Get("next"))
	if a.owner != "" {
		a.setCookie(w, nextCookie, next, linkLife)
	}
	a.choices(w, http.StatusOK, next, "")
}
