package act

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/leaving"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// onTab takes an action on a tab as a whole through the gate. An approval is bound to the tab's document and dialog.
func (st *step) onTab(effect events.Effect, do func(context.Context) error) error {
	tab := st.reader.Tab
	was := tab.State()
	st.page = st.reader.Last()
	return st.call.Pass(effect, func(held bool) error {
		now := tab.State()
		if now.Dialog != was.Dialog || held && now.Document != was.Document {
			return void("the tab's document or dialog has been replaced")
		}
		return nil
	}, func(ctx context.Context) error {
		st.beginInput()
		return do(ctx)
	})
}

// answerDialog is judged as a click on the dialog's button, with its message as the button's words.
func (st *step) answerDialog() error {
	tab, accept := st.reader.Tab, st.Action == "accept_dialog"
	dialog := tab.State().Dialog
	challenge := tab.State().Challenge
	if dialog == nil && challenge != nil {
		return st.answerChallenge(challenge)
	} else if dialog == nil {
		return result.Fail("no_dialog", "No alert, confirm or prompt box is open. A dialog that is part of the page is closed by its own buttons.")
	}
	message := view.Clip(st.call.Masker.Message(dialog.Message, st.call.Filter.Site), read.MaxURL)
	effect, text := st.effect(st.Action), dialog.DefaultPrompt
	effect.Target = &events.Target{Tag: "dialog", Type: dialog.Type, Name: "Cancel", Text: "Cancel", Context: message, Nearby: message}
	effect.Target.Digest = st.call.Tabs.PersonalDigest(message)
	if accept && dialog.Type != "alert" {
		effect.Target.Role, effect.Target.Name, effect.Target.Text = "button", "OK", message
	}
	var entry leaving.Entry
	if st.Value != nil {
		values, sources, err := st.values()
		if err != nil {
			return err
		}
		text, effect.Value = values[0], valueFacts(values[0], sources, site.Of(dialog.URL))
		if entry, err = st.call.Traffic.Values().Typed("", text, false); err != nil {
			return notEntered(err)
		}
		st.noteForeign(effect.Value, entry, site.Of(dialog.URL))
	}
	if err := st.onTab(effect, func(ctx context.Context) error {
		st.call.Traffic.Values().Enter(entry, site.Of(dialog.URL))
		return tab.AnswerDialog(ctx, dialog, accept, text)
	}); err != nil {
		return err
	}
	return st.settle(st.Action, "", true)
}

// travel is back, forward and reload. The load that follows is judged as a navigation of its own.
func (st *step) travel() error {
	tab := st.reader.Tab
	if stalled := tab.State().Stalled; stalled != nil {
		return stalled
	}
	if st.Action == "reload" && tab.State().Posted {
		return result.Fail("would_resend", "This page is the answer to a form, and reloading would send the form again. Navigate to its URL, or go back.")
	}
	start := tab.Reload
	if offset := map[string]int{"back": -1, "forward": 1}[st.Action]; offset != 0 {
		entry, ok, err := tab.HistoryEntry(st.call.Context(), offset)
		if err != nil {
			return err
		}
		if !ok {
			return result.Fail("no_history", "This tab has no page to go %s to.", st.Action)
		}
		start = func() { tab.GoTo(entry) }
	}
	if err := st.onTab(st.effect(st.Action), func(context.Context) error { start(); return nil }); err != nil {
		return err
	}
	if err := st.settle(st.Action, "", false); err != nil {
		return err
	}
	if err := challenged(tab); err != nil || !tab.State().Failed {
		return err
	}
	return result.Fail("navigation_failed", "The page did not load again: %s. The answer to a form is not sent for twice; navigate instead.", st.viewer.LoadError(tab.State().URL, tab.State().LoadError))
}

// namedTab makes the tab that the value numbers the step's own.
func (st *step) namedTab() error {
	if st.Value == nil {
		return nil
	}
	var open []string
	for _, tab := range st.call.Tabs.Tabs() {
		open = append(open, strconv.Itoa(tab.Number))
		if strconv.Itoa(tab.Number) == strings.TrimSpace(*st.Value) {
			st.reader = st.call.Tabs.Reader(tab)
			return nil
		}
	}
	return result.Fail("no_such_tab", "The open tabs are %s. session with op list describes them.", strings.Join(open, ", "))
}

func (st *step) switchTab() error {
	if err := st.namedTab(); err != nil {
		return err
	}
	return st.onTab(st.effect(st.Action), func(context.Context) error {
		st.call.Tabs.Switch(st.reader.Tab)
		if st.call.Tabs.Current() != st.reader.Tab {
			return result.Fail("no_such_tab", "That tab has just closed.")
		}
		return nil
	})
}

func (st *step) closeTab() error {
	if err := st.namedTab(); err != nil {
		return err
	}
	return st.onTab(st.effect(st.Action), st.reader.Tab.Close)
}

// The sides that a viewport may have, in CSS pixels.
const minSide, maxSide = 200, 4000

var viewportSize = regexp.MustCompile(`^(\d{1,5}) ?[xX×] ?(\d{1,5})$`)

func (st *step) resize() error {
	var width, height int
	if size := viewportSize.FindStringSubmatch(strings.TrimSpace(*st.Value)); size != nil {
		width, _ = strconv.Atoi(size[1]) // digits
		height, _ = strconv.Atoi(size[2])
	}
	if min(width, height) < minSide || max(width, height) > maxSide {
		return result.Invalid("resize takes a width and a height of %d to %d pixels, such as 390x844.", minSide, maxSide)
	}
	if err := st.onTab(st.effect(st.Action), func(ctx context.Context) error { return st.reader.Tab.Resize(ctx, width, height) }); err != nil {
		return err
	}
	return st.settle(st.Action, "", true)
}
