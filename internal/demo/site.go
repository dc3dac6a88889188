package demo

import (
	_ "embed"
	"html/template"
	"net/http"
	"sync/atomic"
)

var (
	//go:embed site/pages.html
	pagesHTML string
	//go:embed site/policy.json
	policyJSON []byte
)

// The demo's made-up account. None of it may show in the trail.
const (
	email    = "demo.user@example.com"
	password = "correct-horse-battery"
	card     = "4242 4242 4242 4242"
)

// site is a small expense system that counts the expenses that reach it.
type site struct{ expenses atomic.Int32 }

func (s *site) handler() http.Handler {
	pages := template.Must(template.New("").Parse(pagesHTML))
	show := func(w http.ResponseWriter, name string, data any) {
		_ = pages.ExecuteTemplate(w, name, data) // the browser has gone
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { show(w, "login", nil) })
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("email") != email || r.FormValue("password") != password {
			http.Error(w, "Wrong email or password", http.StatusForbidden)
			return
		}
		show(w, "expense", email)
	})
	mux.HandleFunc("POST /expenses", func(w http.ResponseWriter, r *http.Request) {
		s.expenses.Add(1)
		show(w, "done", r.FormValue("amount"))
	})
	return http.MaxBytesHandler(mux, 1<<20)
}
