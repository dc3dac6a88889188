package driver

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/site"
)

const (
	// MaxExchanges is how many of its latest requests a context remembers.
	MaxExchanges = 200
	// maxExchangePart bounds a URL and each set of headers. Part of a secret could not be masked, so what is over is left out whole.
	maxExchangePart = 8 << 10
)

// Exchange is one request, or one hop of a redirect, and what came of it. It is not masked, and has no bodies.
type Exchange struct {
	Tab               int
	Method, URL, Type string
	Status            int
	Error             string
	Began, Heard      time.Time // Heard is zero until there is an answer or an error
	// JSON objects, left undecoded until they are asked for.
	RequestHeaders, ResponseHeaders json.RawMessage

	id, frame string
	tab       *Tab
	protocol  string
	redirect  bool
	paused    bool // the gate has had it, or a service worker's copy
}

type wireRequest struct {
	RequestID, Type, FrameID string
	WallTime                 float64
	Request                  struct {
		Method, URL string
		Headers     json.RawMessage
	}
	RedirectResponse *wireResponse
}

type wireResponse struct {
	URL               string
	Status            int
	Headers           json.RawMessage
	FromServiceWorker bool
	Protocol          string
}

// Exchanges returns the latest requests of the context's tabs, oldest first.
func (c *Context) Exchanges() []Exchange {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	return slices.Clone(c.exchanges)
}

func (t *Tab) noteRequest(p wireRequest) {
	c := t.context
	if p.RedirectResponse != nil {
		c.respond(p.RequestID, *p.RedirectResponse)
		if p.RedirectResponse.FromServiceWorker && p.Type == "Document" && p.FrameID == t.id {
			t.admitted = false // the worker may answer for the next address too
		}
	}
	url := p.Request.URL
	if !strings.HasPrefix(url, "http") && !strings.HasPrefix(url, "ws") {
		return // data: and blob: reach no network
	}
	if len(url) > maxExchangePart {
		scheme, rest, _ := strings.Cut(url, "//")
		host, _, _ := strings.Cut(rest, "/")
		host = host[strings.LastIndexByte(host, '@')+1:]
		url = scheme + "//" + host[:min(len(host), maxExchangePart)] + "/…"
	}
	x := Exchange{
		Tab: t.Number, Method: p.Request.Method, URL: url, Type: strings.ToLower(p.Type), Began: time.Now(),
		RequestHeaders: unlessLong(p.Request.Headers), id: p.RequestID, frame: p.FrameID, tab: t, redirect: p.RedirectResponse != nil,
	}
	if len(x.Method) > maxExchangePart {
		x.Method = "…"
	}
	if p.WallTime > 0 {
		x.Began = time.UnixMicro(int64(p.WallTime * 1e6))
	}
	if len(c.exchanges) == MaxExchanges {
		c.exchanges = slices.Delete(c.exchanges, 0, 1)
	}
	c.exchanges = append(c.exchanges, x)
}

func unlessLong(headers json.RawMessage) json.RawMessage {
	if len(headers) > maxExchangePart {
		return nil
	}
	return headers
}

// heard notes that a request has an answer or an error, and returns its latest hop. For one that has been forgotten, it returns a throwaway.
func (c *Context) heard(id string) *Exchange {
	x := cmp.Or(c.latest(id), &Exchange{})
	x.Heard = time.Now()
	return x
}

// latest returns the latest hop of a request, or nil.
func (c *Context) latest(id string) *Exchange {
	for i := range slices.Backward(c.exchanges) {
		if c.exchanges[i].id == id {
			return &c.exchanges[i]
		}
	}
	return nil
}

// failed notes a request's error. A bad certificate is news, unless it is that of the page, whose own result says so.
func (t *Tab) failed(id, problem string) {
	x := t.context.heard(id)
	x.Error = problem
	host, _ := site.Split(x.URL)
	bad := BadCertificate{host, problem}
	if x.frame == t.id && x.Type == "document" {
		t.loadError = problem
	} else if strings.HasPrefix(problem, "net::ERR_CERT") && host != "" && !slices.Contains(t.context.news, News(bad)) {
		t.context.announce(bad)
	}
}

func (c *Context) respond(id string, r wireResponse) {
	x := c.heard(id)
	x.Status, x.ResponseHeaders = r.Status, unlessLong(r.Headers)
	if !r.FromServiceWorker {
		x.protocol = r.Protocol
	}
}
