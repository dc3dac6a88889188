package driver

import (
	"context"
	"fmt"
	"slices"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/target"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

// MaxTabs bounds the tabs of one context. A popup beyond it is closed at once.
const MaxTabs = 30

const (
	maxNews    = 50
	maxSources = 5000 // frames and workers remembered, gone ones included
)

// Hooks connect a context to its owner.
type Hooks struct {
	// Paused gets each intercepted request, on a goroutine of its own, and must continue or fail it.
	Paused func(*Request)
	// Loaded is told when a tab shows a new document. It must not block.
	Loaded func(tab int, url, document string)
	// Moved, if set, is told when that document changes its URL. It must not block.
	Moved func(tab int, url, document string, visit int)
	// Strayed is told of a load that had no request to pause: one that is not HTTP, which has been stopped
	// or blanked, or one that a service worker has answered, which stays unless it is failed. It must not block.
	Strayed func(*Request)
	// Download gets each download that begins, and must not block. If it is nil, all are denied.
	Download    func(*Transfer)
	MaxDownload int64 // bytes
	// PageTools has the tools that pages define followed.
	PageTools bool
	// Preload, if set, runs in each new document of a tab's own process.
	Preload Preload
	// Changed is notified of every change that a waiter could care about.
	Changed *wake.Signal
}

// Preload is a script, and the name of the isolated world that it runs in.
type Preload struct{ World, Source string }

// Context is an isolated set of tabs, with cookies and storage of its own that never reach the disk.
type Context struct {
	browser *Browser
	id      cdp.BrowserContextID
	hooks   Hooks
	region  config.Region

	// Guarded by browser.mu.
	tabs     []*Tab
	current  *Tab
	lastTab  int
	visits   int
	sources  []string
	news     []News
	viewport *emulation.SetDeviceMetricsOverrideParams // nil until it is resized

	logins map[Realm]Login
	given  map[fetch.RequestID]Login

	exchanges []Exchange
	watched   map[string]*watch    // by each of their ids
	copies    map[string]*bodyCopy // by network id
	downloads int

	shown    map[string]bool             // origins; see TakeOrigins
	unsorted map[string]devtools.Session // new tabs by id, while a Backstage opens; otherwise nil
}

// News is something that the page did and the agent should hear of: a TabOpened, a TabClosed, a *Challenge or a BadCertificate.
type News any

// TabOpened is a popup or a link that opened in a new tab.
type TabOpened struct {
	Tab     *Tab
	Refused bool // there were MaxTabs already
}

// TabClosed is a tab that went away.
type TabClosed struct{ Number int }

// BadCertificate is a request that failed over its site's certificate. Error is Chromium's.
type BadCertificate struct{ Host, Error string }

// Proxies are the addresses of the HTTP proxies that carry all of a context's traffic.
type Proxies struct{ Pages, WebSockets string }

// NewContext makes a context with one blank tab.
func (b *Browser) NewContext(ctx context.Context, proxies Proxies, region config.Region, hooks Hooks) (*Context, error) {
	created, err := devtools.Call(ctx, b.root, target.CreateBrowserContext, target.CreateBrowserContextParams{
		// Chromium gives WebSockets to the proxy that is listed as "socks", whatever its kind.
		ProxyServer: fmt.Sprintf("http=%[1]s;https=%[1]s;socks=http://%s", proxies.Pages, proxies.WebSockets), ProxyBypassList: "<-loopback>",
	})
	if err != nil {
		return nil, fmt.Errorf("create a browser context: %w", err)
	}
	c := &Context{browser: b, id: created.BrowserContextID, hooks: hooks, region: region, shown: map[string]bool{}}
	b.mu.Lock()
	b.contexts[string(c.id)] = c
	b.mu.Unlock()
	err = devtools.Send(b.root, browser.SetDownloadBehavior, c.downloadBehavior()).Wait(ctx, nil)
	if err == nil {
		err = c.permitLocation(ctx)
	}
	if err == nil {
		_, err = c.NewTab(ctx)
	}
	if err != nil {
		c.Close(ctx)
		return nil, err
	}
	return c, nil
}

// Close destroys the context and its tabs.
func (c *Context) Close(ctx context.Context) {
	b := c.browser
	// An error means that Chromium has gone, and the context with it.
	_, _ = devtools.Call(ctx, b.root, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: c.id})
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.contexts, string(c.id))
	for _, id := range c.sources {
		delete(b.sources, id)
	}
}

