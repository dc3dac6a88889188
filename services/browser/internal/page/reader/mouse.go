package reader

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/chromedp/cdproto/input"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/picture"
)

// Why a pointer did not reach an element.
var (
	ErrUnreachable = errors.New("it has no visible box that a pointer could reach")
	ErrUnconfirmed = errors.New("the click was sent, but the element's frame did not report it")
)

// CoveredError means that another element is in the way. Nothing was clicked.
type CoveredError struct {
	By   Element // unknown if the page moved under the pointer
	Text string  // the blocker's tag and words, from the page
}

func (e *CoveredError) Error() string { return "it is covered by " + e.Text }

// Known reports whether the error names its blocker.
func (e *CoveredError) Known() bool { return e.By.doc != nil }

type point struct{ X, Y float64 }

type aim struct {
	X, Y     *float64
	Scrolled bool
	Box      picture.Box // of the element, where there is a point
	Viewport picture.Box
	Blocker  *struct {
		N    int
		Text string
	}
}

// aimed is where an element was in the tab's viewport when the pointer went to it.
type aimed struct {
	n             int
	box, viewport picture.Box
}

func (a aim) point(d *document) (point, error) {
	switch {
	case a.X != nil:
		return point{*a.X, *a.Y}, nil
	case a.Blocker != nil:
		return point{}, &CoveredError{Element{d, a.Blocker.N}, a.Blocker.Text}
	}
	return point{}, ErrUnreachable
}

// Covered returns a *CoveredError if the element's facts, read ByClick, show a modal or another layer over the whole page in the way.
func (e Element) Covered(f Facts) error {
	if f.Cover.Blocker == nil {
		return nil
	}
	_, err := f.Cover.point(e.doc)
	return err
}

// aim scrolls the element into view and returns a point of the tab's viewport that hits it.
func (e Element) aim(ctx context.Context) (point, error) {
	for waited := false; ; waited = true {
		var a aim
		if err := e.call(ctx, &a, "aimAt"); err != nil {
			return point{}, err
		}
		at, err := a.point(e.doc)
		box := a.Box.Moved(-at.X, -at.Y)
		// Chromium routes input to another process by what it last drew.
		redraw, top := a.Scrolled, e.doc
		for ; top.parent != nil && err == nil; top = top.parent {
			a = aim{}
			if err = top.owner().call(ctx, &a, "aimThrough", at.X, at.Y); err == nil {
				at, err = a.point(top.parent)
			}
			redraw = redraw || a.Scrolled || top.frame.Session != top.parent.frame.Session
		}
		if err != nil || !redraw || waited {
			e.doc.aimed.Store(&aimed{e.n, box.Moved(at.X, at.Y), a.Viewport})
			return at, err
		}
		for _, d := range []*document{top, e.doc} {
			if err := d.call(ctx, nil, "nextFrame"); err != nil {
				return at, err
			}
		}
	}
}

// aimToClick is aim, and has the script watch for the press. An element that is in view in the top document needs one exchange.
func (e Element) aimToClick(ctx context.Context) (point, error) {
	if e.doc.parent == nil {
		var a aim
		if err := e.call(ctx, &a, "aimToClick"); err != nil {
			return point{}, err
		}
		if a.X != nil {
			e.doc.aimed.Store(&aimed{e.n, a.Box, a.Viewport})
			return a.point(e.doc)
		}
	}
	at, err := e.aim(ctx)
	if err == nil {
		err = e.call(ctx, nil, "expectClick")
	}
	return at, err
}

// Click presses the left button on the element, once or twice, and confirms that the press reached it.
func (e Element) Click(ctx context.Context, count int) error {
	const attempts = 3 // the script cancels a press that misses, so a retry never clicks twice
	for attempt := 1; ; attempt++ {
		at, err := e.aimToClick(ctx)
		if err != nil {
			return err
		}
		events := []any{mouse("mouseMoved", at, 0)}
		for n := 1; n <= count; n++ {
			events = append(events, mouse("mousePressed", at, n), mouse("mouseReleased", at, n))
		}
		var outcome struct{ State, Stray string }
		activity := e.doc.tab.State().Activity
		if err = sendInput(ctx, e.doc.tab, events...); err == nil {
			err = e.doc.call(ctx, &outcome, "clickOutcome")
		}
		switch {
		case err != nil:
			return ignorePageReaction(err)
		case outcome.State == "landed":
			e.doc.clicked.Store(&activity)
			return nil
		case outcome.State != "missed":
			return ErrUnconfirmed
		case attempt == attempts:
			return &CoveredError{Text: outcome.Stray}
		}
	}
}

