package driver

import (
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// How long each kind of work is worth waiting for. Past that, a result says that it is still going on.
const (
	expectedLimit  = 500 * time.Millisecond // for a navigation or popup that was asked for to begin, or a message to reach the gate
	documentLimit  = 30 * time.Second       // for the top-level response
	parseLimit     = 10 * time.Second       // for the top-level document to be parsed, or a frame that an action loads
	loadEventLimit = time.Second            // for its images
	writeLimit     = 10 * time.Second       // for a request that changes state
	readLimit      = 3 * time.Second        // for any other request or frame
	// A response that the page never reads never finishes, so one that has gone silent counts as done.
	bodyLimit = 150 * time.Millisecond

	maxInFlight = 2000
)

// inFlight is a request whose answer could change the page.
type inFlight struct {
	began, heard time.Time
	writes       bool
	aside        bool // the page does not wait for it: a beacon, or a poll that takes another's place
}

func (t *Tab) handleNetwork(e devtools.Event) bool {
	t.context.follow(e)
	switch e.Method {
	case "Network.requestWillBeSent":
		p := devtools.Params[wireRequest](e)
		t.noteRequest(p)
		// A beacon's answer changes nothing, but it must reach the gate before the action is called settled.
		if p.Type != "Fetch" && p.Type != "XHR" && p.Type != "Script" && p.Type != "Stylesheet" && p.Type != "Ping" || len(t.requests) >= maxInFlight {
			return false
		}
		t.requests[p.RequestID] = &inFlight{began: time.Now(), writes: p.Type != "Ping" && Writes(p.Request.Method), aside: p.Type == "Ping" || t.polls(p)}
		t.activity++
	case "Network.responseReceived", "Network.dataReceived":
		p := devtools.Params[struct {
			RequestID, Type, FrameID string
			Response                 wireResponse
		}](e)
		if e.Method == "Network.responseReceived" {
			t.context.respond(p.RequestID, p.Response)
		}
		if p.Type == "Document" && p.FrameID == t.id {
			t.status = p.Response.Status
		} else if p.Type == "Document" && p.Response.FromServiceWorker {
			t.servedFrame(p.RequestID, p.FrameID, p.Response.URL)
		}
		r := t.requests[p.RequestID]
		if r == nil {
			return false
		}
		r.heard = time.Now()
	case "Network.loadingFinished", "Network.loadingFailed":
		p := devtools.Params[struct{ RequestID, ErrorText string }](e)
		id := p.RequestID
		if p.ErrorText != "" {
			t.failed(id, p.ErrorText)
		}
		if t.requests[id] == nil {
			return false
		}
		delete(t.requests, id)
	case "Network.webSocketWillSendHandshakeRequest", "Network.webSocketFrameSent", "Network.webSocketFrameReceived", "Network.webSocketClosed":
		return t.handleSocket(e)
	default:
		return false
	}
	return true
}

// Park has nobody wait for a paused request, until resume is called.
func (r *Request) Park() (resume func()) {
	t := r.Tab
	if t == nil {
		return func() {}
	}
	defer t.lock()()
	t.parked[r.pageID] = true
	return func() {
		defer t.lock()()
		delete(t.parked, r.pageID)
	}
}

// Writes reports whether a method is meant to change state.
func Writes(method string) bool { return method != "GET" && method != "HEAD" && method != "OPTIONS" }

// polls reports whether a request follows one to the same address that the site had kept waiting.
func (t *Tab) polls(p wireRequest) bool {
	address, _, _ := strings.Cut(p.Request.URL, "?")
	return slices.ContainsFunc(t.context.exchanges, func(x Exchange) bool {
		return x.id != p.RequestID && x.tab == t && x.Heard.Sub(x.Began) > readLimit && time.Since(x.Heard) < time.Second && strings.HasPrefix(x.URL, address)
	})
}

// Awaits reports whether the page still waits for the answer to a request that began between two moments.
func (t *Tab) Awaits(since, until time.Time) bool {
	defer t.lock()()
	for id, r := range t.requests {
		if t.follows(id, since) && r.heard.IsZero() && !r.aside && r.began.Before(until) {
			return true
		}
	}
	return false
}

// follows reports whether a request has begun since a moment, and the tab will hear of its end without anyone's answer.
func (t *Tab) follows(id string, since time.Time) bool {
	// A worker's script has the worker's id, and only the worker hears how its load ends.
	_, worker := t.context.browser.sources[id]
	return !worker && !t.parked[id] && !t.requests[id].began.Before(since)
}

// Navigating reports whether the tab waits for its next document, and so cannot be read.
func (t *Tab) Navigating() bool {
	defer t.lock()()
	return t.frames[t.id].loading == navigating
}

// Work is what a tab is in the middle of.
type Work struct {
	Until      time.Time // when the last of it stops being worth waiting for; past if none is
	Unfinished bool      // a document or a request has not been answered
	Navigating bool      // the top-level response has not come, so the page cannot be read
}

// Work describes the loads and requests that began at or after since. Each is
// waited for from resumed at the earliest, which is when its hold ended.
func (t *Tab) Work(since, resumed time.Time) Work {
	defer t.lock()()
	var w Work
	wait := func(from time.Time, limit time.Duration) {
		if from.Before(resumed) {
			from = resumed
		}
		if until := from.Add(limit); until.After(w.Until) {
			w.Until = until
		}
	}
	if !t.popupDue.Before(since) {
		wait(t.popupDue, expectedLimit)
	}
	// A page that polls always has a request out, so reads count only if they began soon enough after the horizon.
	horizon, main := resumed, t.frames[t.id]
	samePage := main.since.Before(since) // so a frame that loads is the action's own doing
	for _, f := range t.frames {
		top := f.ID == t.id
		awaited := top || samePage && f.since.Before(resumed.Add(parseLimit))
		if awaited && f.since.After(horizon) {
			horizon = f.since
		}
		w.Navigating = w.Navigating || top && f.loading == navigating
		if f.loading == idle || f.since.Before(since) {
			continue
		}
		w.Unfinished = w.Unfinished || f.loading == navigating || f.loading == parsing
		switch {
		case f.loading == expected:
			wait(f.since, expectedLimit)
		case f.loading == finishing:
			wait(f.since, loadEventLimit)
		case !awaited:
			wait(f.since, readLimit)
		case top && f.loading == navigating:
			wait(f.since, documentLimit)
		default:
			wait(f.since, parseLimit)
		}
	}
	for _, s := range t.sockets {
		if s.announced > s.arrived && !s.spoke.Before(since) {
			wait(s.spoke, expectedLimit)
		}
		if !s.awaited.Before(since) {
			wait(s.awaited, bodyLimit)
		}
	}
	for id, r := range t.requests {
		if !t.follows(id, since) {
			continue
		}
		w.Unfinished = w.Unfinished || r.heard.IsZero()
		switch {
		case !r.heard.IsZero():
			if r.heard.Before(horizon.Add(readLimit)) {
				wait(r.heard, bodyLimit)
			}
		case r.began.After(horizon.Add(readLimit)):
		case r.writes:
			wait(r.began, writeLimit)
		default:
			wait(horizon, readLimit)
		}
	}
	return w
}
