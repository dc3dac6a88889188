package reader

import (
	"context"
	"slices"

	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// points turns a person's input, which names places as fractions of the viewport, into CSS pixels.
func (r *Reader) points(ctx context.Context, fractions ...live.Point) ([]point, error) {
	var view View
	if err := r.callTop(ctx, &view, "view"); err != nil {
		return nil, err
	}
	points := make([]point, len(fractions))
	for i, f := range fractions {
		points[i] = point{min(max(f.X, 0), 1) * view.Viewport[2], min(max(f.Y, 0), 1) * view.Viewport[3]}
	}
	return points, nil
}

// At returns the element that a click at a place would reach, in whichever frame. Read must have run.
func (r *Reader) At(ctx context.Context, place live.Point) (Element, error) {
	points, err := r.points(ctx, place)
	documents := r.liveDocuments()
	if err != nil || len(documents) == 0 {
		return Element{}, ErrReplaced
	}
	for el, at := (Element{doc: documents[0]}), points[0]; ; {
		if err := el.doc.call(ctx, &el.n, "at", at.X, at.Y); err != nil {
			return el, err
		}
		child := slices.IndexFunc(documents, func(d *document) bool { return d.owner() == el })
		if child < 0 {
			return el, nil
		}
		var frame placement
		if err := el.call(ctx, &frame, "frameOrigin"); err != nil {
			return el, err
		}
		el, at = Element{doc: documents[child]}, point{(at.X - frame.X) / frame.Scale, (at.Y - frame.Y) / frame.Scale}
	}
}

// Point moves the pointer to a place, and turns the wheel there by some pixels, if any.
func (r *Reader) Point(ctx context.Context, place, wheel live.Point) error {
	points, err := r.points(ctx, place)
	if err != nil {
		return ignorePageReaction(err)
	}
	var event any = mouse("mouseMoved", points[0], 0)
	if wheel != (live.Point{}) {
		event = map[string]any{"type": "mouseWheel", "x": points[0].X, "y": points[0].Y, "deltaX": wheel.X, "deltaY": wheel.Y}
	}
	return ignorePageReaction(sendInput(ctx, r.Tab, event))
}

// Stroke presses the button at the first of some places, moves through the rest and lets go.
func (r *Reader) Stroke(ctx context.Context, places []live.Point, count int) error {
	points, err := r.points(ctx, places...)
	if err != nil {
		return err
	}
	events := []any{mouse("mouseMoved", points[0], 0), mouse("mousePressed", points[0], count)}
	for _, at := range points[1:] {
		events = append(events, dragMove(at))
	}
	return ignorePageReaction(sendInput(ctx, r.Tab, append(events, mouse("mouseReleased", points[len(points)-1], count))...))
}

// Type sends text, key by key, to whatever has the focus in the element's tab.
func (e Element) Type(ctx context.Context, text string) error {
	return ignorePageReaction(sendInput(ctx, e.doc.tab, textEvents(text, true)...))
}
