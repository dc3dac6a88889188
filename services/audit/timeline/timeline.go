// Package timeline rebuilds, from one session's events, what its agent asked and was told.
package timeline

import (
	"encoding/json"
	"time"

	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Step is one answer that a call gave.
type Step struct {
	Seq    uint64          `json:"seq"` // of the answer
	Time   time.Time       `json:"time"`
	Call   string          `json:"call"`
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args,omitempty"`
	Status events.Status   `json:"status"`
	Result json.RawMessage `json:"result"` // masked, and otherwise byte for byte what was sent
	Image  string          `json:"image,omitempty"`
	// Delivered is false for the end of a call that had been answered as held, or that its client had cancelled or never made.
	Delivered bool `json:"delivered"`
	// Withheld says that the agent got this with its personal data unmasked, which the log cannot open.
	Withheld bool `json:"withheld,omitempty"`
}

// Timeline turns events into steps. The zero value is ready.
type Timeline struct {
	Steps []Step
	calls map[string]call
}

type call struct {
	args     json.RawMessage
	answered bool
}

// Add takes the next authentic event.
func (t *Timeline) Add(e events.Event) {
	if e.Call == "" {
		return
	}
	if t.calls == nil {
		t.calls = map[string]call{}
	}
	c := t.calls[e.Call]
	switch e.Kind {
	case events.KindCallRequested:
		requested, _ := events.Decode[events.CallRequested](e)
		c.answered = requested.Unasked
	case events.KindCallAccepted:
		accepted, _ := events.Decode[events.CallAccepted](e)
		c.args = accepted.Args
	case events.KindCallCancelled:
		c.answered = true
	case events.KindCallHeld, events.KindCallCompleted:
		var r events.Reply
		if json.Unmarshal(e.Data, &r) == nil {
			t.Steps = append(t.Steps, Step{e.Seq, e.Time, e.Call, r.Tool, c.args, r.Status, r.Result, r.Image, !c.answered, r.Plain != nil})
			c.answered = true
		}
	}
	t.calls[e.Call] = c
}

// View is a result in two parts: the page text that it carried, and the rest.
type View struct {
	Text    string // an outline or changes
	NewPage bool
	Rest    string // JSON
}

// View splits the step's result for reading.
func (s Step) View() (v View) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(s.Result, &members) // a result is an object
	holder := members
	var inner map[string]json.RawMessage
	if s.Tool == "ask_human" && json.Unmarshal(members["result"], &inner) == nil {
		holder = inner
	}
	for _, key := range []string{"page", "changes", "markdown"} {
		if json.Unmarshal(holder[key], &v.Text) == nil {
			v.NewPage = key == "page" && holder["title"] != nil && (s.Tool != "get_state" || !partial(s.Args))
			delete(holder, key)
			break
		}
	}
	delete(members, "untrusted_content")
	delete(inner, "untrusted_content")
	if inner != nil {
		members["result"] = compact(inner)
	}
	v.Rest = string(compact(members))
	return v
}

func partial(args json.RawMessage) bool {
	var a struct{ Query, Within string }
	return json.Unmarshal(args, &a) == nil && a.Query+a.Within != ""
}

func compact(v any) json.RawMessage {
	out, _ := plainjson.Marshal(v) // it was JSON
	return out
}

// Known returns the steps that the agent's knowledge of the page rests on at a sequence: those delivered since it last got a whole page.
func (t *Timeline) Known(at uint64) (steps []Step) {
	for _, s := range t.Steps {
		if s.Seq > at || !s.Delivered {
			continue
		}
		if s.View().NewPage {
			steps = nil
		}
		steps = append(steps, s)
	}
	return steps
}
