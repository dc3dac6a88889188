package driver

import (
	"context"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// screenshotWait is how long a resize waits for the screenshots that it has met.
const screenshotWait = 2 * time.Second

// Resize gives the context's tabs, and those that it opens later, a viewport of a size in CSS pixels. It returns when t has it.
func (t *Tab) Resize(ctx context.Context, width, height int) error {
	size := &emulation.SetDeviceMetricsOverrideParams{Width: int64(width), Height: int64(height), DeviceScaleFactor: 1}
	unlock := t.lock()
	t.context.viewport = size
	var own *devtools.Reply
	for _, tab := range t.context.tabs {
		if reply := devtools.Send(tab.session, emulation.SetDeviceMetricsOverride, *size); tab == t {
			own = reply
		}
		tab.resizeDue = tab.screenshots > 0
	}
	unlock()
	if own == nil {
		return ErrTabClosed
	}
	return t.Run(ctx, func(ctx context.Context) error {
		if err := own.Wait(ctx, nil); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, screenshotWait)
		defer cancel()
		_ = t.context.hooks.Changed.Until(ctx, func() bool { // a slower screenshot undoes the size only for a moment
			defer t.lock()()
			return !t.resizeDue
		})
		return nil
	})
}

// Screenshot returns a picture of the tab. When it has one, Chromium puts back the viewport that the tab had
// at the start, so a resize that came meanwhile is made again, even if the caller has given up.
func (t *Tab) Screenshot(ctx context.Context, params page.CaptureScreenshotParams) ([]byte, error) {
	unlock := t.lock()
	t.screenshots++
	reply := devtools.Send(t.session, page.CaptureScreenshot, params)
	unlock()
	go func() {
		_ = reply.Wait(context.WithoutCancel(ctx), nil) // it ends with the tab
		defer t.context.hooks.Changed.Notify()
		defer t.lock()()
		t.screenshots--
		if t.screenshots == 0 && t.resizeDue {
			t.resizeDue = false
			devtools.Send(t.session, emulation.SetDeviceMetricsOverride, *t.context.viewport)
		}
	}()
	var shot page.CaptureScreenshotResult
	err := reply.Wait(ctx, &shot)
	return shot.Data, err
}
