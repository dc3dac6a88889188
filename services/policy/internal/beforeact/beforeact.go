// Package beforeact asks a plugin about an effect, in the terms of its ABI.
package beforeact

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/money"
)

// Ask returns a plugin's verdict, which is a block after any fault, or false if its ABI has no word for the effect.
func Ask(hook *plugin.Hook, e events.Effect) (v events.PluginVerdict, asked bool) {
	var err error
	if hook.ABI != 1 {
		v, err = askWhole(hook, e)
	} else if questions := questionsOf(e); len(questions) > 0 {
		v, err = askEach(hook, questions)
	} else {
		return v, false
	}
	switch {
	case err != nil:
		v = events.PluginVerdict{Action: events.Block, Reason: "The plugin failed: " + err.Error(), Failed: true}
	case e.Withheld: // it could repeat what a person typed
		v.Reason = ""
	}
	v.Plugin, v.Reason = hook.ID, plugin.Words(v.Reason)
	return v, true
}

// An answer's keys are matched exactly, which a struct would not do.
type answer map[string]json.RawMessage

func (a answer) text(key string) (s string) {
	_ = json.Unmarshal(a[key], &s) // anything else counts as none
	return s
}

func askWhole(hook *plugin.Hook, e events.Effect) (events.PluginVerdict, error) {
	var a answer
	err := hook.Call(struct {
		Effect events.Effect `json:"effect"`
		Amount *events.Money `json:"amount,omitempty"`
	}{e, money.Of(e).Event()}, &a)
	v := events.PluginVerdict{Action: events.Action(a.text("action")), Reason: a.text("reason")}
	if err == nil && !slices.Contains([]events.Action{events.Allow, events.Block, events.RequireApproval}, v.Action) {
		err = errors.New("its action is not allow, block or require_human_approval")
	}
	return v, err
}

type question struct {
	Action string `json:"action"`
	URL    string `json:"url"`
}

func askEach(hook *plugin.Hook, questions []question) (events.PluginVerdict, error) {
	var a answer
	for _, q := range questions {
		clear(a)
		if err := hook.Call(q, &a); err != nil {
			return events.PluginVerdict{}, err
		}
		switch string(a["allow"]) {
		case "true":
		case "false":
			return events.PluginVerdict{Action: events.Block, Reason: a.text("reason")}, nil
		default:
			return events.PluginVerdict{}, errors.New("its allow is neither true nor false")
		}
	}
	return events.PluginVerdict{Action: events.Allow, Reason: a.text("reason")}, nil
}

// questionsOf puts an effect into 0.4's three verbs, so that no newer verb is a way round a plugin written for them.
func questionsOf(e events.Effect) []question {
	if e.Is(events.EffectNavigation) && e.Request != nil {
		return []question{{"navigate", e.Request.URL}}
	}
	if !e.Is(events.EffectAction) {
		return nil
	}
	verbs := []string{"click", "type"} // such as press, which can do either
	switch e.Verb {
	case "wait", "scroll", "resize", "select_text", "switch_tab", "back", "forward", "reload": // what they load is asked about
		return nil
	case "click", "double_click", "right_click", "check", "uncheck", "hover", "drag", "dismiss_dialog", "close_tab":
		verbs = verbs[:1]
	case "type", "fill":
		verbs = verbs[1:]
	}
	var questions []question
	for _, verb := range verbs {
		questions = append(questions, question{verb, e.Page.URL})
		if e.Page.FrameURL != "" {
			questions = append(questions, question{verb, e.Page.FrameURL})
		}
	}
	return questions
}
