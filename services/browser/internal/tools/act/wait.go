package act

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

const (
	// DefaultWait is how long a wait lasts that is given no timeout.
	DefaultWait = 5 * time.Second
	// RecheckEvery catches the changes that no mutation announces: styles, and other frames.
	RecheckEvery = 250 * time.Millisecond
	waitMargin   = 2 * time.Second
)

// wait watches for some text, an element, or with neither for any change. It only reads, so it has no effect to propose.
func (st *step) wait() error {
	st.beginInput()
	limit := cmp.Or(time.Duration(st.TimeoutMS)*time.Millisecond, DefaultWait)
	callEnds, _ := st.call.Context().Deadline()
	deadline := time.Now().Add(min(limit, time.Until(callEnds)-waitMargin))
	for {
		if err := st.call.Watch(); err != nil {
			return err
		}
		met, err := st.awaited()
		if met || errors.Is(err, driver.ErrDialog) && st.Value == nil && !st.Given() {
			return nil
		}
		if err != nil {
			return err
		}
		left := time.Until(deadline)
		if left <= 0 && st.Value == nil && !st.Given() {
			return nil
		} else if left <= 0 {
			return read.Absent(st.reader.Last(), result.Fail("timeout", "It had not appeared after %v.", time.Since(st.since).Round(100*time.Millisecond)))
		}
		if st.call.Linger(st.reader.Tab, "", min(left, RecheckEvery)) {
			_ = st.reader.Quiet(st.call.Context(), "") // the next read meets any error
		}
	}
}

func (st *step) awaited() (met bool, err error) {
	if st.reader, err = st.viewer.Tab(); err != nil {
		return false, err
	}
	p, err := st.reader.Read(st.call.Context(), false)
	if errors.Is(err, driver.ErrFrozen) || errors.Is(err, driver.ErrLoading) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	lines := p.Lines
	if st.Given() {
		t, err := st.viewer.Resolve(st.reader, p, st.Element)
		if f, failed := errors.AsType[*result.Failure](err); failed && f.Code != "invalid_arguments" {
			return f.Code == "ambiguous_target", nil
		} else if err != nil {
			return false, err
		}
		st.note(p, t)
		if p, err = st.reader.Read(st.call.Context(), false); err != nil {
			return false, err
		}
		if t.Control == nil {
			t.Element = t.Element.OrItsEditor(st.call.Context())
		}
		lines, _ = p.Within(t.Element.Ref())
		if len(lines) == 0 || t.Control != nil && t.Control.Has("disabled") {
			return false, nil
		}
	}
	if st.Value != nil {
		return strings.Contains(read.Fold(st.call.AsSeen(read.PlainText(lines))), read.Fold(*st.Value)), nil
	}
	return st.Given() || st.viewer.Changed(p), nil
}

// Appeared reports whether an element, some text, or the text within the element is on the page now. text may be nil.
func (t *Tools) Appeared(c *runner.Call, element toolspec.Element, text *string) (bool, error) {
	return t.newStep(c, toolspec.Step{Element: element, Value: text}).awaited()
}
