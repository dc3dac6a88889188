package act

import (
	"context"

	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// pointed is the step's target, or with coordinates the element that is at them: that is what the rules see and the pointer must reach.
type pointed struct {
	st     *step
	named  reader.Element // the step's own target, if it has one
	offset *reader.Point  // within the element that find returned
}

func (p *pointed) find() (t read.Target, err error) {
	st := p.st
	if st.Given() || len(st.At) == 0 {
		t, err = st.find()
	} else {
		st.page, err = st.reader.Read(st.call.Context(), false)
	}
	if p.named = t.Element; err != nil || len(st.At) == 0 {
		return t, err
	}
	spot, err := p.spotAt(st.At, true)
	if err == nil && st.Given() {
		err = p.within(spot)
	}
	p.offset = spot.Offset
	return read.Target{Element: spot.Element, Control: st.page.ByRef(spot.Ref())}, err
}

// spotAt finds what is at some coordinates of the viewport, or of the step's target if it has one.
func (p *pointed) spotAt(xy []float64, reveal bool) (spot reader.Spot, err error) {
	ctx, at := p.st.call.Context(), reader.Point{X: xy[0], Y: xy[1]}
	if p.st.Given() {
		at, err = p.named.Locate(ctx, at, reveal)
	}
	if err == nil {
		spot, err = p.st.reader.SpotAt(ctx, at)
	}
	if err != nil {
		return spot, p.st.unreached(subject{}, moved(err))
	}
	return spot, nil
}

func (p *pointed) within(spot reader.Spot) error {
	inside, err := p.named.Holds(p.st.call.Context(), spot.Element)
	if err == nil && !inside {
		return result.Fail("covered", "Nothing was done: that point is outside the target, or something covers it. at counts from the target's top left corner.")
	}
	return moved(err)
}

func (p *pointed) spot(s subject) reader.Spot {
	return reader.Spot{Element: s.Element, Offset: p.offset}
}

// point takes a pointer's input to the step's target or coordinates.
func (st *step) point(in input, do func(context.Context, reader.Spot) error) error {
	p := &pointed{st: st}
	in.verb, in.linger, in.find = st.Action, true, p.find
	in.do = func(ctx context.Context, s subject) error { return do(ctx, p.spot(s)) }
	_, err := st.operate(in)
	return err
}
