package driver

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/chromedp/cdproto/page"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// loadPhase is how far a frame's navigation has come.
type loadPhase int

const (
	idle       loadPhase = iota
	expected             // asked for, but Chromium may yet drop it without an event
	navigating           // waiting for the response
	parsing              // committed
	finishing            // parsed; images and the load event are to come
)

// Frame is a frame at one moment.
type Frame struct {
	ID       string
	Session  devtools.Session
	URL      string
	Document string
	Failed   bool
}

type frame struct {
	Frame
	tools   []*PageTool
	parent  string
	loading loadPhase
	since   time.Time // when it entered that phase
}

func (f *frame) enter(phase loadPhase) { f.loading, f.since = phase, time.Now() }

func (f *frame) expect() {
	if f.loading != navigating {
		f.enter(expected)
	}
}

// frame returns the frame with an id, which is added if it is new.
func (t *Tab) frame(id, parent string, session devtools.Session) *frame {
	f := t.frames[id]
	if f == nil {
		f = &frame{Frame: Frame{ID: id, Session: session, Document: id}, parent: parent}
		t.frames[id] = f
		t.context.addSource(id, t)
	}
	return f
}

// Frame returns one frame of the tab; "" is the top-level one.
func (t *Tab) Frame(id string) (Frame, bool) {
	defer t.lock()()
	f := t.frames[cmp.Or(id, t.id)]
	if f == nil {
		return Frame{}, false
	}
	return f.Frame, true
}

// Frames returns all the tab's frames, in no order.
func (t *Tab) Frames() (all []Frame) {
	defer t.lock()()
	for _, f := range t.frames {
		all = append(all, f.Frame)
	}
	return all
}

func (t *Tab) dropChildren(parent string) {
	for id, f := range t.frames {
		if f.parent == parent && id != t.id {
			delete(t.frames, id)
			t.dropChildren(id)
		}
	}
}

// handle applies an event of one of the tab's sessions, and reports whether it mattered.
func (t *Tab) handle(e devtools.Event) bool {
	switch e.Method {
	case "Page.frameAttached":
		p := devtools.Params[struct{ FrameID, ParentFrameID string }](e)
		t.frame(p.FrameID, p.ParentFrameID, e.Session).Session = e.Session
	case "Page.frameDetached":
		if p := devtools.Params[struct{ FrameID, Reason string }](e); p.Reason != "swap" && p.FrameID != t.id {
			delete(t.frames, p.FrameID)
			t.dropChildren(p.FrameID)
		}
	case "Page.frameNavigated":
		t.committed(e)
	case "Page.frameRequestedNavigation", "Page.frameStartedNavigating", "Page.frameStoppedLoading", "Page.lifecycleEvent", "Page.navigatedWithinDocument":
		t.progressed(e)
	case "Page.windowOpen":
		t.popupDue = time.Now()
		t.activity++
	case "Page.javascriptDialogOpening":
		dialog := devtools.Params[Dialog](e)
		t.activity++
		t.dialog = &dialog
		t.interrupt()
	case "Page.javascriptDialogClosed":
		t.dialog = nil
		t.interrupt()
	case "Page.fileChooserOpened":
		p := devtools.Params[struct {
			FrameID       string
			BackendNodeID int64
		}](e)
		t.chooser = &Chooser{Session: e.Session, Frame: p.FrameID, Node: p.BackendNodeID}
		// A real chooser keeps its input alive. Otherwise one that is in no document is collected before a person has found a file.
		e.Session.Send("Runtime.releaseObjectGroup", map[string]any{"objectGroup": "chooser"})
		e.Session.Send("DOM.resolveNode", map[string]any{"objectGroup": "chooser", "backendNodeId": p.BackendNodeID})
		t.activity++
	case "WebMCP.toolsAdded", "WebMCP.toolsRemoved", "WebMCP.toolResponded":
		t.followTools(e)
	case "Input.dragIntercepted":
		t.drag = devtools.Params[struct{ Data json.RawMessage }](e).Data
	case "Inspector.targetCrashed":
		t.crashed = t.crashed || e.Session.ID == t.session.ID
		t.interrupt()
		e.Session.Abandon()
	default:
		return t.handleNetwork(e)
	}
	return true
}

