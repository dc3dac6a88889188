package policy

import (
	"fmt"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/rules"
)

// askConsent holds an effect that the settings leave to a person. No rule can allow it in their place.
// Opening an address or keeping a file changes nothing, so a read-only session asks too.
func askConsent(d events.Decision, e events.Effect) events.Decision {
	if e.Consent() == "" {
		return d
	}
	reason := "a download is kept as it came, with nothing masked"
	if e.Consent() == events.ConsentPrivate {
		reason = fmt.Sprintf("%s is on this machine or a private network (%s)", e.Request.Host, strings.Join(e.Request.Addresses, ", "))
	}
	hold := rules.Ruling(events.RequireApproval, string(e.Consent()), reason)
	hold.Terms.Scope = events.ReviewerChooses
	if d.Action == events.Mock {
		d.Action = events.Allow // its Response stays
	}
	held := rules.Tighten(d, hold, "", e)
	held.Amount = d.Amount
	return held
}
