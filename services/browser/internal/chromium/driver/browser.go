// Package driver keeps track of one running Chromium: its isolated contexts,
// their tabs and frames, and the requests that they have paused.
//
// It decides nothing. Its state follows Chromium's events under one lock, and
// each context's owner is woken when its part changes.
package driver

import (
	"context"
	"fmt"
	"sync"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

// Browser is one Chromium.
type Browser struct {
	conn *devtools.Conn
	root devtools.Session
	home string // where downloads are spooled

	mu       sync.Mutex
	contexts map[string]*Context
	sessions map[target.SessionID]*Tab
	workers  map[target.SessionID]*Context
	sources  map[string]source // by frame or worker id
	attached wake.Signal       // sources has grown

	transfers map[string]*Transfer                      // that are still going, by id
	listeners map[target.SessionID]func(devtools.Event) // of the sessions that replay a console
}

// source is where requests can come from. It outlives its frame, whose last beacons come late.
type source struct {
	context *Context
	tab     *Tab // nil for a shared or service worker

	backstage bool
	service   bool // it is a service worker
}

var autoAttach = target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true)}

// networkEvents asks for the events of the Network domain, with no bodies kept.
var networkEvents = map[string]int{"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1}

// Attach takes over a Chromium that has no pages yet. home is its home folder; without one, downloads are denied.
func Attach(ctx context.Context, transport chromedp.Transport, home string) (*Browser, error) {
	conn := devtools.NewConn(transport)
	b := &Browser{
		conn: conn, root: conn.Session(""), home: home,
		contexts: map[string]*Context{}, sessions: map[target.SessionID]*Tab{}, sources: map[string]source{},
		workers: map[target.SessionID]*Context{}, transfers: map[string]*Transfer{}, listeners: map[target.SessionID]func(devtools.Event){},
	}
	go conn.Serve(b.handle)
	// Interception is the browser's, not each page's: it must cover popups and workers, and outlive a closing tab.
	for _, reply := range []*devtools.Reply{
		devtools.Send(b.root, fetch.Enable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: "*"}}, HandleAuthRequests: new(true)}),
		devtools.Send(b.root, target.SetAutoAttach, autoAttach),
	} {
		if err := reply.Wait(ctx, nil); err != nil {
			return nil, fmt.Errorf("attach to Chromium: %w", err)
		}
	}
	return b, nil
}

// Gone is closed when Chromium has exited.
func (b *Browser) Gone() <-chan struct{} { return b.conn.Closed() }

// closeTarget does not wait for the tab to go.
func (b *Browser) closeTarget(id string) {
	devtools.Send(b.root, target.CloseTarget, target.CloseTargetParams{TargetID: target.ID(id)})
}

func (b *Browser) handle(e devtools.Event) {
	if e.Method == "Fetch.requestPaused" {
		go b.paused(e)
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e.Method {
	case "Target.attachedToTarget":
		b.targetAttached(e)
	case "Target.detachedFromTarget":
		b.targetDetached(e)
	case "Fetch.authRequired":
		b.challenged(e)
	case "Browser.downloadWillBegin":
		b.downloadBegan(e)
	case "Browser.downloadProgress":
		b.downloadProgressed(e)
	default:
		if listen := b.listeners[e.Session.ID]; listen != nil {
			listen(e)
		} else if tab := b.sessions[e.Session.ID]; tab != nil && tab.handle(e) {
			tab.context.hooks.Changed.Notify()
		} else if c := b.workers[e.Session.ID]; c != nil {
			c.follow(e)
		}
	}
}

type attachedTarget struct {
	SessionID  target.SessionID
	TargetInfo struct{ TargetID, Type, URL, OpenerID, ParentFrameID, BrowserContextID string }
}

func (b *Browser) targetAttached(e devtools.Event) {
	p := devtools.Params[attachedTarget](e)
	info, session := p.TargetInfo, b.conn.Session(p.SessionID)
	c := b.contexts[info.BrowserContextID]
	if _, known := b.sources[info.TargetID]; c != nil && c.unsorted != nil && info.Type == "page" && info.OpenerID == "" && !known {
		c.unsorted[info.TargetID] = session
		return
	}
	// The target waits for this, so everything sent before it applies from its first instruction.
	defer session.Send("Runtime.runIfWaitingForDebugger", nil)
	if c == nil {
		return
	}
	parent := b.sessions[e.Session.ID]
	switch {
	case info.Type == "page":
		if _, twice := b.sources[info.TargetID]; !twice {
			c.addTab(session, info.TargetID, b.sources[info.OpenerID].tab)
		}
	case info.Type == "iframe" && e.Session.ID == b.root.ID: // to replay its console
	case info.Type == "iframe" && parent != nil:
		parent.frame(info.TargetID, info.ParentFrameID, session).Session = session
		parent.watch(session)
	default:
		c.addSource(info.TargetID, parent)
		if info.Type == "service_worker" { // it is attached through each of its pages too, and belongs to none
			b.sources[info.TargetID] = source{context: c, service: true}
		}
		b.workers[session.ID] = c
		tellLanguages(session, c.region)
		session.Send("Network.enable", networkEvents)
		devtools.Send(session, target.SetAutoAttach, autoAttach)
	}
}

func (b *Browser) targetDetached(e devtools.Event) {
	id := devtools.Params[struct{ SessionID target.SessionID }](e).SessionID
	b.conn.Session(id).Abandon()
	delete(b.workers, id)
	tab := b.sessions[id]
	if tab == nil {
		return
	}
	delete(b.sessions, id)
	if id == tab.session.ID {
		tab.context.removeTab(tab)
	}
	for _, f := range tab.frames {
		if f.Session.ID == id {
			f.loading = idle
		}
	}
	tab.context.hooks.Changed.Notify()
}
