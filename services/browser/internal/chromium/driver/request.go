package driver

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/sitedata"
)

// sourceLimit is how long a request waits for the event that announces its frame, which may arrive after it.
const sourceLimit = 5 * time.Second

// actionHeader matches headers such as SOAPAction and X-HTTP-Method-Override.
var actionHeader = regexp.MustCompile(`(?i)(action|-method|-method-override|-operation|-amz-target)$`)

// Request is a request that Chromium has paused before sending any of it.
type Request struct {
	Tab         *Tab   // nil for a shared or service worker's own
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

	context   *Context
	watched   bool
	copy      *bodyCopy
	root      devtools.Session
	networkID string
	pageID    string          // the network id by which its page knows it
	relayed   bool            // a service worker makes it for the page
	id        fetch.RequestID // "" if it was never paused
}

type pausedParams struct {
	RequestID                                             fetch.RequestID
	FrameID, ResourceType, RedirectedRequestID, NetworkID string
	ResponseStatusCode                                    int
	ResponseHeaders                                       []fetch.HeaderEntry
	ResponseErrorReason                                   string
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
	if p.ResponseStatusCode != 0 || p.ResponseErrorReason != "" {
		b.responded(p)
		return
	}
	r := &Request{
		FrameID: p.FrameID, Document: p.ResourceType == "Document", Redirect: p.RedirectedRequestID != "",
		Type: strings.ToLower(p.ResourceType), Method: p.Request.Method, URL: p.Request.URL, Fragment: p.Request.URLFragment, Headers: p.Request.Headers,
		BodyMissing: p.Request.HasPostData && len(p.Request.PostDataEntries) == 0,
		root:        b.root, id: p.RequestID, networkID: p.NetworkID, pageID: p.NetworkID,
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
		sitedata.AnswerBlank(r.root, r.id)
		return
	}
	r.context, r.Tab = from.context, from.tab
	if from.service {
		from.context.adopt(r)
	} else {
		from.context.notePaused(r.networkID)
	}
	r.TopLevel = r.Document && r.Tab != nil && r.Tab.id == r.FrameID
	from.context.hooks.Paused(r)
}

// responded takes the answer to a watched request, which is paused for that alone.
func (b *Browser) responded(p pausedParams) {
	awaitCopy := func() {}
	b.mu.Lock()
	for _, c := range b.contexts {
		if wait := c.beginCopy(p); wait != nil {
			awaitCopy = wait
		}
		c.answered(string(p.RequestID), Answer{Status: p.ResponseStatusCode, Failed: p.ResponseStatusCode == 0})
	}
	b.mu.Unlock()
	awaitCopy()
	devtools.Send(b.root, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: p.RequestID})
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

// Paused reports whether Chromium waits for Continue or Fail. It does not for a load that is judged after it has happened.
func (r *Request) Paused() bool { return r.id != "" }

// Continue sends the request, unchanged. An error means that the page had given it up.
func (r *Request) Continue(ctx context.Context) error {
	if r.id == "" {
		return nil
	}
	if r.TopLevel {
		unlock := r.Tab.lock()
		r.Tab.admitted, r.Tab.posting = true, Writes(r.Method)
		unlock()
	}
	params := fetch.ContinueRequestParams{RequestID: r.id}
	if r.watched {
		params.InterceptResponse = new(true)
	}
	return devtools.Send(r.root, fetch.ContinueRequest, params).Wait(ctx, nil)
}

// Answer gives the page an answer in the site's place, which any origin may read. An error means that the page had given the request up.
func (r *Request) Answer(ctx context.Context, status int, contentType, body string) error {
	if r.id == "" {
		r.blank()
		return nil
	}
	if r.TopLevel {
		unlock := r.Tab.lock()
		r.Tab.admitted, r.Tab.posting = true, Writes(r.Method)
		unlock()
	}
	headers := []*fetch.HeaderEntry{
		{Name: "Content-Type", Value: contentType}, {Name: "Cache-Control", Value: "no-store"},
		{Name: "Access-Control-Allow-Origin", Value: cmp.Or(r.Header("Origin"), "*")}, {Name: "Access-Control-Allow-Credentials", Value: "true"},
	}
	if method := r.Header("Access-Control-Request-Method"); method != "" { // the preflight of the request that is meant
		status, body = http.StatusNoContent, ""
		headers = append(headers, &fetch.HeaderEntry{Name: "Access-Control-Allow-Methods", Value: method},
			&fetch.HeaderEntry{Name: "Access-Control-Allow-Headers", Value: cmp.Or(r.Header("Access-Control-Request-Headers"), "*")})
	}
	return devtools.Send(r.root, fetch.FulfillRequest, fetch.FulfillRequestParams{
		RequestID: r.id, ResponseCode: int64(status), ResponsePhrase: cmp.Or(http.StatusText(status), "Mock"), ResponseHeaders: headers, Body: []byte(body),
	}).Wait(ctx, nil)
}

// Fail drops the request. A frame whose navigation is dropped keeps its page.
func (r *Request) Fail() {
	if r.id == "" {
		r.blank()
		return
	}
	if r.relayed && r.TopLevel {
		r.Tab.session.Send(page.StopLoading.Method, nil) // or the worker would answer with an error page
	}
	reason := network.ErrorReasonBlockedByClient
	if r.Document {
		reason = network.ErrorReasonAborted
	}
	devtools.Send(r.root, fetch.FailRequest, fetch.FailRequestParams{RequestID: r.id, ErrorReason: reason})
}

// blank takes away a document that has loaded with no request to pause.
func (r *Request) blank() {
	f, ok := r.Tab.Frame(r.FrameID)
	url, _, _ := strings.Cut(f.URL, "#")
	switch {
	case !ok:
	case !r.TopLevel:
		devtools.Send(f.Session, page.Navigate, page.NavigateParams{URL: "about:blank", FrameID: cdp.FrameID(f.ID)})
	case url == r.URL && !foreign(url):
		r.Tab.Navigate("about:blank")
	}
}
