package tools

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	defaultWait = 5 * time.Second
	// recheckEvery catches the changes that no mutation announces: styles, and other frames.
	recheckEvery = 250 * time.Millisecond
	waitMargin   = 2 * time.Second
)

// wait watches for some text, an element, or with neither for any change. It only reads, so it has no effect to propose.
func (st *step) wait() error {
	st.touch()
	limit := cmp.Or(time.Duration(st.TimeoutMS)*time.Millisecond, defaultWait)
	callEnds, _ := st.Context().Deadline()
	deadline := time.Now().Add(min(limit, time.Until(callEnds)-waitMargin))
	for {
		if err := st.Heed(); err != nil {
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
			return result.Fail("timeout", "It had not appeared after %v.", time.Since(st.since).Round(100*time.Millisecond))
		}
		if st.Linger(st.reader.Tab, "", min(left, recheckEvery)) {
			_ = st.reader.Quiet(st.Context(), "") // the next read meets any error
		}
	}
}

func (st *step) awaited() (met bool, err error) {
	if st.reader, err = st.tab(); err != nil {
		return false, err
	}
	p, err := st.reader.Read(st.Context(), false)
	if errors.Is(err, driver.ErrFrozen) || errors.Is(err, driver.ErrLoading) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	lines := p.Lines
	if st.Given() {
		t, err := st.resolve(st.reader, p, st.Element)
		if f, failed := errors.AsType[*result.Failure](err); failed && f.Code != "invalid_arguments" {
			return f.Code == "ambiguous_target", nil
		} else if err != nil {
			return false, err
		}
		st.note(p, t)
		if p, err = st.reader.Read(st.Context(), false); err != nil {
			return false, err
		}
		if lines, _ = p.Within(t.element.Ref()); len(lines) == 0 || t.control != nil && t.control.Has("disabled") {
			return false, nil
		}
	}
	if st.Value != nil {
		return strings.Contains(fold(st.AsSeen(plainText(lines))), fold(*st.Value)), nil
	}
	st.set.mu.Lock()
	defer st.set.mu.Unlock()
	return st.Given() || !view.Compare(st.set.shown, p).Empty(), nil
}
