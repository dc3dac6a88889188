// Package typed remembers what people type during takeovers, so that it can be kept from the log and the agent.
package typed

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Limits for one session, within what its masker can search for in all their spellings.
const (
	maxValues = 250
	maxBytes  = 100_000
)

// minSought is the fewest characters that can be told from ordinary text.
const minSought = 4

// ErrFull means that no more can be typed.
var ErrFull = errors.New("a session can mask at most 250 typed values in 100,000 bytes; have the agent open a new one")

// Record is safe for concurrent use. Its zero value is empty.
type Record struct {
	mu     sync.Mutex
	runs   []string // finished
	run    string   // the keys since the last click, Tab or Enter
	shorts string   // the latest runs, while each is too short to be sought: a code typed box by box
	fields map[any]string
	keys   string // all that was typed, erased or not
	typing bool   // since the last click, Tab or Enter
}

// Type notes text before it is entered.
func (r *Record) Type(text string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.keys)+len(text) > maxBytes || len(r.runs)+len(r.fields) >= maxValues {
		return ErrFull
	}
	r.run, r.keys, r.typing = r.run+text, r.keys+text, true
	return nil
}

// Erase notes a Backspace.
func (r *Record) Erase() {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, size := utf8.DecodeLastRuneInString(r.run)
	r.run = r.run[:len(r.run)-size]
}

// Break notes that what comes next is another value.
func (r *Record) Break() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if sought(r.run) {
		r.runs, r.shorts = append(r.runs, r.run), ""
	} else if r.run != "" {
		r.shorts += r.run
		if sought(r.shorts) {
			r.runs = append(r.runs, r.shorts)
		}
	}
	r.run, r.typing = "", false
}

// Field notes what a field holds after an input, which differs from the keys if the page reformats it or the caret has moved.
func (r *Record) Field(field any, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fields == nil {
		r.fields = map[any]string{}
	}
	if len(value) <= maxBytes/10 {
		r.fields[field] = value
	}
}

// Values lists all that is long enough to be sought.
func (r *Record) Values() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	values := slices.AppendSeq(append(slices.Clone(r.runs), r.run, r.shorts+r.run), maps.Values(r.fields))
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(v string) bool { return !sought(v) })
}

func sought(value string) bool { return utf8.RuneCountInString(value) >= minSought }

// Redact is an effect as the log may hold it during a takeover. It names no target, since that could be a key of an on-screen keypad.
func (r *Record) Redact(e events.Effect) events.Effect {
	kind := func(t *events.Target) *events.Target {
		if t == nil {
			return nil
		}
		return &events.Target{Tag: t.Tag, Role: t.Role}
	}
	e.Target, e.Value, e.Leaving, e.Changed, e.MoreChanged = kind(e.Target), nil, nil, nil, 0
	e.Page = events.Page{URL: r.URL(e.Page.URL), FrameURL: r.URL(e.Page.FrameURL), Document: e.Page.Document, Visit: e.Page.Visit}
	if t := e.Trigger; t != nil {
		e.Trigger = &events.Trigger{Effect: t.Effect, Verb: t.Verb, Target: kind(t.Target), Approval: t.Approval}
	}
	if e.Request != nil {
		request := *e.Request
		request.URL, request.Path, request.Fields, request.Unread = r.URL(request.URL), r.path(request.Path), nil, ""
		request.Edits, request.PathDigest, request.ContentType = nil, "", ""
		e.Request = &request
	}
	return e
}

// URL keeps a web address's scheme, host and path, and of any other only the scheme.
func (r *Record) URL(address string) string {
	if i := strings.IndexAny(address, "?#"); i >= 0 {
		address = address[:i]
	}
	scheme, rest, _ := strings.Cut(address, ":")
	if scheme != "http" && scheme != "https" {
		return address[:min(len(address), len(scheme)+1)]
	}
	host, path, _ := strings.Cut(strings.TrimPrefix(rest, "//"), "/")
	return scheme + "://" + host + r.path("/"+path)
}

// path hides each segment that holds a typed value or is part of one, however short.
// In the middle of a value it hides them all, since a page can report a key in any encoding.
func (r *Record) path(path string) string {
	values, segments := r.Values(), strings.Split(path, "/")
	r.mu.Lock()
	typing, entered := r.typing, slices.AppendSeq(append([]string{r.keys, r.shorts}, r.runs...), maps.Values(r.fields))
	r.mu.Unlock()
	if typing && strings.Trim(path, "/") != "" {
		return "/" + events.SecretPlaceholder
	}
	for i, segment := range segments {
		text, err := url.PathUnescape(segment)
		if err != nil {
			text = segment
		}
		holds := slices.ContainsFunc(values, func(v string) bool { return strings.Contains(text, v) })
		if holds || text != "" && slices.ContainsFunc(entered, func(v string) bool { return strings.Contains(v, text) }) {
			segments[i] = events.SecretPlaceholder
		}
	}
	return strings.Join(segments, "/")
}
