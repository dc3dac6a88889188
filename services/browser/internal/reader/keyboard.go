package reader

import (
	"context"
	"errors"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"
)

// Why text could not be entered.
var (
	ErrNoFocus  = errors.New("it does not take the keyboard's focus")
	ErrBadValue = errors.New("the field does not accept that value")
)

// maxKeystrokes is the longest text that is typed key by key. Longer text is inserted whole, as a paste would be.
const maxKeystrokes = 300

const shift = 8

// Focus gives the element the keyboard.
func (e Element) Focus(ctx context.Context) error {
	var has bool
	if err := e.doc.call(ctx, &has, "focus", e.n); err != nil || has {
		return err
	}
	return ErrNoFocus
}

// Enter puts text into a field: after what is there, key by key, or with replace in place of it.
func (e Element) Enter(ctx context.Context, f Facts, text string, replace bool) error {
	var picked *bool
	if err := e.doc.call(ctx, &picked, "pick", e.n, text); err != nil || picked != nil && *picked {
		return err
	} else if picked != nil {
		return ErrBadValue
	}
	if err := e.Focus(ctx); err != nil {
		return err
	}
	var placed bool
	if err := e.doc.call(ctx, &placed, "placeCaret", e.n, !replace); err != nil {
		return err
	}
	var events []any
	if !placed {
		events = keystroke(kb.Keys[[]rune(kb.End)[0]], 0)
	}
	// An editor keeps a model of its own, and learns of a selection or a deletion only at its next frame.
	editor := f.Tag != "input" && f.Tag != "textarea"
	pause := func() error {
		err := sendInput(ctx, e.doc.tab, events...)
		if events = nil; err != nil || !editor {
			return err
		}
		return e.doc.call(ctx, nil, "nextFrame")
	}
	if err := pause(); err != nil {
		return err
	}
	if replace && f.Value != nil && *f.Value != "" && (editor || text == "") {
		events = keystroke(kb.Keys['\b'], 0)
		if err := pause(); err != nil {
			return unlessReaction(err)
		}
	}
	return unlessReaction(sendInput(ctx, e.doc.tab, textEvents(text, !replace && !editor)...))
}

// textEvents never presses Enter or Tab, which would act on something other than the field.
func textEvents(text string, byKey bool) (events []any) {
	if text == "" {
		return nil
	}
	if !byKey || utf8.RuneCountInString(text) > maxKeystrokes {
		return []any{input.InsertTextParams{Text: text}}
	}
	for _, r := range text {
		if key := kb.Keys[r]; key != nil && r >= ' ' && r <= '~' {
			events = append(events, keystroke(key, 0)...)
		} else {
			events = append(events, input.InsertTextParams{Text: string(r)})
		}
	}
	return events
}

func keystroke(key *kb.Key, modifiers int64, commands ...string) []any {
	if key.Shift {
		modifiers |= shift
	}
	up := input.DispatchKeyEventParams{Type: "keyUp", Key: key.Key, Code: key.Code, WindowsVirtualKeyCode: key.Windows, Modifiers: modifiers}
	down := up
	down.Type, down.Commands = "rawKeyDown", commands
	if key.Print && modifiers&^shift == 0 {
		down.Type, down.Text, down.UnmodifiedText = "keyDown", key.Text, key.Unmodified
	}
	return []any{down, up}
}
