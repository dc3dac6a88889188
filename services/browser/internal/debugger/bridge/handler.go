package bridge

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// connKey finds a request's [conn] in its context.
type connKey struct{}

// exchange is one request and the means to answer it.
type exchange struct {
	conn    *conn
	writer  http.ResponseWriter
	request *http.Request
}

func (b *Bridge) serveHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{r.Context().Value(connKey{}).(*conn), w, r}
	x.conn.handled.Store(true)
	defer func() {
		if recover() != nil { // its value could hold what must not be logged
			b.log.Error("the CDP bridge failed on a request; please report this as a bug")
			b.fail(x, errInternal)
		}
	}()
	if err := b.handle(x); err != nil {
		b.fail(x, failureOf(err))
	}
}

func (b *Bridge) handle(x *exchange) error {
	if x.request.ProtoMajor != 1 || !strings.HasPrefix(x.request.RequestURI, "/") {
		return errMalformed
	}
	path, err := b.authorize(x.request)
	if err != nil {
		return err
	}
	if x.request.ContentLength != 0 {
		return errBody
	}
	ctx, cancel := context.WithTimeout(b.life, b.times.Upstream)
	defer cancel()
	return b.route(ctx, x, strings.TrimSuffix(path, "/"))
}

func (b *Bridge) fail(x *exchange, f *failure) {
	if f.allow != "" {
		x.writer.Header().Set("Allow", f.allow)
	}
	b.respond(x, f.status, f)
}

func (b *Bridge) respond(x *exchange, status int, value any) {
	_ = x.conn.SetReadDeadline(time.Now()) // net/http would wait for the rest of a request body
	_ = x.conn.SetWriteDeadline(time.Now().Add(b.times.Closing))
	body := encode(x.writer.Header(), value)
	x.writer.WriteHeader(status)
	_, _ = x.writer.Write(body) // the client may have gone
}

// encode returns a value as a response's body, and sets the headers that every response has.
func encode(header http.Header, value any) []byte {
	body, _ := json.Marshal(value) // maps, structs and strings
	header.Set("Cache-Control", "no-store")
	header.Set("Connection", "close")
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("X-Content-Type-Options", "nosniff")
	return body
}
