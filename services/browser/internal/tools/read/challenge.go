package read

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// describeChallenge tells the agent of a demand for HTTP authentication, and of the ways that it has to meet it.
func (v Viewer) describeChallenge(c *driver.Challenge) result.Object {
	message := fmt.Sprintf("%s asks for a user name and password (HTTP %s authentication)", c.Origin, c.Scheme)
	if c.Refused {
		message = c.Origin + " refused the user name and password. Do not send them again: that may lock the account"
	}
	if !c.Reloads {
		message += fmt.Sprintf(". The request for %v got a 401", v.URL(c.URL).Value)
	}
	secrets, _ := v.tools.cfg.Vault.SecretsOf(v.call.Context(), v.call.Scope().Caller) // those that can be read
	var names []string
	for _, secret := range secrets {
		if slices.Contains(secret.Origins, c.Origin) {
			names = append(names, secret.Name)
		}
	}
	next := fmt.Sprintf("act accept_dialog with the value USER:{{secret.NAME}}, or ask_human with takeover. Your secrets for this origin: %s.",
		cmp.Or(strings.Join(names, ", "), "none; the operator adds one with `dragon-head secret set`"))
	if c.Tab != v.call.Tabs.Current() {
		next = fmt.Sprintf("act switch_tab to tab %d, then %s", c.Tab.Number, next)
	}
	o := result.Object{}.With("type", result.Clean{Value: events.DialogSignIn}).With("message", message+".")
	if c.Name != "" {
		o = o.With("realm", v.Short(c.Name))
	}
	return o.With("next", result.Clean{Value: next})
}
