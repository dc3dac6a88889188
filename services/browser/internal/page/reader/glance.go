package reader

import (
	"context"
	"slices"
	"time"

	cdppage "github.com/chromedp/cdproto/page"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/picture"
)

// glanceLimit is how long a page that does not draw, as between two documents, holds up a live view.
const glanceLimit = 2 * time.Second

// Glance is a screenshot for a person. Nothing in it is masked.
type Glance struct {
	JPEG   []byte
	Target picture.Box // in fractions of the picture's sides; empty if it was not found
}

// Glance pictures the viewport or, if the control with a stable key is outside it, as much of the page around that control.
func (r *Reader) Glance(ctx context.Context, key string) (g Glance, err error) {
	params := cdppage.CaptureScreenshotParams{Format: "jpeg", Quality: new(int64(80)), OptimizeForSpeed: new(true)}
	if box, view, found := r.locate(ctx, key); found {
		area := view.Viewport
		box = box.Moved(area[0], area[1])
		if box.Intersect(area).Empty() {
			area[0], area[1] = max(0, min(box[0]-area[2]/2, view.Page[2]-area[2])), max(0, min(box[1]-area[3]/2, view.Page[3]-area[3]))
			params.Clip, params.CaptureBeyondViewport = clip(area, 1), new(true)
		}
		g.Target = picture.Box{(box[0] - area[0]) / area[2], (box[1] - area[1]) / area[3], box[2] / area[2], box[3] / area[3]}
	}
	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	g.JPEG, err = r.Tab.Screenshot(ctx, params)
	return g, err
}

// locate finds a control in the viewport. In a tab that can run no script, it knows only the one that the pointer last went to.
func (r *Reader) locate(ctx context.Context, key string) (box picture.Box, view View, found bool) {
	controls := r.Last().Controls
	i := slices.IndexFunc(controls, func(c *page.Control) bool { return key != "" && c.Key() == key })
	if i < 0 {
		return box, view, false
	}
	el, err := r.Element(controls[i].Ref)
	if err != nil {
		return box, view, false
	}
	details, err := r.Details(ctx, controls[i:i+1], false)
	if err == nil {
		err = r.callTop(ctx, &view, "view")
	}
	if err == nil {
		return details[0].Box, view, !picture.Box(details[0].Box).Empty()
	}
	if last := el.doc.aimed.Load(); last != nil && last.n == el.n {
		return last.box, View{Viewport: last.viewport}, !last.box.Intersect(last.viewport).Empty()
	}
	return box, view, false
}
