package driver

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// sourceLimit is how long a request waits for the event that announces its frame, which may arrive after it.
const sourceLimit = 5 * time.Second

// actionHeader matches headers such as SOAPAction and X-HTTP-Method-Override.
var actionHeader = regexp.MustCompile(`(?i)(action|-method|-method-override|-operation|-amz-target)$`)

// Request is a request that Chromium has paused before sending any of it.
type Request struct {
	Tab         *Tab   // nil for a shared or service worker's
	FrameID     string // or the worker's id
	TopLevel    bool   // it loads a tab's document
	Document    bool   // it loads any frame's document
	Redirect    bool
	Type        string // "document", "fetch", "xhr", "ping", ...
	Method, URL string
	Fragment    string // of its URL, with the #
	Headers     map[string]string
	ContentType string
	AuthScheme  string   // of its Authorization header, if the page set one
	Actions     []string // the values of the headers that say what it does
	Body        []byte
	BodyMissing bool // some of the body is a file or a stream, and is not in Body

	root      devtools.Session
	networkID string
	id        fetch.RequestID // "" if it was never paused
}

type pausedParams struct {
	RequestID                                             fetch.RequestID
	FrameID, ResourceType, RedirectedRequestID, NetworkID string
	Request                                               struct {
		URL, Method     string
		URLFragment     string
		Headers         map[string]string
		HasPostData     bool
		PostDataEntries []struct{ Bytes []byte }
	}
}

func (b *Browser) paused(e devtools.Event) {
	p := devtools.Params[pausedParams](e)
	r := &Request{
		FrameID: p.FrameID, Document: p.ResourceType == "Document", Redirect: p.RedirectedRequestID != "",
		Type: strings.ToLower(p.ResourceType), Method: p.Request.Method, URL: p.Request.URL, Fragment: p.Request.URLFragment, Headers: p.Request.Headers,
		BodyMissing: p.Request.HasPostData && len(p.Request.PostDataEntries) == 0,
		root:        b.root, id: p.RequestID, networkID: p.NetworkID,
	}
	for name, value := range p.Request.Headers {
		if strings.EqualFold(name, "Content-Type") {
			r.ContentType = value
		} else if strings.EqualFold(name, "Authorization") {
			r.AuthScheme, _, _ = strings.Cut(value, " ")
		} else if actionHeader.MatchString(name) {
			r.Actions = append(r.Actions, value)
		}
	}
	for _, entry := range p.Request.PostDataEntries {
		r.Body = append(r.Body, entry.Bytes...)
		r.BodyMissing = r.BodyMissing || entry.Bytes == nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), sourceLimit)
	from, ok := b.awaitSource(ctx, p.FrameID)
	cancel()
	if !ok {
		r.Fail() // nobody could answer for it
		return
	}
	if from.backstage {
		r.answerBlank()
		return
	}
	r.Tab = from.tab
	r.TopLevel = r.Document && from.tab != nil && from.tab.id == p.FrameID
	from.context.hooks.Paused(r)
}

func (b *Browser) awaitSource(ctx context.Context, id string) (from source, found bool) {
	_ = b.attached.Until(ctx, func() bool { // found says how it ended
		b.mu.Lock()
		defer b.mu.Unlock()
		from, found = b.sources[id]
		return found
	})
	return from, found
}

// Header returns the value of a header, or "".
func (r *Request) Header(name string) string {
	for key, value := range r.Headers {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// Continue sends the request, unchanged. An error means that the page had given it up.
func (r *Request) Continue(ctx context.Context) error {
	if r.id == "" {
		return nil
	}
	if t := r.Tab; t != nil {
		unlock := t.lock()
		if r.TopLevel {
			t.admitted, t.posting = true, Writes(r.Method)
		} else if Writes(r.Method) && t.requests[r.networkID] != nil {
			t.conversations[r.networkID], _ = site.Split(r.URL)
		}
		unlock()
	}
	return devtools.Send(r.root, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: r.id}).Wait(ctx, nil)
}

// Fail drops the request. A frame whose navigation is dropped keeps its page.
func (r *Request) Fail() {
	if r.id == "" {
		if url, _, _ := strings.Cut(r.Tab.State().URL, "#"); url == r.URL && !foreign(url) {
			r.Tab.Navigate("about:blank")
		}
		return
	}
	reason := network.ErrorReasonBlockedByClient
	if r.Document {
		reason = network.ErrorReasonAborted
	}
	devtools.Send(r.root, fetch.FailRequest, fetch.FailRequestParams{RequestID: r.id, ErrorReason: reason})
}
