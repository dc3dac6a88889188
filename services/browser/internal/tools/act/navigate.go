package act

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/chromedp/cdproto/page"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/trust"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// navigateReplyLimit is how long Chromium has to say how a load ended, once it has.
const navigateReplyLimit = 2 * time.Second

// Navigate loads a URL in the current tab.
func (t *Tools) Navigate(call *runner.Call, address string) (result.Object, error) {
	return t.newStep(call, toolspec.Step{}).open(address)
}

func (st *step) open(address string) (result.Object, error) {
	u, invalidURL := egress.Canonical(address)
	if refusal, ok := errors.AsType[*egress.Refusal](invalidURL); ok && refusal.Code == egress.CodeInvalidURL {
		return nil, result.Fail("invalid_url", "%s", refusal.Reason)
	}
	r, err := st.viewer.Tab()
	if err != nil {
		return nil, err
	}
	entry, err := st.call.Traffic.Values().InURL(address)
	if err != nil {
		return nil, notEntered(err)
	}
	st.call.Traffic.Values().Enter(entry, "")
	effect := st.call.Traffic.NavigationFacts(st.call.Context(), r.Tab, address, u, invalidURL)
	if effect.Request.Refused == "" {
		st.call.WithdrawHolds()
	}
	var (
		tab     *driver.Tab
		since   time.Time
		earlier int // downloads
		outcome func() (page.NavigateResult, error)
	)
	err = st.call.Pass(effect, nil, func(ctx context.Context) (err error) {
		if tab, err = st.tabForLoading(ctx, r.Tab); err == nil {
			since, earlier = time.Now(), st.call.Tabs.Downloads()
			outcome = st.load(tab, u)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	defer st.call.Settled()
	defer st.call.Traffic.Expect(nil, nil)
	if err := st.call.Settle(tab, "", since); err != nil && !errors.Is(err, driver.ErrHung) {
		return nil, err
	}
	o := result.New(events.StatusOK).With("requested_url", st.viewer.URL(u.String()))
	state, work := tab.State(), tab.Work(since, since)
	if state.Dialog != nil && state.Dialog.Type == "beforeunload" {
		return nil, result.Fail("dialog_open", "The page asks whether to leave. Accept the dialog to go on, or dismiss it to stay.")
	}
	if work.Navigating && state.Stalled == nil {
		tab.Session().Send("Page.stopLoading", nil)
		return nil, result.Fail("timeout", "The site did not answer in time, and the load was stopped. Try again later.")
	}
	if loaded, err := outcome(); err != nil {
		return nil, err
	} else if loaded.IsDownload {
		if err := st.call.AwaitDownload(tab, earlier, since); err != nil {
			return nil, err
		}
		o = o.With("message", result.Clean{Value: "That URL is a download, so the tab stays on its page."})
	} else if err := challenged(tab); err != nil {
		return nil, err
	} else if loaded.ErrorText == "net::ERR_HTTP_RESPONSE_CODE_FAILURE" {
		return nil, result.Fail("navigation_failed", "The site answered with HTTP status %d and no page.", state.Status)
	} else if loaded.ErrorText != "" {
		reason := st.viewer.LoadError(state.URL, loaded.ErrorText)
		if strings.HasPrefix(reason, trust.RefusalStart) {
			return nil, result.Fail("navigation_failed", "The page did not load: %s.", reason)
		}
		return nil, result.Fail("navigation_failed", "The page did not load: %s. Check the URL, or try again later.", reason)
	}
	o = o.With("final_url", st.viewer.URL(state.URL))
	if work.Unfinished {
		o = o.With("loading", true)
	}
	st.call.LogStep(events.DoneStep{Action: toolspec.Navigate, URL: st.tools.typed.within(view.Clip(st.call.Masker.URL(u.String(), ""), read.MaxURL), true)})
	return o, nil
}

// tabForLoading returns a tab that can load a page: this one with its dialog dismissed, or a new one in place of a dead one.
func (st *step) tabForLoading(ctx context.Context, tab *driver.Tab) (*driver.Tab, error) {
	state := tab.State()
	if state.Dialog != nil {
		err := tab.AnswerDialog(ctx, state.Dialog, false, "")
		tab.Responds(ctx, "") // until the page has taken the answer, Chromium would apply it to the new load
		return tab, err
	}
	if state.Stalled == nil && !state.Hung {
		return tab, nil
	}
	_ = tab.Close(ctx) // it may have closed already
	return st.call.Tabs.NewTab(ctx)
}

// load starts a navigation that has passed the gate, and returns a function that says how it ended.
func (st *step) load(tab *driver.Tab, u *url.URL) func() (page.NavigateResult, error) {
	st.call.Traffic.Expect(tab, u)
	reply := tab.Navigate(u.String())
	return func() (loaded page.NavigateResult, err error) {
		ctx, cancel := context.WithTimeout(st.call.Context(), navigateReplyLimit)
		defer cancel()
		err = reply.Wait(ctx, &loaded)
		return loaded, err
	}
}
