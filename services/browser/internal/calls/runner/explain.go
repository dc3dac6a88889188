package runner

import (
	"errors"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// Explain says why a page could not be read or operated, and what to do.
func Explain(err error) *result.Failure {
	if f, known := errors.AsType[*result.Failure](err); known {
		return f
	}
	switch {
	case errors.Is(err, driver.ErrDialog):
		return result.Fail("dialog_open", "A dialog is open and the page waits for it. Answer it with act accept_dialog or dismiss_dialog.")
	case errors.Is(err, driver.ErrFrozen):
		return result.Fail("page_frozen", "The page waits for a held navigation and cannot be read. Call ask_human.")
	case errors.Is(err, driver.ErrLoading):
		return result.Fail("still_loading", "The tab is still waiting for a site to answer. Try again, or navigate elsewhere.")
	case errors.Is(err, driver.ErrHung):
		return result.Fail("tab_unresponsive", "The tab is not responding. Other tabs still work; navigate replaces this one, and act close_tab closes it.")
	case errors.Is(err, driver.ErrCrashed):
		return result.Fail("tab_crashed", "The tab has crashed. navigate replaces it; cookies are kept.")
	case errors.Is(err, driver.ErrTabClosed), errors.Is(err, devtools.ErrDetached):
		return result.Fail("tab_closed", "The tab has closed. Read the page to see which is current.")
	case errors.Is(err, reader.ErrReplaced), errors.Is(err, reader.ErrGone):
		return result.Fail("stale_target", "The page changed meanwhile: %v. Read it again.", err)
	}
	return result.Fail("browser_error", "The browser could not do it: %v.", err)
}

// explain is Explain for a call that may have been cancelled, or have acted.
func (c *Call) explain(err error) *result.Failure {
	if errors.Is(err, devtools.ErrClosed) {
		<-c.ctx.Done() // the worker is about to end the session, and says what was lost
	}
	_, known := errors.AsType[*result.Failure](err)
	f := Explain(err)
	if c.ctx.Err() != nil && !known {
		f = gate.Cancelled(c.ctx)
	}
	if life := c.runner.life; life.Err() != nil {
		f = gate.Cancelled(life)
	}
	if c.effects > 0 && (!c.settled && !known || f.Code == "session_lost") {
		return &result.Failure{Status: events.StatusUnknown, Code: f.Code,
			Message: "The action was started, and its outcome is not known. Check before you repeat it. " + f.Message}
	}
	return f
}