// dragMove is a move of the pointer with the left button down.
func dragMove(at point) input.DispatchMouseEventParams {
	return input.DispatchMouseEventParams{Type: "mouseMoved", X: at.X, Y: at.Y, Button: "left", Buttons: 1}
}

func mouse(kind input.DispatchMouseEventType, at point, clicks int) input.DispatchMouseEventParams {
	event := input.DispatchMouseEventParams{Type: kind, X: at.X, Y: at.Y, ClickCount: int64(clicks)}
	if clicks > 0 {
		event.Button = "left"
	}
	if kind == "mousePressed" {
		event.Buttons, event.Force = 1, 0.5
	}
	return event
}

// sendInput writes events back to back, which saves a frame for each, and waits for the last.
func sendInput(ctx context.Context, tab *driver.Tab, events ...any) error {
	return tab.Run(ctx, func(ctx context.Context) error {
		var last *devtools.Reply
		for _, event := range events {
			method := input.DispatchMouseEvent.Method
			switch event.(type) {
			case input.DispatchKeyEventParams:
				method = input.DispatchKeyEvent.Method
			case input.InsertTextParams:
				method = input.InsertText.Method
			}
			last = tab.Session().Send(method, event)
		}
		if last == nil {
			return nil
		}
		return last.Wait(ctx, nil)
	})
}

// ignorePageReaction drops the errors that only show the page reacting to input that it got.
func ignorePageReaction(err error) error {
	for _, reaction := range []error{ErrReplaced, driver.ErrDialog, driver.ErrFrozen, driver.ErrLoading, driver.ErrTabClosed, devtools.ErrDetached} {
		if errors.Is(err, reaction) {
			return nil
		}
	}
	return err
}

// Hover moves the pointer onto the element.
func (e Element) Hover(ctx context.Context) error {
	at, err := e.aim(ctx)
	if err != nil {
		return err
	}
	return ignorePageReaction(sendInput(ctx, e.doc.tab, mouse("mouseMoved", at, 0)))
}

// DragTo presses on the element, carries it to another and lets go, for pointer-driven and HTML drag and drop alike.
func (e Element) DragTo(ctx context.Context, destination Element) error {
	const moves = 6 // libraries start a drag only after some movement
	if _, err := destination.aim(ctx); err != nil {
		return err
	}
	from, err := e.aim(ctx)
	if err != nil {
		return err
	}
	tab := e.doc.tab
	defer tab.InterceptDrags()()
	carry := func(at point) error {
		if data := tab.Drag(); data != nil {
			return drag(ctx, tab, at, data, "dragEnter", "dragOver")
		}
		if err := sendInput(ctx, tab, dragMove(at)); err != nil {
			return err
		}
		return e.doc.call(ctx, nil, "nextFrame")
	}
	// Aim at the destination before the press, because the dragged element may cover it afterwards.
	to, visible := destination.aimInPlace(ctx)
	if err := sendInput(ctx, tab, mouse("mouseMoved", from, 0), mouse("mousePressed", from, 1)); err != nil {
		return ignorePageReaction(err)
	}
	err = carry(point{from.X + 6, from.Y + 6})
	if err == nil && !visible {
		to, err = destination.aim(ctx)
	}
	for i := 1.0; i <= moves && err == nil; i++ {
		err = carry(point{from.X + (to.X-from.X)*i/moves, from.Y + (to.Y-from.Y)*i/moves})
	}
	end := "drop"
	if err != nil {
		to, end = from, "dragCancel"
	}
	if data := tab.Drag(); data != nil {
		err = errors.Join(err, drag(ctx, tab, to, data, end))
	}
	return ignorePageReaction(errors.Join(err, sendInput(ctx, tab, mouse("mouseReleased", to, 1))))
}

// aimInPlace is a point on the element, if one shows without scrolling.
func (e Element) aimInPlace(ctx context.Context) (point, bool) {
	var a aim
	if e.call(ctx, &a, "aimInView") != nil || a.X == nil {
		return point{}, false
	}
	frame, err := e.doc.placement(ctx)
	box := frame.apply([4]float64{*a.X, *a.Y})
	return point{box[0], box[1]}, err == nil
}

func drag(ctx context.Context, tab *driver.Tab, at point, data json.RawMessage, kinds ...string) error {
	return tab.Run(ctx, func(ctx context.Context) error {
		for _, kind := range kinds {
			event := map[string]any{"type": kind, "x": at.X, "y": at.Y, "data": data}
			if err := tab.Session().Call(ctx, input.DispatchDragEvent.Method, event, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

// Scroll moves the region that the element is or is in, and reports whether it
// moved. With no direction it brings the element itself into view.
func (e Element) Scroll(ctx context.Context, direction string) (moved bool, err error) {
	err = e.call(ctx, &moved, "scrollRegion", direction)
	return moved, err
}
