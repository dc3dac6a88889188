// Package site serves the benchmarks' pages on loopback, and does on them what an agent would.
package site

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path"
	"path/filepath"

	"github.com/dragonhead/dragon-head/bench/internal/tool"
)

// CounterQuery asks for a page with a counter at its end. A click on the counter's button changes one line.
const CounterQuery = "counter"

// Small is the name of a page of 40 links that every site has.
const Small = "40-links.html"

const counter = `<div style="position:fixed;top:0;left:0;z-index:2147483647;background:white;color:black">` +
	`<button id="bench-counter" onclick="this.nextSibling.textContent=` + "`Items in the basket: ${this.value=+this.value+1}.`" + `">Add one</button>` +
	`<p>Items in the basket: 0.</p></div>`

var button = tool.Button{CSS: "#bench-counter", Name: "Add one"}

// Main serves pages while a benchmark runs, and exits with status 1 if that returns an error.
func Main(pages http.HandlerFunc, run func(context.Context, tool.Setup) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	server := httptest.NewServer(pages)
	setup, err := tool.NewSetup(server.URL)
	if err == nil {
		err = run(ctx, setup)
	}
	server.Close()
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
		os.Exit(1)
	}
}

// Folder serves a folder, its pages as UTF-8, and the small page and the form.
func Folder(dir string) http.HandlerFunc {
	folder, notes := os.DirFS(dir), &notebook{}
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == formPath {
			notes.ServeHTTP(w, r)
			return
		}
		page, err := fs.ReadFile(folder, r.URL.Path[1:])
		if r.URL.Path[1:] == Small {
			page, err = small(), nil
		}
		if err != nil || path.Ext(r.URL.Path) != ".html" {
			http.FileServerFS(folder).ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(page) //nolint:gosec // serving the operator's pages is the job
		if r.URL.RawQuery == CounterQuery {
			_, _ = io.WriteString(w, counter)
		}
	}
}

func small() []byte {
	return append([]byte("<!doctype html><title>Catalogue</title><h1>Catalogue</h1>"), links()...)
}

func links() []byte {
	page := []byte("<ul>")
	for i := range 40 {
		page = fmt.Appendf(page, `<li><a href="/products/%d">Product %[1]d</a>`, i+1)
	}
	return append(page, "</ul>"...)
}

// Visit is a tool on a page with a counter.
type Visit struct {
	tool   tool.Tool
	clicks int
}

// Open returns all that an agent must read to know a page to its end.
func Open(ctx context.Context, t tool.Tool, url string) (*Visit, tool.Result, error) {
	v := &Visit{tool: t}
	r, err := t.Open(ctx, url+"?"+CounterQuery)
	if err == nil {
		r, err = v.see(ctx, r)
	}
	return v, r, err
}

// Click returns all that an agent must read to click and learn what changed.
func (v *Visit) Click(ctx context.Context) (tool.Result, error) {
	v.clicks++
	r, err := v.tool.Click(ctx, button)
	if err != nil {
		return r, err
	}
	return v.see(ctx, r)
}

// see allows one read, since the counter changes before a click returns.
func (v *Visit) see(ctx context.Context, r tool.Result) (tool.Result, error) {
	return readUntil(ctx, v.tool, r, fmt.Sprintf("Items in the basket: %d.", v.clicks), 1)
}

// readUntil adds reads of the page to r until it shows a line. It fails if the last read that it may make fails, or lacks the line.
func readUntil(ctx context.Context, t tool.Tool, r tool.Result, line string, limit int) (_ tool.Result, err error) {
	for reads := 0; !r.Shows(line); reads++ {
		if reads == limit {
			return r, errors.Join(fmt.Errorf("no result shows %q", line), err)
		}
		var page tool.Result
		page, err = t.Read(ctx)
		r = r.Plus(page)
	}
	return r, err
}
