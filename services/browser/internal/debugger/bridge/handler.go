package bridge

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
)

func (b *Bridge) serveHTTP(w http.ResponseWriter, r *http.Request) {
	defer func() {
		if recover() != nil { // its value could hold what must not be logged
			b.log.Error("the CDP bridge failed on a request; please report this as a bug")
			fail(w, errInternal)
		}
	}()
	if err := b.handle(w, r); err != nil {
		fail(w, failureOf(err))
	}
}

func (b *Bridge) handle(w http.ResponseWriter, r *http.Request) error {
	if r.ProtoMajor != 1 || !strings.HasPrefix(r.RequestURI, "/") {
		return errMalformed
	}
	path, err := b.authorize(r)
	if err != nil {
		return err
	}
	if r.ContentLength != 0 {
		return errBody
	}
	ctx, cancel := context.WithTimeout(b.life, b.times.Upstream)
	defer cancel()
	return b.route(ctx, w, r, strings.TrimSuffix(path, "/"))
}

func fail(w http.ResponseWriter, f *failure) {
	respond(w, f.status, map[string]any{"error": map[string]string{"code": f.code, "message": f.message}})
}

func respond(w http.ResponseWriter, status int, value any) {
	body, _ := json.Marshal(value) // maps, structs and strings
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client may have gone
}
