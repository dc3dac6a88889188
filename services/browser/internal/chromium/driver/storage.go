package driver

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"github.com/chromedp/cdproto/target"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/sitedata"
)

const maxShownOrigins = 200 // between two calls of TakeOrigins

// firstParty is a frame's origin if it has that origin's own storage. Under another site it has a partition, and this is "".
func (t *Tab) firstParty(f *frame) string {
	scheme, rest, _ := strings.Cut(f.URL, "://")
	if f.Failed || scheme != "http" && scheme != "https" {
		return ""
	}
	for above := t.frames[f.parent]; above != nil; above = t.frames[above.parent] {
		if !strings.HasPrefix(above.URL, scheme+"://") || site.Of(above.URL) != site.Of(f.URL) {
			return ""
		}
	}
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host[strings.LastIndexByte(host, '@')+1:]
}

func (c *Context) noteShown(origin string) {
	if origin != "" && len(c.shown) < maxShownOrigins {
		c.shown[origin] = true
	}
}

// TakeOrigins returns the origins whose storage may have changed since it was last called.
func (c *Context) TakeOrigins() map[string]bool {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	origins := c.shown
	c.shown = map[string]bool{}
	for _, tab := range c.tabs {
		for _, f := range tab.frames {
			c.noteShown(tab.firstParty(f))
		}
	}
	maps.Copy(origins, c.shown)
	return origins
}

// frameOf returns a frame of an origin that can run script now.
func (c *Context) frameOf(origin string) (session devtools.Session, id string) {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	for _, tab := range c.tabs {
		for _, f := range tab.frames {
			if tab.stalled() == nil && !tab.hung && f.loading != navigating && tab.firstParty(f) == origin {
				return f.Session, f.ID
			}
		}
	}
	return session, ""
}

// Backstage reaches the storage of any origin, through a tab that is not among the context's
// own. Each of its requests is answered with an empty page, so nothing is sent and no site's script runs.
// A context has one at a time.
type Backstage struct {
	context *Context
	id      string
	session devtools.Session
}

// Backstage opens its tab only when it is needed.
func (c *Context) Backstage() *Backstage { return &Backstage{context: c} }

// Close does not wait for the tab to go.
func (b *Backstage) Close() {
	if b.id != "" {
		b.context.browser.closeTarget(b.id)
		b.context.browser.mu.Lock()
		defer b.context.browser.mu.Unlock()
		delete(b.context.browser.sources, b.id)
	}
}

// Read gives read a document of an origin: a page's if one answers within a limit, and otherwise a blank one.
func (b *Backstage) Read(ctx context.Context, origin string, limit time.Duration, read func(context.Context, sitedata.Document) error) error {
	if session, id := b.context.frameOf(origin); id != "" {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		document, err := sitedata.Enter(ctx, session, id, origin)
		if err == nil && read(ctx, document) == nil {
			return nil
		}
	}
	document, err := b.Load(ctx, origin)
	if err != nil {
		return err
	}
	return read(ctx, document)
}

// Load returns a blank document of an origin, which lasts until the next.
func (b *Backstage) Load(ctx context.Context, origin string) (sitedata.Document, error) {
	if err := b.open(ctx); err != nil {
		return sitedata.Document{}, err
	}
	return sitedata.Load(ctx, b.session, b.id, origin)
}

// open makes the tab. It attaches before its id is known, so until then each tab that could be it is kept waiting.
func (b *Backstage) open(ctx context.Context) error {
	c := b.context
	if b.id != "" || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	c.browser.mu.Lock()
	c.unsorted = map[string]devtools.Session{}
	c.browser.mu.Unlock()
	// Waited for in any case: a tab that came late would be taken for a popup.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerLimit)
	defer cancel()
	created, err := devtools.Call(ctx, c.browser.root, target.CreateTarget, target.CreateTargetParams{URL: "about:blank", BrowserContextID: c.id, Background: new(true)})
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	for id, session := range c.unsorted {
		if id == string(created.TargetID) {
			b.id, b.session = id, session
			c.browser.sources[id] = source{context: c, backstage: true}
			session.Send("Network.enable", nil)
			session.Send("Network.setBypassServiceWorker", map[string]bool{"bypass": true})
		} else {
			c.addTab(session, id, nil)
		}
		session.Send("Runtime.runIfWaitingForDebugger", nil)
	}
	c.unsorted = nil
	if b.id == "" {
		return cmp.Or(err, devtools.ErrDetached)
	}
	return nil
}
