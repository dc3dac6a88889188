package console

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

// maxText is how much of one borrowed text is shown, in characters.
const maxText = 2000

//go:embed pages
var pageFiles embed.FS

// pages are parsed at their first use, since every command of the program would otherwise wait for that.
var pages = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(pageFuncs).ParseFS(pageFiles, "pages/*.html"))
})

var pageFuncs = template.FuncMap{
	// Besides being escaped, borrowed text loses the characters that could hide or reorder its neighbours.
	"text":   func(s string) string { return termtext.Line(s, maxText) },
	"short":  func(s string) string { return termtext.Line(s, 120) },
	"action": plain.Action, "host": plain.Host, "hostOf": plain.HostOf, "money": plain.Money, "needs": plain.Needs,
	"covers": plain.Covers, "offered": reach.Offered, "does": plain.Does, "why": plain.Why,
	"trigger": plain.Trigger,
	"whole":   whole,
	"join":    strings.Join,
	"stamp":   func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"maxNote": func() int { return review.MaxNote },
	"within":  func(p page, data any) page { p.Data = data; return p },
}

// page is what every template gets.
type page struct {
	Name, Title    string
	Reviewer, CSRF string
	Resume         string
	Waiting        int
	Now            time.Time
	Data           any
}

func (c *Console) render(w http.ResponseWriter, r *http.Request, name, title string, data any) error {
	return c.renderStatus(w, r, http.StatusOK, page{Name: name, Title: title, Data: data})
}

func (c *Console) renderStatus(w http.ResponseWriter, r *http.Request, status int, p page) error {
	p.Reviewer, p.CSRF, p.Now = signin.Reviewer(r.Context()), signin.CSRF(r.Context()), time.Now()
	p.Resume = signin.Resume(r.Context())
	p.Waiting = len(c.pending(r.Context())) + len(c.takeovers(r.Context()))
	var out bytes.Buffer
	if err := pages().ExecuteTemplate(&out, p.Name, p); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = out.WriteTo(w) // the reviewer has gone
	return nil
}

// problem is an error that is the request's, and not the console's.
type problem struct {
	error
	status int
}

func notFound(message string) error { return problem{errors.New(message), http.StatusNotFound} }
func refused(err error) error       { return problem{err, http.StatusConflict} }

func (c *Console) fail(w http.ResponseWriter, r *http.Request, err error) {
	p, known := errors.AsType[problem](err)
	if !known {
		p.status = http.StatusServiceUnavailable
		if r.Context().Err() == nil {
			c.log.WarnContext(r.Context(), "the console could not answer", "route", r.Pattern, "error", err)
		}
	}
	_ = c.renderStatus(w, r, p.status, page{Name: "problem", Title: "Not done", Data: err.Error()}) // there is nothing simpler to try
}
