package main

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
)

// counter is added to a page that is asked for with counterQuery. A click on its button changes one line.
const (
	counter = `<div style="position:fixed;top:0;left:0;z-index:2147483647;background:white;color:black">` +
		`<button id="bench-counter" onclick="this.nextSibling.textContent='Items in the basket: 1'">Add one</button><p>Items in the basket: 0</p></div>`
	counterQuery   = "counter"
	counterButton  = "#bench-counter"
	counterChanged = "Items in the basket: 1"
)

// serve serves a folder on loopback, its pages as UTF-8.
func serve(folder fs.FS) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, err := fs.ReadFile(folder, r.URL.Path[1:])
		if err != nil || path.Ext(r.URL.Path) != ".html" {
			http.FileServerFS(folder).ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(page) //nolint:gosec // serving the operator's pages is the job
		if r.URL.RawQuery == counterQuery {
			_, _ = io.WriteString(w, counter)
		}
	}))
}
