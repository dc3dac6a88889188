package reader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/chromedp/chromedp/kb"

	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
)

// Focus is where a person's next input would go.
type Focus struct {
	Secret bool         // the keyboard is in a password field
	Picker *live.Picker // the one that is open, or else that of the field with the keyboard
	Field  Element      // the picker's
}

// PopupOpen reports whether Chromium shows a popup. A click would go through it, to whatever lies beneath.
func (f Focus) PopupOpen() bool { return f.Picker != nil && f.Picker.Open }

// FindFocus asks the frames that a person can have opened a popup in: those that lead to the keyboard, and the one that was last pressed.
func (r *Reader) FindFocus(ctx context.Context) (f Focus, err error) {
	el, err := r.Focused(ctx)
	if err != nil {
		return f, err
	}
	var asked []*document
	for d := el.doc; d != nil; d = d.parent {
		asked = append(asked, d)
	}
	if d := r.pressed.Load(); d != nil && d.current() && !slices.Contains(asked, d) {
		asked = append(asked, d)
	}
	for _, d := range asked {
		var found struct {
			Secret bool
			Picker *struct {
				live.Picker
				N int
			}
		}
		if err := d.call(ctx, &found, "currentPicker"); err != nil {
			return f, err
		}
		f.Secret = f.Secret || found.Secret
		if p := found.Picker; p != nil && (p.Open || d == el.doc) {
			p.ID = fmt.Sprintf("%s/%d", d.token, p.N)
			f.Picker, f.Field = &p.Picker, Element{d, p.N}
		}
	}
	if f.Picker == nil {
		return f, nil
	}
	var view View
	at, err := f.Field.doc.placement(ctx)
	if err == nil {
		err = r.callTop(ctx, &view, "view")
	}
	for i, side := range at.apply(f.Picker.Box) {
		f.Picker.Box[i] = side / max(view.Viewport[2+i%2], 1)
	}
	return f, err
}

// ClosePopup closes the element's popup, if it is open.
func (e Element) ClosePopup(ctx context.Context) error {
	// Keys go to a popup, unlike the mouse. A calendar takes one Escape to undo what keys have chosen, and another to close.
	const tries = 3
	for try := 0; ; try++ {
		var open bool
		if err := e.call(ctx, &open, "hasPopup"); err != nil || !open {
			return err
		}
		if try == tries {
			return e.Blur(ctx)
		}
		if err := sendInput(ctx, e.doc.tab, keystroke(kb.Keys['\x1b'], 0)[0]); err != nil {
			return err
		}
		if err := e.doc.call(ctx, nil, "nextFrame"); err != nil {
			return err
		}
	}
}

// Pick gives the element some of its options, or else a value. The error is ErrBadValue if it does not offer that.
func (e Element) Pick(ctx context.Context, value string, options []live.Option) error {
	taken := true
	if err := e.call(ctx, &taken, "applyPick", value, options); err != nil || taken {
		return ignorePageReaction(err)
	}
	return ErrBadValue
}

// FocusMultiple gives the element the keyboard if it is a list of several choices, and reports whether it is.
func (e Element) FocusMultiple(ctx context.Context) (is bool, err error) {
	err = e.call(ctx, &is, "focusMultiple")
	return is, err
}

// Chooser describes a file chooser, and returns the input that opened it or, if that is in no document, the root of its frame. Read must have run.
func (r *Reader) Chooser(ctx context.Context, chooser *driver.Chooser) (Element, live.Chooser, error) {
	var found struct {
		live.Chooser
		N int
	}
	documents := r.liveDocuments()
	i := slices.IndexFunc(documents, func(d *document) bool { return d.frame.ID == chooser.Frame })
	if i < 0 {
		return Element{}, found.Chooser, ErrGone
	}
	d := documents[i]
	object, err := d.resolve(ctx, chooser.Node, d.world)
	if err != nil || object == "" {
		return Element{}, found.Chooser, errors.Join(err, ErrGone)
	}
	defer d.release(object)
	value, err := d.callMethod(ctx, "describeChooser", object)
	var text string
	if err == nil {
		err = json.Unmarshal(value.Value, &text)
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &found)
	}
	return Element{d, found.N}, found.Chooser, err
}
