package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/pack"
	"github.com/dragonhead/dragon-head/internal/plugin"
	wasm "github.com/dragonhead/dragon-head/internal/plugin/plugintest"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	yes = wasm.Answer(`{"allow":true}`)
	no  = wasm.Answer(`{"allow":false,"reason":"ask kim@example.com"}`)
)

func guarded(t testing.TB, operators string, packs []*pack.Pack, codes ...wasm.Code) *Rules {
	var plugins []*plugin.Plugin
	for i, code := range codes {
		plugins = append(plugins, wasm.New(t, fmt.Sprint("p", i), plugin.BeforeAct, code))
	}
	added, err := addon.New(plugins, packs...)
	testkit.Must(t, err)
	guards, err := LoadGuards(added)
	testkit.Must(t, err)
	r, err := parse(config.Policy{File: "rules", Defaults: config.DefaultsOff}, []byte(operators))
	testkit.Must(t, err)
	return r.With(guards)
}

func act(verb, url string) events.Effect {
	return events.Effect{Kinds: []events.EffectKind{events.EffectAction}, Verb: verb, Page: events.Page{URL: url}, Target: &events.Target{Tag: "button", Context: "Total: $9, order 5000"}}
}

func decides(t *testing.T, r *Rules, e events.Effect, action events.Action, rule string) events.Decision {
	t.Helper()
	d := r.Decide(e)
	if d.Action != action || d.Rule != rule || d.RuleSet != r.Digest() {
		t.Errorf("%s at %s: got %+v, want %s by %q", e.Verb, e.Page.URL, d, action, rule)
	}
	return d
}

const operators = `[{"id": "never", "path_prefix": "/never", "action": "block"},
	{"id": "ask", "path_prefix": "/ask", "action": "require_human_approval", "scope": {"type": "until_navigation"}, "approvers": ["finance"]},
	{"id": "always", "action": "allow"}]`

func TestAPluginCanOnlyTighten(t *testing.T) {
	r := guarded(t, operators, nil, yes, slices.Concat(wasm.When("veto&", no), yes), yes)
	decides(t, r, act("click", "https://a.test/never"), events.Block, "never")
	decides(t, r, act("click", "https://a.test/ask"), events.RequireApproval, "ask")
	decides(t, r, act("click", "https://a.test/"), events.Allow, "always")
	veto := act("click", "https://a.test/ask?veto&")
	if d := decides(t, r, veto, events.Block, "plugin:p1"); d.Reason != "ask ***" || d.Terms != nil || len(d.Plugins) != 2 {
		t.Errorf("got %+v", d)
	}
	if why := r.Explain(veto); why[len(why)-1] != "plugin:p1: block ask ***" {
		t.Errorf("explained as %q", why)
	}
	if veto.Withheld = true; r.Decide(veto).Plugins[1].Reason != "" {
		t.Error("a plugin's words about a takeover would be logged")
	}
}

func TestAnyAnswerButTrueBlocks(t *testing.T) {
	for _, answer := range []string{`{"allow":"true"}`, `{"allow":1}`, `{"Allow":true}`, `{"allow":null}`, `{}`, `null`, `true`, `[]`, `{"allow":true}x`, `{"action":"allow"}`} {
		d := decides(t, guarded(t, operators, nil, wasm.Answer(answer)), act("click", "https://a.test/"), events.Block, "plugin:p0")
		if !d.Plugins[0].Failed {
			t.Errorf("%s gave %+v", answer, d)
		}
	}
}

func TestNewVerbsAndFramesAreNoWayRoundAnOldPlugin(t *testing.T) {
	for refused, verbs := range map[string][]string{"click": {"click", "double_click", "check", "press", "later"}, "type": {"type", "fill", "select", "upload", "press", "accept_dialog"}} {
		r := guarded(t, "[]", nil, slices.Concat(wasm.When(`{"action":"`+refused+`","url":"https://bank.test/"}`, no), yes))
		for _, verb := range verbs {
			decides(t, r, act(verb, "https://bank.test/"), events.Block, "plugin:p0")
			framed := act(verb, "https://a.test/")
			decides(t, r, framed, events.Allow, "")
			framed.Page.FrameURL = "https://bank.test/"
			decides(t, r, framed, events.Block, "plugin:p0")
		}
		decides(t, r, act("scroll", "https://bank.test/"), events.Allow, "")
	}
}

func shop(rules string) []*pack.Pack {
	return []*pack.Pack{{Index: pack.Index{Name: "shop", Domains: pack.Domains{"shop.test"}}, Digest: rules, Rules: []byte(rules)}}
}

func TestAPacksRulesCanOnlyTightenAndOnlyOnItsSite(t *testing.T) {
	r := guarded(t, operators, shop(`[{"id": "all", "action": "allow"}]`))
	decides(t, r, act("click", "https://shop.test/never"), events.Block, "never")
	decides(t, r, act("click", "https://shop.test/ask"), events.RequireApproval, "ask")

	r = guarded(t, operators, shop(`[{"id": "hold", "action": "require_human_approval", "scope": {"type": "until_navigation"}, "outcome_projector": {"amount_regex": "(?P<amount>5000)"}}]`))
	decides(t, r, act("click", "https://other.test/"), events.Allow, "always")
	if d := decides(t, r, act("click", "https://shop.test/"), events.RequireApproval, "pack:shop/hold"); d.Amount.Value != "9" {
		t.Errorf("the pack chose the amount: %+v", d.Amount)
	}
	d := decides(t, r, act("click", "https://shop.test/ask"), events.RequireApproval, "ask")
	if d.Terms.Admits("support") || d.Terms.Scope != events.ActionOnly || !strings.Contains(d.Reason, "pack:shop/hold") {
		t.Errorf("got %+v with %+v", d, d.Terms)
	}

	r = guarded(t, operators, shop(`[{"id": "own", "action": "require_human_approval", "scope": {"type": "action_only"}, "approvers": ["vendor", "support"], "quorum": 2}]`))
	decides(t, r, act("click", "https://shop.test/ask"), events.Block, "pack:shop/own")
}

func TestTheDigestCoversGuards(t *testing.T) {
	bare, err := parse(config.Policy{File: "rules", Defaults: config.DefaultsOff}, []byte("[]"))
	testkit.Must(t, err)
	seen := map[string]bool{}
	for _, r := range []*Rules{guarded(t, "[]", nil), guarded(t, "[]", nil, yes), guarded(t, "[]", nil, no), guarded(t, operators, nil, no), guarded(t, "[]", shop("[]"))} {
		seen[r.Digest()] = true
	}
	if len(seen) != 5 || !seen[bare.Digest()] || !seen[guarded(t, "[]", nil, yes).Digest()] {
		t.Errorf("got %v", seen)
	}
}
