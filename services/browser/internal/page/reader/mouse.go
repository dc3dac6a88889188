package reader

import (
	"context"
	"errors"
	"time"

	"github.com/chromedp/cdproto/input"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/picture"
)

// Why a pointer did not reach an element.
var (
	ErrUnreachable = errors.New("it has no visible box that a pointer could reach")
	ErrUnconfirmed = errors.New("the click was sent, but the element's frame did not report it")
	ErrSlipped     = errors.New("it moved away between the press and the release, so it was pressed and not clicked")
)

// CoveredError means that another element is in the way. Nothing was clicked.
type CoveredError struct {
	By   Element // unknown if the page moved under the pointer
	Text string  // the blocker's tag and words, from the page
}

func (e *CoveredError) Error() string { return "it is covered by " + e.Text }

// Known reports whether the error names its blocker.
func (e *CoveredError) Known() bool { return e.By.doc != nil }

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

func (a aim) point(d *document) (Point, error) {
	switch {
	case a.X != nil:
		return Point{*a.X, *a.Y}, nil
	case a.Blocker != nil:
		return Point{}, &CoveredError{Element{d, a.Blocker.N}, a.Blocker.Text}
	}
	return Point{}, ErrUnreachable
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
func (e Spot) aim(ctx context.Context) (Point, error) {
	for waited := false; ; waited = true {
		var a aim
		if err := e.call(ctx, &a, "aimAt", e.Offset); err != nil {
			return Point{}, err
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
		err = top.call(ctx, nil, "nextFrame")
		if err == nil && (top != e.doc || top.tab.SpansProcesses()) {
			err = e.doc.call(ctx, nil, "nextFrame")
		}
		if err != nil {
			return at, err
		}
	}
}

// aimToPress is aim, and has the script watch for the press. An element that is in view in the top document needs one exchange.
func (e Spot) aimToPress(ctx context.Context, how string) (Point, error) {
	if e.doc.parent == nil {
		var a aim
		if err := e.call(ctx, &a, "aimToPress", e.Offset, how); err != nil {
			return Point{}, err
		}
		if a.X != nil {
			e.doc.aimed.Store(&aimed{e.n, a.Box, a.Viewport})
			return a.point(e.doc)
		}
	}
	at, err := e.aim(ctx)
	if err == nil {
		err = e.call(ctx, nil, "expectPress", how)
	}
	return at, err
}

// Press is how the mouse is pressed. Its zero value is one click of the left button.
type Press struct {
	Twice, Right bool
	Modifiers    Modifiers
}

// pressOutcome is what the script saw of a press; see js/press.js.
type pressOutcome struct{ State, Stray string }

// restlessLimit is how long a press is tried again on an element that keeps moving from under the pointer.
const restlessLimit = 1500 * time.Millisecond

// Click clicks the element once.
func (e Element) Click(ctx context.Context) error { return Spot{Element: e}.Click(ctx, Press{}) }

// Click presses and releases a button on the spot, and confirms that both reached its element.
// The script swallows what would miss, so trying again never clicks twice.
func (e Spot) Click(ctx context.Context, p Press) error {
	how, giveUp := "click", time.Now().Add(restlessLimit)
	for attempt := 1; ; attempt++ {
		at, err := e.aimToPress(ctx, how)
		_, covered := errors.AsType[*CoveredError](err)
		if err == nil {
			var outcome pressOutcome
			if outcome, err = e.press(ctx, p, at); err != nil {
				return ignorePageReaction(err)
			}
			switch outcome.State {
			case "landed", "released":
				return nil
			case "missed":
				err = &CoveredError{Text: outcome.Stray}
			case "slipped", "resuming":
				how = "resume"
			default:
				return ErrUnconfirmed
			}
		} else if attempt == 1 || !covered && !errors.Is(err, ErrUnreachable) {
			giveUp = time.Time{}
		}
		if how == "resume" {
			err = ErrSlipped
		}
		if time.Now().After(giveUp) || e.doc.call(ctx, nil, "nextFrame") != nil {
			return err
		}
	}
}

func (e Spot) press(ctx context.Context, p Press, at Point) (outcome pressOutcome, err error) {
	events := []any{p.event("mouseMoved", at, 0), p.event("mousePressed", at, 1), p.event("mouseReleased", at, 1)}
	if p.Twice {
		events = append(events, p.event("mousePressed", at, 2), p.event("mouseReleased", at, 2))
	}
	activity := e.doc.tab.State().Activity
	if err = sendInput(ctx, e.doc.tab, p.Modifiers.around(events...)...); err == nil {
		err = e.doc.call(ctx, &outcome, "pressOutcome")
	}
	if outcome.State == "landed" || outcome.State == "released" {
		e.doc.clicked.Store(&activity)
	}
	return outcome, err
}

// dragMove is a move of the pointer with the left button down.
func (p Press) dragMove(at Point) input.DispatchMouseEventParams {
	return input.DispatchMouseEventParams{Type: "mouseMoved", X: at.X, Y: at.Y, Button: "left", Buttons: 1, Modifiers: int64(p.Modifiers)}
}

func (p Press) event(kind input.DispatchMouseEventType, at Point, clicks int) input.DispatchMouseEventParams {
	event := input.DispatchMouseEventParams{Type: kind, X: at.X, Y: at.Y, ClickCount: int64(clicks), Modifiers: int64(p.Modifiers)}
	if clicks > 0 {
		event.Button = "left"
	}
	if kind == "mousePressed" {
		event.Buttons, event.Force = 1, 0.5
	}
	if clicks > 0 && p.Right {
		event.Button, event.Buttons = "right", 2*event.Buttons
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

// Hover moves the pointer onto the spot.
func (e Spot) Hover(ctx context.Context, held Modifiers) error {
	at, err := e.aim(ctx)
	if err != nil {
		return err
	}
	return ignorePageReaction(sendInput(ctx, e.doc.tab, held.around(Press{Modifiers: held}.event("mouseMoved", at, 0))...))
}

// Scroll moves the region that the element is or is in, and reports whether it
// moved. With no direction it brings the element itself into view.
func (e Element) Scroll(ctx context.Context, direction string) (moved bool, err error) {
	err = e.call(ctx, &moved, "scrollRegion", direction)
	return moved, err
}
