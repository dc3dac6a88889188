package act

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

var errDisabled = errors.New("disabled")

// clickable refuses, before anyone is asked to approve it, a click that cannot work.
func (st *step) clickable(s subject) error {
	if s.facts.Disabled {
		return errDisabled
	}
	return s.Element.Covered(s.facts)
}

// click is also double_click and right_click.
func (st *step) click() error {
	press := reader.Press{Twice: st.Action == "double_click", Right: st.Action == "right_click", Modifiers: st.modifiers()}
	return st.point(input{reach: reader.ByClick, prepare: st.clickable}, func(ctx context.Context, at reader.Spot) error { return at.Click(ctx, press) })
}

func (st *step) hover() error {
	return st.point(input{reach: reader.Itself}, func(ctx context.Context, at reader.Spot) error { return at.Hover(ctx, st.modifiers()) })
}

func (st *step) modifiers() reader.Modifiers {
	held, _ := reader.ParseModifiers(st.Modifiers) // Check has read them
	return held
}

// tick is check and uncheck.
func (st *step) tick() error {
	want := strconv.FormatBool(st.Action == "check")
	s, err := st.operate(input{
		verb: st.Action, reach: reader.ByClick,
		prepare: func(s subject) error {
			switch {
			case s.facts.Checked == "":
				return result.Fail("not_checkable", "The target is a %s, not a checkbox, radio button or switch. Use click.", cmp.Or(s.facts.Role, s.facts.Tag))
			case s.facts.Checked == want:
				return errNeedless
			case s.facts.Role == "radio" && want == "false":
				return result.Fail("not_checkable", "A radio button is unchecked by checking another.")
			}
			return st.clickable(s)
		},
		do: func(ctx context.Context, s subject) error {
			if err := s.Element.Sibling(s.facts.N).Remember(ctx); err != nil {
				return err
			}
			return reader.Spot{Element: s.Element}.Click(ctx, reader.Press{Modifiers: st.modifiers()})
		},
	})
	if err != nil {
		return err
	}
	if !st.keeps(s, func(f reader.Facts) bool { return f.Checked == want }) {
		return result.Fail("value_mismatch", "The target was clicked, but the page has not left it %sed.", st.Action)
	}
	return nil
}

func (st *step) drag() error {
	var (
		source      = &pointed{st: st}
		destination subject
		to          reader.Spot
	)
	_, err := st.operate(input{
		verb: "drag", reach: reader.ByClick, linger: true, find: source.find,
		prepare: func(s subject) error {
			var t read.Target
			var err error
			if len(st.To) > 0 {
				if len(st.At) == 0 { // to counts from where the target is once it shows
					err = source.named.Reveal(st.call.Context())
				}
				if err == nil {
					to, err = source.spotAt(st.To, false)
				}
				if err != nil {
					return err
				}
				t = read.Target{Element: to.Element, Control: st.page.ByRef(to.Ref())}
			} else {
				t, err = st.viewer.Resolve(st.reader, st.page, read.IDOrCSS(*st.Value))
				to = reader.Spot{Element: t.Element}
			}
			if err == nil {
				destination, err = st.examine(st.call.Context(), st.page, t, reader.Itself)
			}
			if err == nil && len(st.To) == 0 && destination.Element == s.Element {
				return result.Invalid("A drag needs two different elements.")
			}
			return cmp.Or(err, st.clickable(s))
		},
		// Dropping something on "Delete account" is as much about the place as about the thing.
		refine: func(_ subject, effect *events.Effect) {
			to := st.describe(destination)
			effect.Target.Text += " → " + to.Text
			effect.Target.Context += " → " + to.Context
		},
		do: func(ctx context.Context, s subject) error {
			if err := st.keepsSecretWhole(ctx, ""); err != nil {
				return err
			}
			if err := st.keepsValuesWhole(ctx, s); err != nil { // a drag that starts on a selection carries its text
				return err
			}
			return source.spot(s).DragTo(ctx, to, st.modifiers())
		},
	})
	return err
}

func (st *step) scroll() error {
	direction := ""
	if st.Value != nil {
		direction = read.Fold(*st.Value)
	}
	in := input{verb: "scroll", reach: reader.Itself, linger: true}
	if !st.Given() {
		direction, in.find = cmp.Or(direction, "down"), st.finder(st.reader.Root)
	}
	if !slices.Contains([]string{"", "up", "down", "left", "right", "top", "bottom"}, direction) {
		return result.Invalid("scroll takes up, down, left, right, top or bottom; with a target and no value it brings that into view.")
	}
	in.do = func(ctx context.Context, s subject) error {
		moved, err := s.Element.Scroll(ctx, direction)
		if err == nil && !moved {
			st.extra = st.extra.With("at_end", true)
		}
		return err
	}
	_, err := st.operate(in)
	return err
}
