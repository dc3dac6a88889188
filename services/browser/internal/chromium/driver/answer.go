package driver

import (
	"bufio"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/fetch"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// maxWatched bounds the requests whose answers are awaited. Chromium does not always say that a page has given one up.
const maxWatched = 2000

// Answer is how a site answered one request. It is the zero value until then.
type Answer struct {
	Status    int
	Failed    bool // the connection failed first
	Abandoned bool // the page gave the request up first
	Copying   bool // its body is still being copied for CopyBody
}

// Progress is told how a watched request gets on. Its methods must not block.
type Progress interface {
	// Sent says that the request has been given to a connection. It may never be said.
	Sent()
	// Challenged says that the site has answered 401, and that the request is about to be sent again with a login.
	Challenged()
	// ClosingAnswer says that its origin has answered some request over HTTP/1, with word that it closes that connection.
	ClosingAnswer()
	// End says that the request has its Answer.
	End()
}

// watch is where the answer to a request is to be kept.
type watch struct {
	ids      [2]string // its interception's and its network id
	origin   string
	progress Progress
	answer   Answer
	copy     *bodyCopy
}

// Watch returns a function that gives the request's answer so far. Call it before Continue.
func (r *Request) Watch(progress Progress) func() Answer {
	c, w := r.context, &watch{ids: [2]string{string(r.id), r.networkID}, origin: site.Origin(r.URL), progress: progress, copy: r.copy}
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	if c.watched == nil || len(c.watched) >= maxWatched {
		c.watched = map[string]*watch{}
	}
	for _, id := range w.ids {
		if id != "" {
			c.watched[id] = w
		}
	}
	r.watched = true
	return func() Answer {
		c.browser.mu.Lock()
		defer c.browser.mu.Unlock()
		answer := w.answer
		answer.Copying = w.copy != nil && w.copy.copying
		return answer
	}
}

// Pending reports whether Chromium still has a request that was continued. Without word from Chromium, it is taken to.
func (r *Request) Pending(ctx context.Context) bool {
	// No command asks this. This one fails either way, and says whether the request is known.
	_, err := devtools.Call(ctx, r.root, fetch.GetResponseBody, fetch.GetResponseBodyParams{RequestID: r.id})
	return err == nil || !strings.Contains(err.Error(), "Invalid InterceptionId")
}

// UsesHTTP1 reports whether the request's origin has last answered over HTTP/1.
func (r *Request) UsesHTTP1() bool {
	origin := site.Origin(r.URL) + "/"
	r.context.browser.mu.Lock()
	defer r.context.browser.mu.Unlock()
	for _, x := range slices.Backward(r.context.exchanges) {
		if x.protocol != "" && strings.HasPrefix(x.URL, origin) {
			return strings.HasPrefix(x.protocol, "http/1")
		}
	}
	return false
}

// answered gives a watched request its answer. id is either of its ids.
func (c *Context) answered(id string, answer Answer) {
	w := c.watched[id]
	if w == nil {
		return
	}
	w.answer = answer
	w.progress.End()
	for _, id := range w.ids {
		delete(c.watched, id)
	}
	c.hooks.Changed.Notify()
}

// follow applies a page's or a worker's event to the watched requests.
func (c *Context) follow(e devtools.Event) {
	c.followCopies(e)
	if len(c.watched) == 0 {
		return
	}
	type params struct{ RequestID, HeadersText string }
	switch e.Method {
	case "Network.requestWillBeSentExtraInfo": // it comes as the final headers are given to a connection
		w := c.watched[devtools.Params[params](e).RequestID]
		if w != nil {
			w.progress.Sent()
		}
	case "Network.responseReceivedExtraInfo": // it does not come for a cached answer, or for one that makes Chromium ask again
		p := devtools.Params[params](e)
		x := c.latest(p.RequestID)
		if x == nil || !closesConnection(p.HeadersText) {
			return
		}
		for id, w := range c.watched {
			if id == w.ids[0] && w.origin == site.Origin(x.URL) {
				w.progress.ClosingAnswer()
			}
		}
	case "Network.loadingFailed":
		c.answered(devtools.Params[params](e).RequestID, Answer{Abandoned: true})
	}
}

// closesConnection reports whether the head of an HTTP/1 answer makes it its connection's last.
func closesConnection(head string) bool {
	answer, err := http.ReadResponse(bufio.NewReader(strings.NewReader(head)), nil)
	if err != nil {
		return false
	}
	defer answer.Body.Close()
	return answer.Close
}
