package egress

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// maxHeadBytes bounds a request line with its headers. Chromium's longest URL is 2 MiB.
const maxHeadBytes = 3 << 20

var (
	errMalformed   = errors.New("not a well-formed proxy request")
	errHeadTooLong = fmt.Errorf("the request's URL and headers exceed %d bytes", maxHeadBytes)
)

// A request is the head of a proxy request. It is parsed here because net/http
// reorders headers and rejects URLs that browsers send, such as /100%.
type request struct {
	method string
	target target
	line   string // its method and path; "" for a tunnel
	// head is what the site receives: the same bytes, less the URL's origin and
	// the headers addressed to a proxy.
	head    []byte
	length  int64
	chunked bool
}

// safe reports whether the method is one that should change nothing.
func (r *request) safe() bool {
	return r.method == http.MethodGet || r.method == http.MethodHead || r.method == http.MethodOptions
}

// readRequest accepts only CONNECT host:port and absolute http:// URLs, neither
// of which a page can send to a port of its choosing. If the request line was
// good, the request is returned even with an error.
func readRequest(br *bufio.Reader) (*request, error) {
	budget := maxHeadBytes
	line, err := readLine(br, &budget)
	if err != nil {
		return nil, err
	}
	r, err := parseRequestLine(line)
	if err != nil {
		return nil, err
	}
	for framed := false; ; {
		if line, err = readLine(br, &budget); err != nil {
			return r, err
		}
		if line == "" {
			r.head = append(r.head, "\r\n"...)
			return r, nil
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) {
			return r, errMalformed
		}
		value = strings.Trim(value, " \t")
		switch strings.ToLower(name) {
		case "proxy-connection", "proxy-authorization":
			continue
		case "content-length":
			n, err := strconv.ParseUint(value, 10, 63)
			if err != nil || framed {
				return r, errMalformed
			}
			r.length, framed = int64(n), true
		case "transfer-encoding":
			if !strings.EqualFold(value, "chunked") || framed {
				return r, errMalformed
			}
			r.chunked, framed = true, true
		}
		r.head = append(append(r.head, line...), "\r\n"...)
	}
}

func parseRequestLine(line string) (*request, error) {
	method, rest, _ := strings.Cut(line, " ")
	uri, version, _ := strings.Cut(rest, " ")
	if !httpguts.ValidHeaderFieldName(method) || version != "HTTP/1.1" && version != "HTTP/1.0" {
		return nil, errMalformed
	}
	scheme, authority, path := "", uri, ""
	if method != http.MethodConnect {
		rest, ok := strings.CutPrefix(uri, "http://")
		if !ok {
			return nil, errMalformed
		}
		scheme = "http"
		authority, path, _ = strings.Cut(rest, "/")
	}
	t, err := parseTarget(scheme, authority)
	if err != nil || t.port == 0 {
		return nil, errMalformed
	}
	r := &request{method: method, target: t}
	if scheme != "" {
		r.line = method + " /" + path
	}
	r.head = []byte(r.line + " " + version + "\r\n")
	return r, nil
}

// readLine returns a line without its CRLF, and charges it to budget.
func readLine(br *bufio.Reader, budget *int) (string, error) {
	var b strings.Builder
	for {
		part, err := br.ReadSlice('\n')
		*budget -= len(part)
		if *budget < 0 {
			return "", errHeadTooLong
		}
		b.Write(part)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return "", err
		}
		line, ok := strings.CutSuffix(b.String(), "\r\n")
		if !ok || strings.ContainsAny(line, "\r\x00") {
			return "", errMalformed
		}
		return line, nil
	}
}

// send writes the head to site, then streams the body that follows it in br.
func (r *request) send(site io.Writer, br *bufio.Reader) error {
	if _, err := site.Write(r.head); err != nil {
		return err
	}
	if !r.chunked {
		_, err := io.CopyN(site, br, r.length)
		return err
	}
	chunks := httputil.NewChunkedWriter(site)
	if _, err := io.Copy(chunks, httputil.NewChunkedReader(br)); err != nil {
		return err
	}
	if err := chunks.Close(); err != nil {
		return err
	}
	for budget := maxHeadBytes; ; {
		trailer, err := readLine(br, &budget)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(site, trailer+"\r\n"); err != nil || trailer == "" {
			return err
		}
	}
}