func (t *Tab) committed(e devtools.Event) {
	p := devtools.Params[struct {
		Frame struct{ ID, ParentID, LoaderID, URL, URLFragment, UnreachableURL string }
	}](e).Frame
	f := t.frame(p.ID, p.ParentID, e.Session)
	f.Session, f.URL, f.Document, f.Failed = e.Session, p.URL+p.URLFragment, p.LoaderID, p.UnreachableURL != ""
	if f.Failed {
		f.URL = p.UnreachableURL
	}
	f.tools = nil
	f.enter(parsing)
	t.dropChildren(f.ID)
	t.context.noteShown(t.firstParty(f))
	t.activity++
	if f.ID != t.id {
		return
	}
	clear(t.requests)
	clear(t.sockets)
	t.chooser, t.hung = nil, false
	t.keepChallenge(f.URL)
	if foreign(f.URL) {
		// Stopping it came too late. What it holds is never read: the tab counts as loading until it is blank.
		t.strayed(f.URL)
		f.enter(navigating)
		devtools.Send(t.session, page.Navigate, page.NavigateParams{URL: "about:blank"})
		return
	}
	// A page that a service worker has answered for loads with no request to pause, so it is judged now.
	if !t.admitted && !f.Failed && strings.HasPrefix(p.URL, "http") {
		t.reportUnpaused(t.id, p.URL)
	}
	t.admitted, t.posted = false, t.admitted && t.posting
	if f.URL != "about:blank" || t.opener == nil {
		t.visited()
	}
	t.context.hooks.Loaded(t.Number, f.URL, f.Document)
}

// foreign reports whether a tab may not show a URL. Interception sees only HTTP, so these are caught by their events.
// A javascript: link loads nothing: it is the page's own script.
func foreign(url string) bool {
	scheme, _, _ := strings.Cut(url, ":")
	return url != "" && scheme != "http" && scheme != "https" && scheme != "javascript" && !strings.HasPrefix(url, "about:blank")
}

func (t *Tab) strayed(url string) {
	if t.stray != url {
		t.stray = url
		t.reportUnpaused(t.id, url)
	}
}

// reportUnpaused hands over a frame's load that had no request to pause.
func (t *Tab) reportUnpaused(frame, url string) {
	t.context.hooks.Strayed(&Request{Tab: t, FrameID: frame, TopLevel: frame == t.id, Document: true, Type: "document", Method: "GET", URL: url})
}

func (t *Tab) visited() {
	t.context.visits++
	t.visit = t.context.visits
}

func (t *Tab) progressed(e devtools.Event) {
	p := devtools.Params[struct{ FrameID, LoaderID, URL, Name, Disposition, NavigationType string }](e)
	f := t.frames[p.FrameID]
	if f == nil {
		return
	}
	starts := e.Method == "Page.frameStartedNavigating" || e.Method == "Page.frameRequestedNavigation" && p.Disposition == "currentTab"
	if starts && f.ID == t.id && foreign(p.URL) {
		if e.Method == "Page.frameRequestedNavigation" {
			t.stray = ""
		}
		t.activity++
		t.strayed(p.URL)
		t.session.Send(page.StopLoading.Method, nil)
		return
	}
	switch e.Method {
	case "Page.frameRequestedNavigation":
		t.activity++
		if p.Disposition == "currentTab" {
			f.expect()
		} else if p.Disposition != "download" {
			t.popupDue = time.Now()
		}
	case "Page.frameStartedNavigating":
		if p.NavigationType != "sameDocument" && p.NavigationType != "historySameDocument" {
			t.activity++
			f.enter(navigating)
		}
	case "Page.navigatedWithinDocument":
		t.activity++
		if f.ID == t.id && f.URL != p.URL {
			t.visited()
			if moved := t.context.hooks.Moved; moved != nil {
				moved(t.Number, p.URL, f.Document, t.visit)
			}
		}
		f.URL = p.URL
		if f.loading == expected {
			f.enter(idle)
		}
	case "Page.frameStoppedLoading":
		if f.loading == navigating && f.ID == t.id {
			t.admitted = false // that load came to nothing
		}
		if f.loading != expected {
			f.enter(idle)
		}
	case "Page.lifecycleEvent":
		if p.LoaderID == f.Document && f.loading == parsing && p.Name == "DOMContentLoaded" {
			f.enter(finishing)
		}
	}
}
