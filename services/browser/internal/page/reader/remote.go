package reader

import (
	"context"
	"errors"

	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// points turns a person's input, which names places as fractions of the viewport, into CSS pixels.
func (r *Reader) points(ctx context.Context, fractions ...live.Point) ([]Point, error) {
	var view View
	if err := r.callTop(ctx, &view, "view"); err != nil {
		return nil, err
	}
	points := make([]Point, len(fractions))
	for i, f := range fractions {
		points[i] = Point{min(max(f.X, 0), 1) * view.Viewport[2], min(max(f.Y, 0), 1) * view.Viewport[3]}
	}
	return points, nil
}

// Size is the viewport's, in CSS pixels.
func (r *Reader) Size(ctx context.Context) (width, height int, err error) {
	var view View
	err = r.callTop(ctx, &view, "view")
	return int(view.Viewport[2]), int(view.Viewport[3]), err
}

// At returns the element that a click at a place would reach, in whichever frame. Read must have run.
func (r *Reader) At(ctx context.Context, place live.Point) (Element, error) {
	points, err := r.points(ctx, place)
	if err != nil {
		return Element{}, ErrReplaced
	}
	spot, err := r.SpotAt(ctx, points[0])
	if errors.Is(err, ErrOutside) { // the very edge
		err = nil
	}
	return spot.Element, err
}

// Point moves the pointer to a place, and turns the wheel there by some pixels, if any.
func (r *Reader) Point(ctx context.Context, place, wheel live.Point) error {
	points, err := r.points(ctx, place)
	if err != nil {
		return ignorePageReaction(err)
	}
	var event any = Press{}.event("mouseMoved", points[0], 0)
	if wheel != (live.Point{}) {
		event = map[string]any{"type": "mouseWheel", "x": points[0].X, "y": points[0].Y, "deltaX": wheel.X, "deltaY": wheel.Y}
	}
	return ignorePageReaction(sendInput(ctx, r.Tab, event))
}

// Stroke presses a button on the element at the first of some places, moves through the rest and lets go.
func (r *Reader) Stroke(ctx context.Context, el Element, p Press, places []live.Point, count int) error {
	r.pressed.Store(el.doc)
	points, err := r.points(ctx, places...)
	if err != nil {
		return err
	}
	events := []any{p.event("mouseMoved", points[0], 0), p.event("mousePressed", points[0], count)}
	for _, at := range points[1:] {
		events = append(events, p.dragMove(at))
	}
	return ignorePageReaction(sendInput(ctx, r.Tab, p.Modifiers.around(append(events, p.event("mouseReleased", points[len(points)-1], count))...)...))
}

// Type sends text, key by key, to whatever has the focus in the element's tab.
func (e Element) Type(ctx context.Context, text string) error {
	return ignorePageReaction(sendInput(ctx, e.doc.tab, textEvents(text, true)...))
}
