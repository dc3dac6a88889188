package driver

import (
	"context"

	"github.com/chromedp/cdproto/emulation"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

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
	}
	unlock()
	if own == nil {
		return ErrTabClosed
	}
	return t.Run(ctx, func(ctx context.Context) error { return own.Wait(ctx, nil) })
}
