package act

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/typed"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// driving is what a takeover's inputs share. They run in the session's queue, so it needs no lock.
type driving struct {
	field  reader.Element   // the gate has let the driver type into it, and they have not left it since
	filled []reader.Element // each field that they changed
	// The viewport as it was, once they have resized it.
	width, height int
}

func (d *driving) fill(field reader.Element) {
	if !slices.Contains(d.filled, field) {
		d.filled = append(d.filled, field)
	}
}

// Drive gives the page one input of the call's driver.
func (t *Tools) Drive(call *runner.Call, in live.Input) (err error) {
	st := t.newStep(call, toolspec.Step{})
	if st.reader, err = st.viewer.Tab(); err != nil {
		return err
	}
	if slices.Contains([]string{live.Move, live.Wheel, live.Click, live.RightClick, live.Drag}, in.Kind) && len(in.Points) == 0 {
		return result.Invalid("A pointer's input needs a place.")
	}
	switch in.Kind {
	case live.Resize:
		return st.driveResize(in.Text)
	case live.Accept, live.Dismiss, live.Back, live.Forward, live.Reload, live.Switch:
		st.leaveField()
		return st.driveTab(in)
	}
	// Chromium would keep the input back, and give it to a page that the driver has not seen.
	loading := st.reader.Tab.Navigating() && st.reader.Tab.State().Stalled == nil
	switch {
	case loading && (in.Kind == live.Move || in.Kind == live.Wheel || in.Kind == live.Close):
		return nil
	case loading:
		return driver.ErrLoading
	}
	switch in.Kind {
	case live.Move, live.Wheel:
		return st.reader.Point(st.call.Context(), in.Points[0], in.By)
	case live.Text, live.Key:
		return st.driveKeys(in)
	}
	st.leaveField()
	switch in.Kind {
	case live.Click, live.RightClick, live.Drag:
		return st.drivePointer(in)
	case live.Pick:
		return st.drivePick(in)
	case live.Close:
		_, err = st.closePopup()
		return err
	}
	return result.Invalid("There is no input %q.", in.Kind)
}

// driveTab runs an input that is one of act's verbs for a tab as a whole.
func (st *step) driveTab(in live.Input) error {
	st.Action = in.Kind
	state := st.reader.Tab.State()
	given := in.Text != ""
	if in.Kind == live.Accept && state.Dialog != nil {
		given = state.Dialog.Type == "prompt" && in.Text != state.Dialog.DefaultPrompt // which is the page's text, and no secret
	}
	if given {
		st.Value = &in.Text
	}
	if given && in.Kind == live.Accept {
		if err := st.noteTyped(in.Text); err != nil {
			return err
		}
		st.call.Takeover.Typed.Break()
		if state.Challenge != nil {
			_, password, _ := strings.Cut(in.Text, ":")
			st.call.Takeover.Typed.Field(state.Challenge, password)
		}
	}
	return st.run()
}

// driveResize fits the page to the driver's screen or, with no size, undoes that.
func (st *step) driveResize(size string) (err error) {
	d := &st.tools.driving
	if d.width == 0 {
		if d.width, d.height, err = st.reader.Size(st.call.Context()); err != nil {
			return err
		}
	}
	st.Action, st.Value = live.Resize, new(cmp.Or(size, fmt.Sprintf("%dx%d", d.width, d.height)))
	return st.run()
}

// noteTyped is called before a driver's text enters the page.
func (st *step) noteTyped(text string) error {
	if text != "" {
		st.call.Masker.Confine()
	}
	if err := st.call.Takeover.Typed.Type(text); err != nil {
		return result.Invalid("That was not entered: %v.", err)
	}
	return nil
}

func (st *step) leaveField() {
	st.call.Takeover.Typed.Break()
	st.tools.driving.field = reader.Element{}
}

func (st *step) drivePointer(in live.Input) error {
	held, err := reader.ParseModifiers(in.Modifiers)
	if err != nil {
		return result.Invalid("A click's %v.", err)
	}
	press := reader.Press{Right: in.Kind == live.RightClick, Modifiers: held}
	st.call.WithdrawHolds()
	// The click may be meant for the popup, so it must not reach what lies beneath.
	if wasOpen, err := st.closePopup(); wasOpen || err != nil {
		return err
	}
	_, err = st.operate(input{
		verb: in.Kind, reach: reader.ByClick,
		find: st.finder(func(ctx context.Context) (reader.Element, error) { return st.reader.At(ctx, in.Points[0]) }),
		do: func(ctx context.Context, s subject) error {
			if in.Touch && in.Kind == live.Click && s.facts.Tag == "select" {
				if multiple, err := s.Element.Sibling(s.facts.N).FocusMultiple(ctx); multiple || err != nil {
					return err
				}
			}
			// The page may have scrolled since, as while approvers decided. The click is for the element that was judged.
			if now, err := st.reader.At(ctx, in.Points[0]); err != nil || now != s.Element {
				return reader.Spot{Element: s.Element}.Click(ctx, press)
			}
			return st.reader.Stroke(ctx, s.Element, press, in.Points, min(max(in.Count, 1), 3))
		},
	})
	return err
}

