package demo

import (
	"context"
	_ "embed"
	"errors"
	"html/template"
	"io"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"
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
type site struct {
	expenses atomic.Int32
	arrived  func(count int32) // optional
}

// ServeSite serves the site alone until ctx ends, and writes a line to out for each expense.
func ServeSite(ctx context.Context, addr string, out io.Writer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	report := log.New(out, "", 0)
	report.Printf("The expense site is at http://%s. Sign in as %s with the password %s", listener.Addr(), email, password)
	s := site{arrived: func(count int32) { report.Printf("Expenses that have reached the site: %d", count) }}
	server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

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
		if count := s.expenses.Add(1); s.arrived != nil {
			s.arrived(count)
		}
		show(w, "done", r.FormValue("amount"))
	})
	return http.MaxBytesHandler(mux, 1<<20)
}
