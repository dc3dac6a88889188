package tools

import (
	"context"
	"errors"

	"github.com/dragonhead/dragon-head/services/browser/internal/reader"
)

var errDisabled = errors.New("disabled")

// clickable refuses, before anyone is asked to approve it, a click that cannot work.
func (st *step) clickable(s subject) error {
	if s.facts.Disabled {
		return errDisabled
	}
	return s.element.Covered(st.Context())
}

func (st *step) click() error {
	count := 1
	if st.Action == "double_click" {
		count = 2
	}
	_, err := st.operate(input{
		verb: st.Action, reach: reader.ByClick, prepare: st.clickable, patient: true,
		do: func(ctx context.Context, s subject) error { return s.element.Click(ctx, count) },
	})
	return err
}
