package bridge

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

// lingerTime is how long what a client still sends is discarded. Closing on unread bytes would reset the connection, and lose the answer.
const lingerTime = time.Second

// exchange is one connection and its one request.
type exchange struct {
	conn    *net.TCPConn
	reader  *bufio.Reader
	request *http.Request // nil until it has been read
	settled func()        // gives up its place among the pending requests
}

func (b *Bridge) serve(conn *net.TCPConn, admitted bool) {
	defer conn.Close()
	x := &exchange{conn: conn, reader: bufio.NewReader(conn)}
	// However a connection behaves, it holds up a shutdown only so long.
	defer context.AfterFunc(b.life, func() { time.AfterFunc(b.times.Closing, func() { _ = conn.Close() }) })()
	if !admitted {
		b.fail(x, errTooManyRequests)
		return
	}
	x.settled = sync.OnceFunc(func() { b.pending.Release(1) })
	defer x.settled()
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

func (b *Bridge) handle(x *exchange) (err error) {
	_ = x.conn.SetReadDeadline(time.Now().Add(b.times.Headers))
	stop := context.AfterFunc(b.life, func() { _ = x.conn.SetReadDeadline(time.Now()) })
	x.request, err = readRequest(x.reader)
	if !stop() {
		return errStopping
	}
	if err != nil {
		return err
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

// readRequest reads no further than the headers' end.
func readRequest(r *bufio.Reader) (*http.Request, error) {
	var head []byte
	for !bytes.HasSuffix(head, []byte("\n\r\n")) && !bytes.HasSuffix(head, []byte("\n\n")) {
		if len(head) == maxHeadSize {
			return nil, errHeaders
		}
		c, err := r.ReadByte()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, errSlow
		} else if err != nil || len(head) == 0 && (c < 'A' || c > 'Z') { // such as a TLS client, which would wait in vain
			return nil, errMalformed
		}
		head = append(head, c)
	}
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(head)))
	if err != nil || request.ProtoMajor != 1 || !strings.HasPrefix(request.RequestURI, "/") {
		return nil, errMalformed
	}
	return request, nil
}

func (b *Bridge) fail(x *exchange, f *failure) {
	header := http.Header{}
	if f.allow != "" {
		header.Set("Allow", f.allow)
	}
	b.respond(x, f.status, header, map[string]any{"error": map[string]string{"code": f.code, "message": f.message}})
}

// respond answers in JSON, and ends the connection.
func (b *Bridge) respond(x *exchange, status int, header http.Header, value any) {
	body, _ := json.Marshal(value) // maps, structs and strings
	header.Set("Cache-Control", "no-store")
	header.Set("Connection", "close")
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", fmt.Sprint(len(body)))
	header.Set("X-Content-Type-Options", "nosniff")
	if x.request != nil && x.request.Method == http.MethodHead {
		body = nil
	}
	_ = x.conn.SetWriteDeadline(time.Now().Add(b.times.Closing))
	_, _ = x.conn.Write(append(responseHead(status, header), body...)) // nobody is left to tell
	if x.settled != nil {
		x.settled()
	}
	_ = x.conn.CloseWrite()
	_ = x.conn.SetReadDeadline(time.Now().Add(lingerTime))
	_, _ = io.Copy(io.Discard, x.conn)
}

func responseHead(status int, header http.Header) []byte {
	head := bytes.NewBuffer(fmt.Appendf(nil, "HTTP/1.1 %d %s\r\n", status, http.StatusText(status)))
	_ = header.Write(head) // to memory
	return append(head.Bytes(), "\r\n"...)
}
