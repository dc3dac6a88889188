package driver

import (
	"context"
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
}

// Progress is told how a watched request gets on. Its methods must not block.
type Progress interface {
	// Sent says that the request has been given to a connection. It may never be said.
	Sent()
	// Challenged says that the site has answered 401, and that the request is about to be sent again with a login.
	Challenged()
	// End says that the request has its Answer.
	End()
}

// watch is where the answer to a request is to be kept.
type watch struct {
	ids      [2]string // its interception's and its network id
	progress Progress
	answer   Answer
}

// Watch returns a function that gives the request's answer so far. Call it before Continue.
func (r *Request) Watch(progress Progress) func() Answer {
	c, w := r.context, &watch{ids: [2]string{string(r.id), r.networkID}, progress: progress}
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
		return w.answer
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
	// The first of these has a request's final headers, and comes as they are given to a connection.
	sent, failed := e.Method == "Network.requestWillBeSentExtraInfo", e.Method == "Network.loadingFailed"
	if len(c.watched) == 0 || !sent && !failed {
		return
	}
	id := devtools.Params[struct{ RequestID string }](e).RequestID
	if failed {
		c.answered(id, Answer{Abandoned: true})
	} else if w := c.watched[id]; w != nil {
		w.progress.Sent()
	}
}
