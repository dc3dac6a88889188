package liveview

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/trust"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	stillLoading = "The page is still loading, so it did not get that. Wait, or press Back."
	pageChanged  = "The page changed just then, so it did not get that. Try again."
)

// forDriver has the driver's words for the failures whose own message tells an agent which tool to call.
var forDriver = map[string]string{
	"dialog_open":       "The page waits for an answer to its dialog. Answer that first.",
	"no_dialog":         "That dialog has already closed.",
	"page_frozen":       "The page waits for a reviewer to answer its request, and takes no input until then.",
	"still_loading":     stillLoading,
	"tab_unresponsive":  "The page is not responding. Wait, or press Reload.",
	"tab_crashed":       "The tab has crashed. Hand back, and the agent can open the page again.",
	"tab_closed":        "That tab has closed.",
	"no_such_tab":       "That tab has closed.",
	"stale_target":      pageChanged,
	"unstable_target":   pageChanged,
	"covered":           pageChanged,
	"not_visible":       pageChanged,
	"disabled":          "That control is disabled.",
	"not_editable":      "That key would change a hidden value. Select all of the field and type it again.",
	"would_resend":      "This page is the answer to a form, and reloading would send the form again. Press Back instead.",
	"navigation_failed": "The page did not load.",
	"timeout":           "The page took too long. See whether it got that before you repeat it.",
	"session_lost":      "The session has ended.",
}

// notice says why an input was not done, or is "" if the page itself shows that.
func notice(o result.Object) string {
	message := strings.TrimSpace(o.Text("message"))
	switch code := o.Text("code"); {
	case o.Status() == events.StatusUnknown:
		return "It is not known whether the page got that. Look before you repeat it."
	case o.Status() == events.StatusRejected:
		return "A reviewer has rejected this, so it was not done."
	case o.Status() == events.StatusVoid:
		return pageChanged
	case code == "invalid_form", strings.HasPrefix(code, "authentication_"):
		return ""
	case forDriver[code] != "":
		return forDriver[code]
	}
	return withoutAdvice(message)
}

// withoutAdvice drops what a refusal tells an agent not to do.
func withoutAdvice(message string) string {
	return strings.TrimSpace(strings.Replace(message, gate.NoWayRound+".", "", 1))
}

// loadErrors are the usual ones among Chromium's.
var loadErrors = map[string]string{
	"net::ERR_BLOCKED_BY_CLIENT":  "it was blocked",
	"net::ERR_CONNECTION_CLOSED":  "the site closed the connection",
	"net::ERR_CONNECTION_RESET":   "the site closed the connection",
	"net::ERR_EMPTY_RESPONSE":     "the site closed the connection",
	"net::ERR_TIMED_OUT":          "the site did not answer in time",
	"net::ERR_TOO_MANY_REDIRECTS": "the site redirects in a circle",
}

// problem says why a tab shows no usable page, or is "". network is why the proxy last failed to reach a host.
func problem(state driver.State, network string) string {
	switch {
	case errors.Is(state.Stalled, driver.ErrCrashed):
		return forDriver["tab_crashed"]
	case state.Hung:
		return forDriver["tab_unresponsive"]
	case state.Challenge != nil:
		return ""
	case state.Failed && state.LoadError != "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		host, _ := site.Split(state.URL)
		if refusal := trust.FromChromium(state.LoadError, host); refusal != nil {
			network = refusal.Error()
		}
		return fmt.Sprintf("The page did not load: %s. Press Reload or Back.", strings.TrimSuffix(cmp.Or(network, loadErrors[state.LoadError], state.LoadError, "no reason was given"), "."))
	case state.Failed:
		return fmt.Sprintf("The site answered with HTTP status %d and no page. Press Reload or Back.", state.Status)
	}
	return ""
}
