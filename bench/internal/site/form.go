package site

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/dragonhead/dragon-head/bench/internal/tool"
)

const (
	formPath = "/notes"
	// maxReads is how often a tool may read a page that its click has not yet replaced.
	maxReads = 20
)

var saveButton = tool.Button{CSS: "#save", Name: "Save note"}

// notebook is a page with a form and 40 links. It counts what is posted to it, and redirects to itself.
type notebook struct{ saved atomic.Int64 }

func (n *notebook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodPost:
		n.saved.Add(1)
		http.Redirect(w, r, formPath, http.StatusSeeOther)
		return
	case r.URL.RawQuery == "new":
		n.saved.Store(0)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = fmt.Fprintf(w, `<!doctype html><title>Notes</title><h1>Notes</h1><p>Notes saved: %d.</p><form method=post action=%s>`+
		`<label>Note <input name=note value="Call the supplier"></label> <button id=save>Save note</button></form>%s`, n.saved.Load(), formPath, links())
}

// Form is a tool on the page with the form.
type Form struct {
	tool  tool.Tool
	saved int
}

// OpenForm opens the form and submits it once. Dragon Head must hold that write, which is then approved for always.
func OpenForm(ctx context.Context, t tool.Tool, origin string) (*Form, error) {
	f := &Form{tool: t}
	r, err := t.Open(ctx, origin+formPath+"?new")
	if err == nil {
		_, err = f.see(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	f.saved++
	r, err = t.Click(ctx, saveButton)
	ours, guarded := t.(*tool.Ours)
	if err == nil && guarded {
		r, err = ours.AllowAlways(ctx, r)
	}
	if err == nil {
		_, err = f.see(ctx, r)
	}
	return f, err
}

// Submit returns all that an agent must read to submit the form and see that the site took it, once.
func (f *Form) Submit(ctx context.Context) (tool.Result, error) {
	f.saved++
	r, err := f.tool.Click(ctx, saveButton)
	if err != nil {
		return r, err
	}
	return f.see(ctx, r)
}

// see allows several reads, since a tool's click may not wait for the next page.
func (f *Form) see(ctx context.Context, r tool.Result) (tool.Result, error) {
	return readUntil(ctx, f.tool, r, fmt.Sprintf("Notes saved: %d.", f.saved), maxReads)
}