// driveKeys takes the typing into one field through the gate as one effect, and any other key as its own.
func (st *step) driveKeys(in live.Input) error {
	in.Text = lineEnds.Replace(in.Text)
	send := func(ctx context.Context, el reader.Element) error { return typeText(ctx, el, in.Text) }
	leaves := false
	if in.Kind == live.Key {
		key, err := reader.ParseKey(in.Text)
		if err != nil {
			return result.Invalid("That is %v.", err)
		}
		if key.Command() != "" && key.Command() != "selectAll" {
			return result.Invalid("That is a clipboard shortcut, and the page's clipboard is the agent's. Paste into the console instead.")
		}
		if key.Name() == "Backspace" {
			st.call.Takeover.Typed.Erase()
		}
		send, leaves = func(ctx context.Context, el reader.Element) error { return el.Press(ctx, key) }, key.Name() == "Enter" || key.Name() == "Tab"
	} else if err := st.noteTyped(in.Text); err != nil {
		return err
	}
	if el, err := st.reader.Focused(st.call.Context()); err == nil && el == st.tools.driving.field && !leaves {
		return st.readingBack(st.call.Context(), el, send)
	}
	if leaves {
		st.leaveField()
	}
	st.call.WithdrawHolds()
	_, err := st.operate(input{
		verb: "type", reach: reader.Itself, find: st.finder(st.reader.Focused),
		prepare: func(s subject) error {
			if leaves || !s.facts.Editable && (in.Kind == live.Key || utf8.RuneCountInString(in.Text) == 1 && in.Text[0] >= ' ' && in.Text[0] < utf8.RuneSelf) {
				return errPress
			}
			return nil
		},
		refine: func(s subject, effect *events.Effect) {
			effect.Value = valueFacts(in.Text, nil, "")
			if s.facts.Secret {
				effect.Value.Kind = "password"
			}
		},
		do: func(ctx context.Context, s subject) error {
			st.tools.driving.field = s.Element
			st.tools.driving.fill(s.Element)
			return st.readingBack(ctx, s.Element, send)
		},
	})
	if errors.Is(err, errPress) {
		st.Action, st.Value = "press", &in.Text
		return st.press()
	}
	return err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// typeText treats line breaks as a paste does. Typed, they would submit the form of a one-line field, and make a code editor indent.
func typeText(ctx context.Context, el reader.Element, text string) error {
	if !strings.Contains(text, "\n") {
		return el.Type(ctx, text)
	}
	facts, err := el.Facts(ctx, reader.Itself)
	switch {
	case err != nil:
		return err
	case facts.Tag == "input":
		return el.Type(ctx, strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", " "))
	}
	_, err = el.Paste(ctx, text, "", true)
	return err
}

var errPress = errors.New("the key enters no text")

func (st *step) readingBack(ctx context.Context, el reader.Element, send func(context.Context, reader.Element) error) error {
	if err := send(ctx, el); err != nil {
		return err
	}
	// A field that has gone, as after a code's last digit, is known by its keys alone.
	if facts, err := el.Facts(ctx, reader.Itself); err == nil && facts.Value != nil {
		st.call.Takeover.Typed.Field(el.Ref(), *facts.Value)
	}
	return nil
}

// codeLengths are the usual lengths of a one-time code.
var codeLengths = []int{4, 6, 8}

// EndDriving has all that drivers have typed masked from now on, and gives the page the size that the agent knew. No input may be running.
func (t *Tools) EndDriving(ctx context.Context, open *tabs.Set, record *typed.Record) {
	was := t.driving
	t.driving = driving{}
	record.Break()
	for _, value := range record.Values() {
		open.Masker.Withhold(value)
		// Boxes that clear themselves after a wrong code take the next with no click between, so a run of digits may end in a code.
		digits := len(value) - len(strings.TrimRight(value, "0123456789"))
		for _, length := range codeLengths {
			if length < len(value) && length <= digits && (length > 4 || len(value) >= 2*length) {
				open.Masker.Withhold(value[len(value)-length:])
			}
		}
	}
	for _, tab := range open.Tabs() {
		open.Reader(tab).Conceal(ctx, was.filled)
	}
	if tab := open.Current(); tab != nil && was.width > 0 {
		_ = tab.Resize(ctx, was.width, was.height) // a tab behind a dialog takes it later
	}
}
