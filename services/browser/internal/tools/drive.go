package tools

import (
	"context"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
)

// driving is what a takeover's inputs share. They run in the session's queue, so it needs no lock.
type driving struct {
	field  reader.Element   // the gate has let the driver type into it, and they have not left it since
	filled []reader.Element // each field that they changed
}

// Drive implements session.Tools.
func (s *Set) Drive(sc *session.Call, in live.Input) (err error) {
	st := &step{call: call{sc, s}}
	if st.reader, err = st.tab(); err != nil {
		return err
	}
	if slices.Contains([]string{live.Move, live.Wheel, live.Click, live.Drag}, in.Kind) && len(in.Points) == 0 {
		return invalid("A pointer's input needs a place.")
	}
	switch in.Kind {
	case live.Move, live.Wheel:
		return st.reader.Point(st.Context(), in.Points[0], in.By)
	case live.Text, live.Key:
		return st.driveKeys(in)
	}
	st.leaveField()
	switch in.Kind {
	case live.Click, live.Drag:
		return st.drivePointer(in)
	case live.Accept, live.Dismiss, live.Back, live.Reload, live.Switch:
		if st.Action = in.Kind; in.Text != "" {
			st.Value = &in.Text
		}
		if in.Kind == live.Accept {
			if err := st.noteTyped(in.Text); err != nil {
				return err
			}
			st.Typed().Break()
		}
		return st.run()
	}
	return invalid("There is no input %q.", in.Kind)
}

// noteTyped is called before a driver's text enters the page.
func (st *step) noteTyped(text string) error {
	if text != "" {
		st.Masker().Confine()
	}
	return st.Typed().Type(text)
}

func (st *step) leaveField() {
	st.Typed().Break()
	st.set.driving.field = reader.Element{}
}

func (st *step) drivePointer(in live.Input) error {
	st.Supersede()
	_, err := st.operate(input{
		verb: in.Kind, reach: reader.ByClick,
		find: func() (t target, err error) {
			if st.page, err = st.reader.Read(st.Context(), false); err == nil {
				t.element, err = st.reader.At(st.Context(), in.Points[0])
			}
			if err == nil {
				t.control = st.page.ByRef(t.element.Ref())
			}
			return t, err
		},
		do: func(ctx context.Context, s subject) error {
			// The page may have scrolled since, as while approvers decided. The click is for the element that was judged.
			if now, err := st.reader.At(ctx, in.Points[0]); err != nil || now != s.element {
				return s.element.Click(ctx, 1)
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
			return invalid("That is %v.", err)
		}
		if key.Name() == "Backspace" {
			st.Typed().Erase()
		}
		send, leaves = func(ctx context.Context, el reader.Element) error { return el.Press(ctx, key) }, key.Name() == "Enter" || key.Name() == "Tab"
	} else if err := st.noteTyped(in.Text); err != nil {
		return err
	}
	if el, err := st.reader.Focused(st.Context()); err == nil && el == st.set.driving.field && !leaves {
		return st.readingBack(st.Context(), el, send)
	}
	if leaves {
		st.leaveField()
	}
	st.Supersede()
	_, err := st.operate(input{
		verb: "type", reach: reader.Itself, find: st.focused,
		prepare: func(s subject) error {
			if leaves || !s.facts.Editable && (in.Kind == live.Key || utf8.RuneCountInString(in.Text) == 1 && in.Text[0] < utf8.RuneSelf) {
				return errPress
			}
			return nil
		},
		refine: func(s subject, effect *events.Effect) {
			if effect.Value = valueFacts(in.Text, nil, ""); s.facts.Secret {
				effect.Value.Kind = "password"
			}
		},
		do: func(ctx context.Context, s subject) error {
			d := &st.set.driving
			if d.field = s.element; !slices.Contains(d.filled, s.element) {
				d.filled = append(d.filled, s.element)
			}
			return st.readingBack(ctx, s.element, send)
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
		st.Typed().Field(el.Ref(), *facts.Value)
	}
	return nil
}

// HandBack implements session.Tools.
func (s *Set) HandBack(ctx context.Context, ses *session.Session) {
	filled := s.driving.filled
	s.driving = driving{}
	ses.Typed().Break()
	for _, value := range ses.Typed().Values() {
		ses.Masker().Withhold(value)
	}
	for _, tab := range ses.Tabs().Tabs() {
		ses.Reader(tab).Conceal(ctx, filled)
	}
}

// Report implements session.Tools.
func (s *Set) Report(sc *session.Call) result.Object {
	c := call{sc, s}
	c.Tabs().TakeNews() // the tabs and downloads were the driver's
	return c.report(time.Now().Add(-loadAge), nil)
}

// loadAge is how long ago the driver may have begun a load for the report to say that it is unfinished.
const loadAge = 30 * time.Second
