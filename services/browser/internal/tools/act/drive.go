package act

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/typed"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// driving is what a takeover's inputs share. They run in the session's queue, so it needs no lock.
type driving struct {
	field  reader.Element   // the gate has let the driver type into it, and they have not left it since
	filled []reader.Element // each field that they changed
}

// Drive gives the page one input of the call's driver.
func (t *Tools) Drive(call *runner.Call, in live.Input) (err error) {
	st := t.newStep(call, toolspec.Step{})
	if st.reader, err = st.viewer.Tab(); err != nil {
		return err
	}
	if slices.Contains([]string{live.Move, live.Wheel, live.Click, live.Drag}, in.Kind) && len(in.Points) == 0 {
		return result.Invalid("A pointer's input needs a place.")
	}
	switch in.Kind {
	case live.Move, live.Wheel:
		return st.reader.Point(st.call.Context(), in.Points[0], in.By)
	case live.Text, live.Key:
		return st.driveKeys(in)
	}
	st.leaveField()
	switch in.Kind {
	case live.Click, live.Drag:
		return st.drivePointer(in)
	case live.Accept, live.Dismiss, live.Back, live.Reload, live.Switch:
		st.Action = in.Kind
		if in.Text != "" {
			st.Value = &in.Text
		}
		if in.Kind == live.Accept {
			if err := st.noteTyped(in.Text); err != nil {
				return err
			}
			st.call.Takeover.Typed.Break()
			if st.reader.Tab.State().Challenge != nil {
				_, password, _ := strings.Cut(in.Text, ":")
				st.call.Takeover.Typed.Field(st.reader.Tab.State().Challenge, password)
			}
		}
		return st.run()
	}
	return result.Invalid("There is no input %q.", in.Kind)
}

// noteTyped is called before a driver's text enters the page.
func (st *step) noteTyped(text string) error {
	if text != "" {
		st.call.Masker.Confine()
	}
	return st.call.Takeover.Typed.Type(text)
}

func (st *step) leaveField() {
	st.call.Takeover.Typed.Break()
	st.tools.driving.field = reader.Element{}
}

func (st *step) drivePointer(in live.Input) error {
	st.call.WithdrawHolds()
	_, err := st.operate(input{
		verb: in.Kind, reach: reader.ByClick,
		find: st.finder(func(ctx context.Context) (reader.Element, error) { return st.reader.At(ctx, in.Points[0]) }),
		do: func(ctx context.Context, s subject) error {
			// The page may have scrolled since, as while approvers decided. The click is for the element that was judged.
			if now, err := st.reader.At(ctx, in.Points[0]); err != nil || now != s.Element {
				return s.Element.Click(ctx)
			}
			return st.reader.Stroke(ctx, in.Points, min(max(in.Count, 1), 3))
		},
	})
	return err
}

// driveKeys takes the typing into one field through the gate as one effect, and any other key as its own.
func (st *step) driveKeys(in live.Input) error {
	send := func(ctx context.Context, el reader.Element) error { return el.Type(ctx, in.Text) }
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
			if leaves || !s.facts.Editable && (in.Kind == live.Key || utf8.RuneCountInString(in.Text) == 1 && in.Text[0] < utf8.RuneSelf) {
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
			d := &st.tools.driving
			d.field = s.Element
			if !slices.Contains(d.filled, s.Element) {
				d.filled = append(d.filled, s.Element)
			}
			return st.readingBack(ctx, s.Element, send)
		},
	})
	if errors.Is(err, errPress) {
		st.Action, st.Value = "press", &in.Text
		return st.press()
	}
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

// Conceal has all that drivers have typed masked from now on. No input may be running.
func (t *Tools) Conceal(ctx context.Context, open *tabs.Set, record *typed.Record) {
	filled := t.driving.filled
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
		open.Reader(tab).Conceal(ctx, filled)
	}
}
