package reader

import (
	"context"
	"errors"
	"slices"
)

// ErrOutside means that some coordinates are not in the viewport.
var ErrOutside = errors.New("that point is outside the viewport")

// Point is a place in CSS pixels.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Spot is where a pointer is to go: a point of an element, from its top left corner, or with no Offset wherever it can be reached.
type Spot struct {
	Element
	Offset *Point
}

// SpotAt returns the spot that a pointer would reach at a point of the tab's viewport, in whichever frame. Read must have run.
func (r *Reader) SpotAt(ctx context.Context, at Point) (Spot, error) {
	documents := r.liveDocuments()
	if len(documents) == 0 {
		return Spot{}, ErrReplaced
	}
	for d := documents[0]; ; {
		var hit struct {
			N      int
			Offset *Point
		}
		if err := d.call(ctx, &hit, "at", at.X, at.Y); err != nil {
			return Spot{}, err
		}
		el := Element{d, hit.N}
		child := slices.IndexFunc(documents, func(d *document) bool { return d.owner() == el })
		if hit.Offset == nil {
			return Spot{Element: el}, ErrOutside
		} else if child < 0 {
			return Spot{el, hit.Offset}, nil
		}
		var frame placement
		if err := el.call(ctx, &frame, "frameOrigin"); err != nil {
			return Spot{}, err
		}
		d, at = documents[child], Point{(at.X - frame.X) / frame.Scale, (at.Y - frame.Y) / frame.Scale}
	}
}

// Locate returns where a point, given from the element's top left corner, is in the tab's viewport. With reveal it is first scrolled into view.
func (e Element) Locate(ctx context.Context, offset Point, reveal bool) (Point, error) {
	for d, el, inner := e.doc, e, offset; reveal; d, el = d.parent, d.owner() {
		if err := el.call(ctx, &inner, "revealPoint", inner, el != e); err != nil {
			return Point{}, err
		}
		reveal = d.parent != nil
	}
	var at Point
	if err := e.call(ctx, &at, "pointOf", offset); err != nil {
		return at, err
	}
	frame, err := e.doc.placement(ctx)
	box := frame.apply([4]float64{at.X, at.Y})
	return Point{box[0], box[1]}, err
}

// Reveal scrolls the element into view, if a pointer could not reach it as it is.
func (e Element) Reveal(ctx context.Context) error {
	_, err := Spot{Element: e}.aim(ctx)
	return err
}

// Holds reports whether another element is e or is inside it, through any frames.
func (e Element) Holds(ctx context.Context, other Element) (holds bool, err error) {
	for other.doc != e.doc {
		if other.doc.parent == nil {
			return false, nil
		}
		other = other.doc.owner()
	}
	err = e.call(ctx, &holds, "overlaps", other.n)
	return holds, err
}
