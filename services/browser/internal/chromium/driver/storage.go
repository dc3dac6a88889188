package driver

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

const (
	maxShownOrigins = 200 // between two calls of TakeOrigins
	// frameLimit is how long a page has to give its storage before a blank one is asked.
	frameLimit = 300 * time.Millisecond
)

//go:embed js/storage.js
var storageScript string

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

// TakeOrigins returns the origins whose local storage may have changed since it was last called.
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

// Backstage reaches the local storage of any origin, through a tab that is not among the context's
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

// Read returns an origin's local storage.
func (b *Backstage) Read(ctx context.Context, origin string) (vault.Storage, error) {
	if session, id := b.context.frameOf(origin); id != "" {
		ctx, cancel := context.WithTimeout(ctx, frameLimit)
		defer cancel()
		if items, err := exchangeStorage(ctx, session, id, origin, vault.Storage{}); err == nil {
			return items, nil
		}
	}
	return b.Write(ctx, origin, vault.Storage{})
}

// Write adds to an origin's local storage, and returns all that it then holds.
func (b *Backstage) Write(ctx context.Context, origin string, items vault.Storage) (vault.Storage, error) {
	if err := b.open(ctx); err != nil {
		return nil, err
	}
	if err := devtools.Send(b.session, page.Navigate, page.NavigateParams{URL: origin + "/"}).Wait(ctx, nil); err != nil {
		return nil, err
	}
	return exchangeStorage(ctx, b.session, b.id, origin, items)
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

func (r *Request) answerBlank() {
	devtools.Send(r.root, fetch.FulfillRequest, fetch.FulfillRequestParams{
		RequestID: r.id, ResponseCode: 200, Body: []byte("<!doctype html>"),
		ResponseHeaders: []*fetch.HeaderEntry{{Name: "Content-Type", Value: "text/html"}},
	})
}

func exchangeStorage(ctx context.Context, session devtools.Session, frameID, origin string, items vault.Storage) (vault.Storage, error) {
	world, err := devtools.Call(ctx, session, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: cdp.FrameID(frameID), WorldName: "dragon-head-storage"})
	if err != nil {
		return nil, err
	}
	given, err := json.Marshal(items)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Result struct {
			Value string `json:"value"`
		} `json:"result"`
	}
	err = session.Call(ctx, runtime.CallFunctionOn.Method, map[string]any{
		"functionDeclaration": "function(...a){" + storageScript + "return exchangeStorage(...a)}",
		"executionContextId":  world.ExecutionContextID, "arguments": []map[string]string{{"value": origin}, {"value": string(given)}},
	}, &answer)
	if err != nil {
		return nil, err
	}
	var stored vault.Storage
	if json.Unmarshal([]byte(answer.Result.Value), &stored) != nil {
		return nil, errors.New("the browser does not open that origin, or its storage is full")
	}
	return stored, nil
}
