package policy_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy"
)

const (
	ownOrigin   = "http://app.test:3000"
	otherOrigin = "http://app.test:3001"
)

// sending is a request that follows a click, changed by each of edits.
func sending(kind events.EffectKind, method, address string, edits ...func(*events.Effect)) events.Effect {
	u, _ := url.Parse(address) // the test's own
	port, _ := strconv.Atoi(u.Port())
	e := events.Effect{Kinds: []events.EffectKind{kind}, Verb: "request", Page: events.Page{URL: ownOrigin + "/"}, Request: &events.Request{
		Method: method, URL: address, Host: u.Hostname(), Port: port, Path: u.Path, Cause: events.CauseClick,
	}}
	for _, edit := range edits {
		edit(&e)
	}
	return e
}

func rulesOf(t *testing.T, text string, defaults config.Defaults) *policy.Rules {
	t.Helper()
	file := filepath.Join(t.TempDir(), "rules.json")
	testkit.Must(t, os.WriteFile(file, []byte(text), 0o600))
	r, err := policy.Load(config.Policy{File: file, Defaults: defaults})
	testkit.Must(t, err)
	return r
}

func TestNoRuleGetsPastASessionsLimits(t *testing.T) {
	const request, navigation, fetch = events.EffectRequest, events.EffectNavigation, events.EffectFetch
	const readOnly, sites = events.ReadOnlyRule, events.SitesRule
	top := func(e *events.Effect) { e.Request.TopLevel = true }
	redirect := func(e *events.Effect) { e.Request.Redirect = true }
	atLoad := func(e *events.Effect) { e.Request.Cause = events.CauseLoad }
	after := func(target events.Target) func(*events.Effect) {
		return func(e *events.Effect) { e.Trigger = &events.Trigger{Verb: "click", Target: &target} }
	}
	allowAll := `[{"id": "all", "action": "allow", "on": ["action", "navigation", "request", "connection"], "skip_defaults": true}]`
	lenient := []*policy.Rules{rulesOf(t, allowAll, config.DefaultsChanges), rulesOf(t, "[]", config.DefaultsOff)}
	for name, c := range map[string]struct {
		effect            events.Effect
		readOnly, oneSite string // the rule that blocks it, if any
	}{
		"a save":                      {sending(request, "POST", ownOrigin+"/save"), readOnly, ""},
		"a deletion":                  {sending(request, "DELETE", ownOrigin+"/users/7"), readOnly, ""},
		"a link that deletes":         {sending(navigation, "GET", ownOrigin+"/users/7/delete", top), readOnly, ""},
		"a search":                    {sending(request, "POST", ownOrigin+"/search"), "", ""},
		"a message":                   {sending(request, events.MethodMessage, "ws://app.test:3000/socket"), readOnly, ""},
		"a message to another port":   {sending(request, events.MethodMessage, "ws://app.test:3001/socket"), readOnly, sites},
		"a message to another scheme": {sending(request, events.MethodMessage, "wss://app.test:3000/socket"), readOnly, sites},
		"a search elsewhere":          {sending(request, "POST", otherOrigin+"/search"), "", sites},
		"a fetch elsewhere":           {sending(fetch, "GET", otherOrigin+"/data"), "", ""},
		"a fetch that deletes there":  {sending(fetch, "GET", otherOrigin+"/users/7/delete"), readOnly, sites},
		"a page elsewhere":            {sending(navigation, "GET", otherOrigin+"/", top), "", sites},
		"a redirect elsewhere":        {sending(navigation, "GET", otherOrigin+"/", top, redirect, atLoad), "", sites},
		"a frame":                     {sending(navigation, "GET", otherOrigin+"/", atLoad), "", ""},
		"a frame that a button shows": {sending(navigation, "GET", otherOrigin+"/", after(events.Target{Tag: "button"})), "", ""},
		"a link into a frame":         {sending(navigation, "GET", otherOrigin+"/", after(events.Target{Tag: "a", Href: otherOrigin + "/"})), "", sites},
		"its redirect":                {sending(navigation, "GET", otherOrigin+"/", redirect, after(events.Target{Tag: "a", Href: ownOrigin + "/out"})), "", sites},
		"a form into a frame":         {sending(navigation, "GET", otherOrigin+"/", after(events.Target{Form: &events.Form{Action: otherOrigin + "/", Submits: true}})), "", sites},
		"a connection":                {sending(events.EffectConnection, "", otherOrigin), "", ""},
		"a masked address":            {sending(navigation, "GET", ownOrigin+"/", top, func(e *events.Effect) { e.Request.URL = "http://[SECRET_1]:3000/" }), "", ""},
	} {
		for _, limited := range []struct {
			limits events.Limits
			want   string
		}{{events.Limits{}, ""}, {events.Limits{Mode: events.ModeRead}, c.readOnly}, {events.Limits{Sites: []string{ownOrigin}}, c.oneSite}} {
			c.effect.Session.Limits = limited.limits
			for _, r := range lenient {
				d, why := r.Decide(c.effect), strings.Join(r.Explain(c.effect), "\n")
				if limited.want == "" && d.Action == events.Allow {
					continue
				}
				if d.Action != events.Block || d.Rule != limited.want || d.RuleSet != r.Digest() || !strings.HasSuffix(why, strconv.Quote(limited.want)+": block") {
					t.Errorf("%s under %+v: %s by %q, want a block by %q\n%s", name, limited.limits, d.Action, d.Rule, limited.want, why)
				}
			}
		}
	}

	widening := events.Effect{Kinds: []events.EffectKind{events.EffectWidening}, Verb: events.VerbWiden, Widens: events.Limits{Sites: []string{ownOrigin}}}
	widening.Session.Limits = events.Limits{Mode: events.ModeRead, Sites: []string{ownOrigin, otherOrigin}}
	for _, r := range lenient {
		if d := r.Decide(widening); d.Action != events.RequireApproval || d.Terms.Scope != events.ActionOnly || !strings.HasSuffix(d.Reason, "adds "+otherOrigin) {
			t.Errorf("a widening gets %+v", d)
		}
	}
}

func TestAReadOnlySessionAsksNobody(t *testing.T) {
	r := rulesOf(t, `[{"id": "careful", "action": "require_human_approval", "scope": {"type": "action_only"}, "on": ["action", "request"]}]`, config.DefaultsChanges)
	click := events.Effect{Kinds: []events.EffectKind{events.EffectAction}, Verb: "click", Page: events.Page{URL: ownOrigin + "/"}}
	for _, e := range []events.Effect{click, sending(events.EffectRequest, "POST", ownOrigin+"/search")} {
		e.Session.Limits.Mode = events.ModeRead
		d, why := r.Decide(e), r.Explain(e)
		if d.Action != events.Block || d.Terms != nil || !strings.Contains(d.Reason, `"careful"`) || !strings.Contains(why[len(why)-1], "asks nobody") {
			t.Errorf("decided %+v\n%s", d, why)
		}
	}
}
