package driver

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// announceLimit is how long a service worker's write waits for the event of the page's request that it may be passing on.
const announceLimit = 100 * time.Millisecond

// Chromium does not pause a request that a page gives to its service worker, only those that the worker then makes.

// adopt gives a service worker's request the tab, frame and type of the page's own request, if it passes one on.
func (c *Context) adopt(r *Request) {
	ctx, cancel := context.WithTimeout(context.Background(), announceLimit)
	defer cancel()
	_ = c.hooks.Changed.Until(ctx, func() bool { // at the limit the request is the worker's own
		c.browser.mu.Lock()
		defer c.browser.mu.Unlock()
		for i, x := range slices.Backward(c.exchanges) {
			if x.Method == r.Method && x.URL == r.URL && x.Heard.IsZero() && !x.paused && !x.tab.closed {
				c.exchanges[i].paused = true
				r.Tab, r.FrameID, r.Type, r.Document, r.Redirect = x.tab, x.frame, x.Type, x.Type == "document", r.Redirect || x.redirect
				r.pageID, r.relayed = x.id, true
				return true
			}
		}
		return !Writes(r.Method)
	})
}

// notePaused marks a page's request as one that did not go to a service worker.
func (c *Context) notePaused(id string) {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	if x := c.latest(id); x != nil {
		x.paused = true
	}
}

// servedFrame has an inner frame's document judged, if a service worker has answered for it without asking the site.
func (t *Tab) servedFrame(id, frame, url string) {
	x := cmp.Or(t.context.latest(id), &Exchange{URL: url})
	if !x.paused {
		t.reportUnpaused(frame, x.URL)
	}
}
