package rig

import (
	"fmt"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// Hands is a Person at a desktop with a mouse, or at a phone with a finger.
type Hands struct {
	*Person
	Touch bool
}

// At gives the person a desktop of 1280x800 or, with touch, a phone of 390x844.
func (p *Person) At(touch bool) Hands {
	p.t.Helper()
	if touch {
		p.Do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile, chromedp.EmulateTouch))
	} else {
		p.Do(chromedp.EmulateViewport(1280, 800))
	}
	return Hands{p, touch}
}

// Place scrolls an element into view, and returns where a place in it is. The element is a JavaScript expression, and the place is fractions of its sides.
func (h Hands) Place(element string, x, y float64) [2]float64 {
	h.t.Helper()
	h.Until(element + "?.offsetHeight")
	return Get(h.Person, chromedp.Evaluate[[2]float64](fmt.Sprintf(`(() => {
		const el = %s;
		el.scrollIntoView({block: "nearest"});
		const box = el.getBoundingClientRect();
		return [box.left + box.width * %v, box.top + box.height * %v];
	})()`, element, x, y)))
}

// Press clicks or taps the middle of an element.
func (h Hands) Press(selector string) {
	h.t.Helper()
	h.PressAt(h.Place(fmt.Sprintf("document.querySelector(%q)", selector), 0.5, 0.5), 1)
}

// Button is the JavaScript for the button with a text in the console's picker.
func Button(text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("#picker[open] button")].find((b) => b.textContent == %q)`, text)
}

// Choose presses a button of the console's picker.
func (h Hands) Choose(text string) {
	h.t.Helper()
	h.PressAt(h.Place(Button(text), 0.5, 0.5), 1)
}

// PressAt clicks or taps a place of the viewport. A count of 2 is the second click of a pair.
func (h Hands) PressAt(at [2]float64, count int64) {
	h.t.Helper()
	if h.Touch {
		h.touch(at, 0.05)
		return
	}
	h.Mouse(at, input.DispatchMouseEventParams{Button: "left", ClickCount: count})
}

// RightClick is a click of the right button, or a long touch.
func (h Hands) RightClick(at [2]float64) {
	h.t.Helper()
	if h.Touch {
		h.touch(at, 0.9)
		return
	}
	h.Mouse(at, input.DispatchMouseEventParams{Button: "right", ClickCount: 1})
}

// Mouse presses and releases a button.
func (h Hands) Mouse(at [2]float64, how input.DispatchMouseEventParams) {
	h.t.Helper()
	how.X, how.Y = at[0], at[1]
	for _, how.Type = range []input.DispatchMouseEventType{"mousePressed", "mouseReleased"} {
		Call(h.Person, input.DispatchMouseEvent, how)
	}
}

// touch stamps its events, so that a busy machine does not turn a tap into a long touch.
func (h Hands) touch(at [2]float64, seconds float64) {
	h.t.Helper()
	now := Get(h.Person, chromedp.Evaluate[float64]("Date.now() / 1000"))
	h.Send(input.DispatchTouchEvent.Method, map[string]any{"type": "touchStart", "timestamp": now, "touchPoints": []any{map[string]float64{"x": at[0], "y": at[1]}}})
	h.Send(input.DispatchTouchEvent.Method, map[string]any{"type": "touchEnd", "timestamp": now + seconds, "touchPoints": []any{}})
}

// Send is Call for a command by its name.
func (h Hands) Send(method string, params map[string]any) {
	h.t.Helper()
	Call(h.Person, cdp.Command[map[string]any, map[string]any]{Method: method}, params)
}

// Compose types as an input method does: keys that the method takes, a composition that grows by steps, and then the text.
func (h Hands) Compose(text string, steps ...string) {
	h.t.Helper()
	for _, step := range steps {
		h.Send(input.DispatchKeyEvent.Method, map[string]any{"type": "rawKeyDown", "key": string([]rune(step)[len([]rune(step))-1:]), "windowsVirtualKeyCode": 229})
		h.Send(input.ImeSetComposition.Method, map[string]any{"text": step, "selectionStart": len([]rune(step)), "selectionEnd": len([]rune(step))})
	}
	h.Send(input.DispatchKeyEvent.Method, map[string]any{"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
	h.Send(input.InsertText.Method, map[string]any{"text": text})
}

// Paste pastes text into whatever has the focus, with its line ends as they are.
func (h Hands) Paste(text string) {
	h.t.Helper()
	Get(h.Person, chromedp.Evaluate[bool](fmt.Sprintf(`(() => {
		const clipboardData = new DataTransfer();
		clipboardData.setData("text/plain", %q);
		return document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}));
	})()`, text)))
}

// AwaitUncovered waits until the picture of a session takes clicks again, which it does not while a dialog or picker lies over it, nor just after.
func (h Hands) AwaitUncovered() {
	h.t.Helper()
	h.Until(`document.querySelector("#screen img").naturalWidth && !document.querySelector("#picker:modal, #dialog:not([hidden])") && performance.now() - uncoveredAt > AFTERCLICK + 50`)
}

// ChooseFiles presses a button that opens the device's file chooser, and chooses files in it.
func (h Hands) ChooseFiles(button, field string, paths ...string) {
	h.t.Helper()
	h.Send("Page.setInterceptFileChooserDialog", map[string]any{"enabled": true})
	h.Press(button)
	h.Do(chromedp.SetUploadFiles(field, paths))
}
