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
	Link, Token, OIDC bool // the ways on offer
	Confirm           bool // a one-time link was opened
}

func render(w http.ResponseWriter, status int, p page) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = pageTemplate.Execute(w, p) // the reader has gone
}

// choices shows the ways to sign in, below what went wrong if anything did.
func (d *Door) choices(w http.ResponseWriter, status int, next, problem string) {
	render(w, status, page{Error: problem, Next: destination(next), Link: d.owner != "", Token: len(d.tokens) > 0, OIDC: d.provider != nil})
}

func (d *Door) showChoices(w http.ResponseWriter, r *http.Request) {
	next := destination(r.URL.Query().Get("next"))
	if _, ok := d.session(r); ok {
		d.redirect(w, next)
		return
	}
	if d.owner != "" {
		d.setCookie(w, nextCookie, next, linkLife)
	}
	d.choices(w, http.StatusOK, next, "")
}
