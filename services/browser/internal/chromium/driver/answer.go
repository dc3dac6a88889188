package driver

import "strings"

// maxWatched bounds the requests whose answers are awaited. Those of a worker never come.
const maxWatched = 1000

// Answer is how a site answered one request. It has neither a status nor an error until then.
type Answer struct {
	Status int
	Error  string
}

// watch is where the answer to a request is to be kept.
type watch struct {
	url    string
	answer Answer
}

// Watch returns a function that gives the request's answer so far. Call it before Continue.
func (r *Request) Watch() func() Answer {
	if r.Tab == nil {
		return func() Answer { return Answer{} }
	}
	defer r.Tab.lock()()
	c, w := r.Tab.context, &watch{url: r.URL}
	if c.watched == nil || len(c.watched) >= maxWatched {
		c.watched = map[string]*watch{}
	}
	c.watched[r.networkID] = w
	return func() Answer {
		defer r.Tab.lock()()
		return w.answer
	}
}

// answered gives a watched request its answer. The hops of a redirect share an id, so a response must also have its URL.
func (c *Context) answered(id, url string, answer Answer) {
	url, _, _ = strings.Cut(url, "#")
	if w := c.watched[id]; w != nil && (url == "" || url == w.url) {
		w.answer = answer
		delete(c.watched, id)
	}
}
