package reader

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/chromedp/cdproto/input"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
)

// DragTo presses on the spot, carries it to another and lets go, for pointer-driven and HTML drag and drop alike.
func (e Spot) DragTo(ctx context.Context, destination Spot, held Modifiers) error {
	const moves, dwellMS = 6, 60 // libraries start a drag only after some movement
	if _, err := destination.aim(ctx); err != nil {
		return err
	}
	from, err := e.aimToPress(ctx, "drag")
	if err != nil {
		return err
	}
	tab, p := e.doc.tab, Press{Modifiers: held}
	defer tab.InterceptDrags()()
	carry := func(at Point) error {
		if data := tab.Drag(); data != nil {
			return drag(ctx, tab, at, held, data, "dragEnter", "dragOver")
		}
		if err := sendInput(ctx, tab, p.dragMove(at)); err != nil {
			return err
		}
		return e.doc.call(ctx, nil, "nextFrame")
	}
	// Aim at the destination before the press, because the dragged element may cover it afterwards.
	to, visible := destination.aimInPlace(ctx)
	keys := held.around()
	defer func() { _ = sendInput(ctx, tab, keys[len(keys)/2:]...) }() // a page that has gone holds no keys
	if err := sendInput(ctx, tab, slices.Concat(keys[:len(keys)/2], []any{p.event("mouseMoved", from, 0), p.event("mousePressed", from, 1)})...); err != nil {
		return ignorePageReaction(err)
	}
	if missed, err := e.missedPress(ctx, p.event("mouseReleased", from, 1)); missed || err != nil {
		return err
	}
	err = carry(nudge(from, to, visible))
	if err == nil && !visible {
		to, err = destination.aim(ctx)
	}
	for i := 1.0; i <= moves && err == nil; i++ {
		err = carry(Point{from.X + (to.X-from.X)*i/moves, from.Y + (to.Y-from.Y)*i/moves})
	}
	if err == nil { // some libraries look at the pointer's place on a timer, and HTML ones take a drop only after a dragover
		err = errors.Join(e.doc.call(ctx, nil, "pause", dwellMS), carry(to))
	}
	end := "drop"
	if err != nil {
		to, end = from, "dragCancel"
	}
	if data := tab.Drag(); data != nil {
		err = errors.Join(err, drag(ctx, tab, to, held, data, end))
	}
	return ignorePageReaction(errors.Join(err, sendInput(ctx, tab, p.event("mouseReleased", to, 1))))
}

// missedPress lets go of a press that the script has swallowed because it would have landed elsewhere.
func (e Spot) missedPress(ctx context.Context, release any) (missed bool, err error) {
	var outcome pressOutcome
	if err := e.doc.call(ctx, &outcome, "pressSoFar"); err != nil {
		return true, ignorePageReaction(err)
	}
	if missed = outcome.State == "missed"; missed {
		err = errors.Join(&CoveredError{Text: outcome.Stray}, sendInput(ctx, e.doc.tab, release))
	}
	return missed, cmp.Or(err, ignorePageReaction(e.doc.call(ctx, nil, "pressOutcome")))
}

// nudge is a drag's first small move, which is on its way if that is known: on a canvas it leaves a mark.
func nudge(from, to Point, known bool) Point {
	const distance = 8
	length := math.Hypot(to.X-from.X, to.Y-from.Y)
	if !known || length == 0 {
		return Point{from.X + 6, from.Y + 6}
	}
	part := min(distance/length, 1)
	return Point{from.X + (to.X-from.X)*part, from.Y + (to.Y-from.Y)*part}
}

// aimInPlace is a point on the element, if one shows without scrolling.
func (e Spot) aimInPlace(ctx context.Context) (Point, bool) {
	var a aim
	if e.call(ctx, &a, "aimInView", e.Offset) != nil || a.X == nil {
		return Point{}, false
	}
	frame, err := e.doc.placement(ctx)
	box := frame.apply([4]float64{*a.X, *a.Y})
	return Point{box[0], box[1]}, err == nil
}

func drag(ctx context.Context, tab *driver.Tab, at Point, held Modifiers, data json.RawMessage, kinds ...string) error {
	return tab.Run(ctx, func(ctx context.Context) error {
		for _, kind := range kinds {
			event := map[string]any{"type": kind, "x": at.X, "y": at.Y, "data": data, "modifiers": held}
			if err := tab.Session().Call(ctx, input.DispatchDragEvent.Method, event, nil); err != nil {
				return err
			}
		}
		return nil
	})
}
