package act

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// closePopup closes Chromium's popup and forgets the file chooser. It reports whether there was a popup.
func (st *step) closePopup() (wasOpen bool, err error) {
	st.reader.Tab.TakeChooser()
	focus, err := st.reader.FindFocus(st.call.Context())
	if errors.Is(err, reader.ErrReplaced) { // nobody has touched the new document
		return false, nil
	} else if err != nil || !focus.PopupOpen() {
		return false, err
	}
	return true, focus.Field.ClosePopup(st.call.Context())
}

// drivePick gives a field what the driver chose in the console's picker. It is judged as the agent's select or fill would be.
func (st *step) drivePick(in live.Input) error {
	focus, err := st.reader.FindFocus(st.call.Context())
	if err != nil {
		return err
	}
	if focus.Picker == nil || focus.Picker.ID != in.ID {
		return result.Invalid("Nothing was chosen: the page has closed that picker. Open it again.")
	}
	isList, verb := focus.Picker.Type == "select", "fill"
	value := valueFacts(in.Text, nil, "")
	if isList {
		verb, value.Kind = "select", "option"
	} else if err := st.noteTyped(in.Text); err != nil {
		return err
	}
	defer st.leaveField()
	st.call.WithdrawHolds()
	_, err = st.operate(input{
		verb: verb, reach: reader.Itself,
		find:   st.finder(func(context.Context) (reader.Element, error) { return focus.Field, nil }),
		refine: func(_ subject, effect *events.Effect) { effect.Value = value },
		do: func(ctx context.Context, s subject) error {
			pick := func(ctx context.Context, el reader.Element) error { return el.Pick(ctx, in.Text, in.Options) }
			err := s.Element.ClosePopup(ctx)
			switch {
			case err != nil:
			case isList:
				err = pick(ctx, s.Element)
			default:
				st.call.Masker.Confine()
				st.tools.driving.fill(s.Element)
				err = st.readingBack(ctx, s.Element, pick)
			}
			if errors.Is(err, reader.ErrBadValue) {
				return result.Invalid("Nothing was chosen: the field does not offer that, or no longer does.")
			}
			return err
		},
	})
	return err
}

// DriveFiles answers the page's file chooser with files from the driver's device.
func (t *Tools) DriveFiles(call *runner.Call, files []reader.File) (err error) {
	st := t.newStep(call, toolspec.Step{})
	if st.reader, err = st.viewer.Tab(); err != nil {
		return err
	}
	gone := result.Invalid("Nothing was uploaded: the page no longer asks for a file. Press its button again.")
	chooser := st.reader.Tab.TakeChooser()
	if chooser == nil {
		return gone
	}
	st.leaveField()
	value := &events.Value{Kind: "file"}
	for _, file := range files {
		value.Length, value.Files = value.Length+len(file.Data), append(value.Files, file.Name)
		if err := st.noteTyped(file.Name); err != nil {
			return err
		}
		st.leaveField()
		if value.Length <= live.MaxText && utf8.Valid(file.Data) { // a page may show it, as it may a paste
			if err := st.noteTyped(strings.TrimSpace(string(file.Data))); err != nil {
				return err
			}
			st.leaveField()
		}
	}
	st.call.WithdrawHolds()
	_, err = st.operate(input{
		verb: "upload", reach: reader.Itself,
		find: st.finder(func(ctx context.Context) (reader.Element, error) {
			el, _, err := st.reader.Chooser(ctx, chooser)
			return el, err
		}),
		refine: func(_ subject, effect *events.Effect) { effect.Value = value },
		do:     func(ctx context.Context, s subject) error { return s.Element.AnswerChooser(ctx, chooser, files) },
	})
	switch {
	case errors.Is(err, reader.ErrOneFile):
		return result.Invalid("Nothing was uploaded: %v.", err)
	case errors.Is(err, reader.ErrGone):
		return gone
	}
	return err
}
