package driver

import (
	"context"
	"mime"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/cdproto/fetch"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// The body of an answer is copied as the page receives it. Fetch.getResponseBody would hold a stream back from the page, and has no size limit.

const (
	// copyStartLimit is how long an answer waits for its page to begin the copy. A page in a synchronous request never does.
	copyStartLimit = 100 * time.Millisecond
	// copyLimit is how long after its headers a body is followed.
	copyLimit = 2 * time.Second
)

// bodyCopy collects the body of one answer. The browser's mutex guards it.
type bodyCopy struct {
	session  devtools.Session
	id       string // the network id by which the page knows the request
	maxBytes int
	take     func([]byte)

	data    []byte
	copying bool
}

// CopyBody has take called with the body of a successful answer that may be JSON, if a frame receives all of it in time and it has at most maxBytes.
// take must not block. Call CopyBody before Watch.
func (r *Request) CopyBody(maxBytes int, take func(body []byte)) {
	if r.Tab == nil {
		return
	}
	if f, ok := r.Tab.Frame(r.FrameID); ok {
		r.copy = &bodyCopy{session: f.Session, id: r.pageID, maxBytes: maxBytes, take: take}
	}
}

func (b *bodyCopy) wants(status int, headers []fetch.HeaderEntry) bool {
	var kind string
	for _, h := range headers {
		if strings.EqualFold(h.Name, "Content-Type") {
			kind, _, _ = mime.ParseMediaType(h.Value) // "" if it is malformed
		} else if size, _ := strconv.Atoi(h.Value); strings.EqualFold(h.Name, "Content-Length") && (size > b.maxBytes || h.Value == "0") {
			return false
		}
	}
	return status/100 == 2 && (strings.HasSuffix(kind, "/json") || strings.HasSuffix(kind, "+json") || kind == "text/plain" || kind == "text/html")
}

// beginCopy begins the copy of a paused answer's body, if one is wanted. Call wait, without the browser's mutex, before the answer goes on.
func (c *Context) beginCopy(p pausedParams) (wait func()) {
	w := c.watched[string(p.RequestID)]
	if w == nil || w.copy == nil || !w.copy.wants(p.ResponseStatusCode, p.ResponseHeaders) {
		return nil
	}
	b := w.copy
	if c.copies == nil {
		c.copies = map[string]*bodyCopy{}
	}
	b.copying, c.copies[b.id] = true, b
	time.AfterFunc(copyLimit, func() {
		c.browser.mu.Lock()
		defer c.browser.mu.Unlock()
		c.endCopy(b)
	})
	reply := b.session.Send("Network.streamResourceContent", map[string]string{"requestId": b.id})
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), copyStartLimit)
		defer cancel()
		_ = reply.Wait(ctx, nil) // after a failure, the page's data comes without its bytes
	}
}

// followCopies applies a Network event to the bodies that are being copied.
func (c *Context) followCopies(e devtools.Event) {
	if len(c.copies) == 0 {
		return
	}
	p := devtools.Params[struct {
		RequestID  string
		DataLength int
		Data       []byte
	}](e)
	switch b := c.copies[p.RequestID]; {
	case b == nil:
	case e.Method == "Network.dataReceived" && len(p.Data) == p.DataLength && len(b.data)+len(p.Data) <= b.maxBytes:
		b.data = append(b.data, p.Data...)
	case e.Method == "Network.loadingFinished":
		b.take(b.data)
		c.endCopy(b)
	case e.Method == "Network.dataReceived", e.Method == "Network.loadingFailed":
		c.endCopy(b)
	}
}

func (c *Context) endCopy(b *bodyCopy) {
	if b.copying {
		b.copying, b.data = false, nil
		delete(c.copies, b.id)
		c.hooks.Changed.Notify()
	}
}
