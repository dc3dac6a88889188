package classify

import (
	"fmt"
	"slices"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/money"
)

// Result is the class of a write. It is the zero value for any other effect.
type Result struct {
	Class  events.Class
	Signs  []events.Sign
	Amount *money.Amount // that a payment is for, if it can be told
}

// Of classifies an effect.
func Of(e events.Effect) Result {
	if e.Request == nil || e.Request.URL == "" || e.Request.Refused != "" || e.Is(events.EffectAction) || e.Is(events.EffectConnection) {
		return Result{}
	}
	w := newWrite(e)
	var why signs
	if !e.Is(events.EffectRequest) {
		why = w.changingGet()
		if why == nil {
			return w.onlyLeaves()
		}
	}
	harmless := w.harmless()
	grave := w.grave(harmless)
	w.leaves(&grave)
	// Nothing vouches for the part of a body that could not be read.
	if w.Unread != "" {
		harmless = nil
		why.add(events.SignUnread, "part of it could not be read: %s", w.Unread)
	}
	switch {
	case grave.has(events.SignPays):
		return Result{events.Grave, grave, w.amount()}
	case grave != nil:
		return Result{Class: events.Grave, Signs: grave}
	case harmless != nil:
		return Result{Class: events.Harmless, Signs: harmless}
	}
	if what := w.personal(); w.anonymous() && what != "" {
		why.add(events.SignPersonal, "it carries %s", what)
	}
	if why == nil {
		why.add(events.SignUnknown, "nothing shows that it only reads")
	}
	return Result{Class: events.Change, Signs: why}
}

// OfAction lists what an action's target says that it does. An approval of the action is for that and no more.
func OfAction(e events.Effect) []events.Sign {
	if e.Target == nil {
		return nil
	}
	e.Trigger, e.Request = &events.Trigger{Verb: e.Verb, Target: e.Target}, &events.Request{Cause: events.CauseClick}
	var found signs
	w := newWrite(e)
	w.graveClick(&found)
	if e.Leaving != nil {
		found.click(events.SignLeaves, "its form takes %s", plain.Leaving(e.Leaving))
	}
	if amount := money.Of(events.Effect{Target: e.Target, Changed: e.Changed}); amount != nil && !found.has(events.SignDeletes) {
		found.click(events.SignPays, plain.BesideMoney)
	}
	return found
}

// signs has at most one sign of each name: the first that was found.
type signs []events.Sign

func (s signs) has(name events.SignName) bool {
	return slices.ContainsFunc(s, func(sign events.Sign) bool { return sign.Name == name })
}

func (s *signs) add(name events.SignName, format string, args ...any) {
	if !s.has(name) {
		*s = append(*s, events.Sign{Name: name, Text: fmt.Sprintf(format, args...)})
	}
}

// click adds a sign that was seen in the click or its dialog.
func (s *signs) click(name events.SignName, format string, args ...any) {
	if !s.has(name) {
		*s = append(*s, events.Sign{Name: name, Text: fmt.Sprintf(format, args...), OfClick: true})
	}
}

// edited adds a sign that was seen in the agent's edits.
func (s *signs) edited(name events.SignName, format string, args ...any) {
	if !s.has(name) {
		*s = append(*s, events.Sign{Name: name, Text: fmt.Sprintf(format, args...), OfEdits: true})
	}
}

// maxQuote bounds the page's text in a sign, in characters.
const maxQuote = 80

func quote(text string) string {
	if runes := []rune(text); len(runes) > maxQuote {
		text = string(runes[:maxQuote]) + "…"
	}
	return plain.Quoted(text)
}
