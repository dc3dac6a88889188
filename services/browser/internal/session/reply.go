package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxResultBytes leaves room in an event for the encrypted twin of a result.
const maxResultBytes = bus.MaxEventBytes / 3

// seal is the last stop of every result: whatever text is not yet filtered is filtered here.
func (c *Call) seal(o result.Object) result.Object {
	if o = o.Filter(c.Filter.Aside); c.Filter.Flagged > 0 {
		c.gate.Flag(view.InjectionFlag, c.Filter.Site)
		o = o.Lead(result.Object{{Key: "security_flags", Value: result.Clean{Value: []string{view.InjectionFlag}}}})
	}
	return o
}

// reply publishes a sealed result. It keeps trying while the edge could still be waiting.
func (c *Call) reply(o result.Object, done ...events.DoneStep) {
	body, err := result.Encode(o)
	shown := body
	if disclosed, had := o.Disclosed(); had && err == nil {
		shown, err = result.Encode(disclosed)
	}
	if err != nil || max(len(body), len(shown)) > maxResultBytes {
		o = result.Fail("too_large", "The result is over %d bytes. Ask for less, with a smaller budget.", maxResultBytes).Object()
		body, _ = result.Encode(o) // our own words
		shown = body
	}
	reply := events.Reply{Tool: c.tool, Status: o.Status(), Result: body, Image: c.image, Speculation: string(c.Speculation), Plugins: c.Plugins}
	if plain := c.reveal(shown); !bytes.Equal(plain, body) {
		reply.Plain, _ = c.cfg.Key.Seal(plain, c.edgeKey) // without it the agent gets the masked result
	}
	var payload events.Payload = events.CallCompleted{Reply: reply, Done: done}
	if reply.Status == events.StatusHeld {
		payload = events.CallHeld{Reply: reply, Approval: o.Text("approval_id")}
	}
	retry := time.NewTicker(250 * time.Millisecond)
	defer retry.Stop()
	key := events.NewID()
	for giveUp, first := time.Now().Add(toolspec.CallLimit), true; ; first = false {
		_, err := c.cfg.Bus.PublishKeyed(context.WithoutCancel(c.trace), key, c.scope, payload)
		if err == nil {
			c.cfg.Log.DebugContext(c.trace, "call answered", "tool", c.tool, "status", reply.Status)
			return
		}
		if c.life.Err() != nil || time.Now().After(giveUp) {
			c.cfg.Log.ErrorContext(c.trace, "could not deliver a result", "session", c.scope.Session, "call", c.scope.Call, "error", err)
			return
		}
		if first {
			c.cfg.Log.WarnContext(c.trace, "could not deliver a result yet", "session", c.scope.Session, "call", c.scope.Call, "error", err)
		}
		<-retry.C
	}
}

// reveal returns a JSON result with its personal data put back, if the agent is to see that.
func (c *Call) reveal(body []byte) []byte {
	if !c.cfg.PlainView {
		return body
	}
	return events.NumberedPlaceholder.ReplaceAllFunc(body, func(name []byte) []byte {
		quoted, _ := result.Encode(c.masker.Reveal(string(name))) // a string always encodes
		return quoted[1 : len(quoted)-1]
	})
}

// loggedArgs masks a call's arguments. What may be typed is kept as its length
// only: whether it is a password is not known until its target has been found.
func loggedArgs(masker *mask.Masker, args json.RawMessage) json.RawMessage {
	var clean func(key string, v any) any
	clean = func(key string, v any) any {
		switch v := v.(type) {
		case map[string]any:
			for k, member := range v {
				if key == "params" {
					v[k] = clean("value", fmt.Sprint(member))
				} else {
					v[k] = clean(k, member)
				}
			}
		case []any:
			for i, item := range v {
				v[i] = clean(key, item)
			}
		case string:
			switch key {
			case "value", "values":
				return map[string]int{"length": utf8.RuneCountInString(v)}
			case "url":
				return masker.URL(v, "")
			case "action", "target_stable_key", "cursor", "format":
				return v
			}
			return masker.Text(v, "")
		}
		return v
	}
	var decoded any
	_ = json.Unmarshal(args, &decoded) // what does not decode is logged as null, and its call fails
	logged, _ := result.Encode(clean("", decoded))
	return logged
}

// Explain says why a page could not be read or operated, and what to do.
func Explain(err error) *result.Failure {
	switch {
	case errors.Is(err, driver.ErrDialog):
		return result.Fail("dialog_open", "A dialog is open and the page waits for it. Answer it with act accept_dialog or dismiss_dialog.")
	case errors.Is(err, driver.ErrFrozen):
		return result.Fail("page_frozen", "The page waits for a held navigation and cannot be read. Call ask_human.")
	case errors.Is(err, driver.ErrLoading):
		return result.Fail("still_loading", "The tab is still waiting for a site to answer. Try again, or navigate elsewhere.")
	case errors.Is(err, driver.ErrHung):
		return result.Fail("tab_unresponsive", "The tab is not responding. Other tabs still work; navigate replaces this one, and act close_tab closes it.")
	case errors.Is(err, driver.ErrCrashed):
		return result.Fail("tab_crashed", "The tab has crashed. navigate replaces it; cookies are kept.")
	case errors.Is(err, driver.ErrTabClosed), errors.Is(err, devtools.ErrDetached):
		return result.Fail("tab_closed", "The tab has closed. Read the page to see which is current.")
	case errors.Is(err, reader.ErrReplaced), errors.Is(err, reader.ErrGone):
		return result.Fail("stale_target", "The page changed meanwhile: %v. Read it again.", err)
	}
	return result.Fail("browser_error", "The browser could not do it: %v.", err)
}

// AsSeen is page text as this agent reads it. Comparing the agent's words with anything else would let it guess at masked values.
func (c *Call) AsSeen(text string) string {
	text = c.masker.Text(text, "")
	if c.cfg.PlainView {
		return c.masker.Reveal(text)
	}
	return text
}
