package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/blob"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/prose"
	"github.com/dragonhead/dragon-head/internal/retry"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxResultBytes leaves room in an event for the encrypted copy of a result.
const maxResultBytes = bus.MaxEventBytes / 3

func (r *Runner) newFilter() *view.Filter {
	return &view.Filter{Masker: r.cfg.Tabs.Masker, Detector: r.cfg.Detector}
}

// filtered masks whatever text of a result is not masked yet, and flags what looks like instructions. Every result passes it.
func (c *Call) filtered(o result.Object, f *view.Filter) result.Object {
	o = o.Filter(f.Aside)
	if f.Flagged == 0 {
		return o
	}
	c.runner.cfg.Gate.Flag(view.InjectionFlag, cmp.Or(f.Site, c.site()))
	return o.Lead(result.Object{{Key: "security_flags", Value: result.Clean{Value: []string{view.InjectionFlag}}}})
}

func (c *Call) site() string {
	if tab := c.Tabs.Current(); tab != nil {
		return site.Of(tab.State().URL)
	}
	return ""
}

// Attach adds a picture to the call's result.
func (c *Call) Attach(png []byte) (digest string, err error) {
	if c.image, err = blob.Put(c.ctx, c.runner.cfg.Bus, png); err != nil {
		return "", gate.LogUnavailable(err)
	}
	return c.image, nil
}

// publish logs a filtered result, which is how the edge gets it. It keeps trying while the edge could still be waiting.
// An interim result may be published from another goroutine than the call's.
func (c *Call) publish(o result.Object, final bool, edgeKey string) {
	cfg := c.runner.cfg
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
	reply := events.Reply{Tool: c.tool, Status: o.Status(), Result: body}
	var done []events.DoneStep
	if final {
		reply.Image, reply.Speculation, reply.Plugins, done = c.image, string(c.Speculation), c.Plugins, c.done
	}
	if plain := c.reveal(shown); !bytes.Equal(plain, body) {
		reply.Plain, _ = cfg.Key.Seal(plain, edgeKey) // without it the agent gets the masked result
	}
	var payload events.Payload = events.CallCompleted{Reply: reply, Done: done}
	if reply.Status == events.StatusHeld {
		payload = events.CallHeld{Reply: reply, Approval: o.Text("approval_id")}
	}
	ctx, cancel := context.WithTimeout(c.runner.life, toolspec.CallLimit)
	defer cancel()
	key, log := events.NewID(), cfg.Log.With("session", c.scope.Session, "call", c.scope.Call)
	var warn sync.Once
	err = retry.Every(250*time.Millisecond).Do(ctx, func() error {
		_, err := cfg.Bus.PublishKeyed(context.WithoutCancel(c.trace), key, c.scope, payload)
		if err != nil {
			warn.Do(func() { log.WarnContext(c.trace, "could not deliver a result yet", "error", err) })
		}
		return err
	})
	if err != nil {
		log.ErrorContext(c.trace, "could not deliver a result", "error", err)
		return
	}
	log.DebugContext(c.trace, "call answered", "tool", c.tool, "status", reply.Status)
}

// reveal returns a JSON result with its personal data put back, if the agent is to see that.
func (c *Call) reveal(body []byte) []byte {
	if !c.runner.cfg.PlainView {
		return body
	}
	return events.NumberedPlaceholder.ReplaceAllFunc(body, func(name []byte) []byte {
		quoted, _ := result.Encode(c.Masker.Reveal(string(name))) // a string always encodes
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
				if key == "params" || key == "arguments" {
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
			case "task", "reason":
				return prose.Mask(masker, v)
			case "url":
				return masker.URL(v, "")
			case "action", "target_stable_key", "cursor", "format":
				return v
			}
			return masker.Guess(v)
		}
		return v
	}
	var decoded any
	_ = json.Unmarshal(args, &decoded) // what does not decode is logged as null, and its call fails
	logged, _ := result.Encode(clean("", decoded))
	return logged
}

// Echo repeats the agent's own words in a result. The agent gets them back unchanged, since masking them would tell it that a guess was right.
func (c *Call) Echo(words string) result.Sensitive {
	return result.ConfideAs(words, c.Masker.Guess(words))
}

// AsSeen is page text as this agent reads it. Comparing the agent's words with anything else would let it guess at masked values.
func (c *Call) AsSeen(text string) string {
	text = c.Masker.Text(text, "")
	if c.runner.cfg.PlainView {
		return c.Masker.Reveal(text)
	}
	return text
}