// NewTab opens a blank tab and makes it current.
func (c *Context) NewTab(ctx context.Context) (*Tab, error) {
	created, err := devtools.Call(ctx, c.browser.root, target.CreateTarget, target.CreateTargetParams{URL: "about:blank", BrowserContextID: c.id})
	if err != nil {
		return nil, fmt.Errorf("open a tab: %w", err)
	}
	from, ok := c.browser.awaitSource(ctx, string(created.TargetID))
	if !ok || from.tab == nil {
		return nil, fmt.Errorf("open a tab: %w", devtools.ErrDetached)
	}
	// A navigation that began now would keep the tab's set-up back until it had committed, unseen.
	if err := from.tab.session.Call(ctx, "Page.enable", nil, nil); err != nil {
		return nil, fmt.Errorf("open a tab: %w", err)
	}
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	c.news = slices.DeleteFunc(c.news, func(n News) bool { return n == TabOpened{Tab: from.tab} })
	c.current = from.tab
	return from.tab, nil
}

// Current returns the tab that calls act on, or nil if every tab has closed.
func (c *Context) Current() *Tab {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	return c.current
}

// Switch makes a tab current, if it is still open.
func (c *Context) Switch(tab *Tab) {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	if slices.Contains(c.tabs, tab) {
		c.current = tab
		tab.session.Send("Page.bringToFront", nil)
	}
}

// Tabs lists the open tabs, oldest first.
func (c *Context) Tabs() []*Tab {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	return slices.Clone(c.tabs)
}

// TakeNews returns what has happened since it was last called.
func (c *Context) TakeNews() []News {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	news := c.news
	c.news = nil
	return news
}

func (c *Context) announce(n News) {
	if len(c.news) < maxNews {
		c.news = append(c.news, n)
	}
	c.hooks.Changed.Notify()
}

func (c *Context) addSource(id string, tab *Tab) {
	b := c.browser
	if _, known := b.sources[id]; known {
		return
	}
	if len(c.sources) == maxSources {
		c.sources = slices.DeleteFunc(c.sources, func(old string) bool {
			from := b.sources[old].tab
			gone := from != nil && (from.closed || from.frames[old] == nil)
			if gone {
				delete(b.sources, old)
			}
			return gone
		})
	}
	c.sources = append(c.sources, id)
	b.sources[id] = source{context: c, tab: tab}
	b.attached.Notify()
}

func (c *Context) addTab(session devtools.Session, id string, opener *Tab) {
	if len(c.tabs) >= MaxTabs {
		c.browser.closeTarget(id)
		c.announce(TabOpened{Refused: true})
		return
	}
	c.lastTab++
	tab := newTab(c, session, id, opener)
	c.tabs = append(c.tabs, tab)
	c.announce(TabOpened{Tab: tab})
}

// removeTab hands the focus back to the tab's opener, as a browser does.
func (c *Context) removeTab(tab *Tab) {
	tab.closed = true
	tab.interrupt()
	c.tabs = slices.DeleteFunc(c.tabs, func(t *Tab) bool { return t == tab })
	c.announce(TabClosed{tab.Number})
	if c.current != tab {
		return
	}
	c.current = nil
	if slices.Contains(c.tabs, tab.opener) {
		c.current = tab.opener
	} else if len(c.tabs) > 0 {
		c.current = c.tabs[len(c.tabs)-1]
	}
}
