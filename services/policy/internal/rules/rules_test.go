package rules

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func parse(t interface{ Fatal(...any) }, text string) *Set {
	set, err := Parse("rules.json", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func click(url string, target events.Target) events.Effect {
	return events.Effect{Kinds: []events.EffectKind{events.EffectAction}, Verb: "click", Page: events.Page{URL: url}, Target: &target}
}

func button(text, context string) events.Effect {
	return click("https://shop.test/", events.Target{Tag: "BUTTON", Text: text, Context: context})
}

func traffic(host, path string, kinds ...events.EffectKind) events.Effect {
	return events.Effect{Kinds: kinds, Page: events.Page{URL: "https://from.test/"}, Request: &events.Request{Host: host, Path: path}}
}

const (
	nav  = events.EffectNavigation
	req  = events.EffectRequest
	conn = events.EffectConnection
)

func expect(t *testing.T, set *Set, e events.Effect, want string) {
	t.Helper()
	d := set.Decide(e)
	got := strings.Replace(string(d.Action), "require_human_approval", "hold", 1) + " " + d.Rule
	if d.Terms != nil {
		got += fmt.Sprintf(" %s/%d/%d", d.Terms.Scope, d.Terms.ScopeMS, d.Terms.ExpiresMS)
	}
	if d.Projection != nil {
		got += " " + d.Projection.Risk
	}
	if d.Amount != nil {
		got += " " + d.Amount.Value
	}
	if strings.TrimSpace(got) != want || d.RuleSet != set.Digest() {
		t.Errorf("got %q of %s, want %q", got, d.RuleSet, want)
	}
}

func TestDefaults(t *testing.T) {
	const payment = "hold require-approval-financial-action action_only/0/900000"
	s := defaults()
	expect(t, s, button("Delete\u00a0Account", "Your profile"), "block block-account-destruction")
	expect(t, s, button("Pay now", "Total: $900"), payment+" 900")
	expect(t, s, button("Pay now", "nothing due"), "allow")
	expect(t, s, click("about:blank", events.Target{Tag: "input", Role: "button", Name: "Pay", Context: "$9"}), payment+" 9")
	expect(t, s, click("https://payments.example.com/checkout", events.Target{Tag: "button", Text: "Submit"}), "allow")
}

func TestARuleOnAButtonAtOneAddress(t *testing.T) {
	s := parse(t, `[{"id":"checkout","action":"require_human_approval","scope":{"type":"until_navigation"},
		"domain":"payments.example.com","path_prefix":"/checkout","role":"button","text_regex":"(?i)submit|confirm|pay"}]`)
	expect(t, s, click("https://[SECRET_1]@Payments.Example.com.:8443/checkout/100%?a", events.Target{Tag: "button", Text: "Submit"}),
		"hold checkout until_navigation/0/900000")
	expect(t, s, click("https://payments.example.com/checkouts", events.Target{Tag: "button", Text: "Submit"}), "allow")
	expect(t, s, traffic("payments.example.com", "/checkout", nav, req), "allow")
}

func TestPlaces(t *testing.T) {
	s := parse(t, `[
		{"id":"help","action":"allow","domain":"www.bank.test","path_prefix":"/help"},
		{"id":"bank","action":"block","domain":"*.Bank.test"},
		{"id":"idn","action":"block","domain":"Bücher.test"},
		{"id":"admin","action":"block","path_prefix":"/admin/"},
		{"id":"pay","action":"require_human_approval","path_prefix":"/pay","scope":{"type":"timeboxed","ms":5},"expires_ms":7}]`)
	for _, kind := range []events.EffectKind{nav, req, conn} {
		expect(t, s, traffic("a.b.bank.test", "", kind), "block bank")
		expect(t, s, traffic("xn--bcher-kva.test", "", kind), "block idn")
		expect(t, s, traffic("www.bank.test", "/help/x", kind), "allow help")
		expect(t, s, traffic("bank.test", "", kind), "allow")
		expect(t, s, traffic("mybank.test", "", kind), "allow")
	}
	expect(t, s, traffic("www.bank.test", "", conn), "allow help")
	expect(t, s, traffic("www.bank.test", "/send", req), "block bank")
	expect(t, s, traffic("a.test", "/admin/x", nav), "block admin")
	expect(t, s, traffic("a.test", "/Admin/x", nav), "allow")
	expect(t, s, traffic("a.test", "/pay", req), "allow")
	expect(t, s, traffic("a.test", "/pay", req, nav), "hold pay timeboxed/5/7")

	framed := button("Go", "")
	framed.Page.FrameURL = "https://id.bank.test/"
	expect(t, s, framed, "block bank")
}

func TestARIANeverEarnsAnAllow(t *testing.T) {
	s := parse(t, `[{"id":"ok","action":"allow","role":"button","text_regex":"^next$"},{"id":"upper","action":"allow","text_regex":"Next"},{"id":"rest","action":"block"}]`)
	expect(t, s, button(" Next ", ""), "allow ok")
	expect(t, s, click("", events.Target{Tag: "div", Role: "button", Text: "Next"}), "block rest")
	expect(t, s, click("", events.Target{Tag: "button", Name: "Next", Text: "Wipe"}), "block rest")
}

func TestAccentsMatchHoweverTheyAreStored(t *testing.T) {
	forms := []string{"l\u00f6schen", "lo\u0308schen"}
	for _, expr := range forms {
		s := parse(t, `[{"id":"a","action":"block","role":" Button ","text_regex":"`+expr+`"}]`)
		for _, text := range forms {
			expect(t, s, button(strings.ToUpper(text), ""), "block a")
		}
	}
}

func TestProjection(t *testing.T) {
	s := parse(t, `[{"id":"spend","role":"button","action":"allow",
		"outcome_projector":{"amount_regex":"\\$(?P<amount>[0-9,.]+)","warn_if_amount_exceeds":250,"block_if_amount_exceeds":2000}}]`)
	for context, want := range map[string]string{
		"free, in $.":       "allow spend low",
		"$250":              "allow spend medium 250",
		"$5 and $900.50.":   "hold spend action_only/0/900000 high 900.5",
		"$2,000":            "hold spend action_only/0/900000 high 2000",
		"$2,000.01 less $3": "block spend critical 2000.01",
		"$1.234.567":        "block spend critical 1234567",
	} {
		expect(t, s, button("Order", context), want)
	}
	expect(t, s, click("", events.Target{Tag: "input", Role: "button", Context: "$9000"}), "block spend critical 9000")
}

func TestWhatCannotBeJudgedIsBlocked(t *testing.T) {
	s := parse(t, `[]`)
	for _, e := range []events.Effect{{}, traffic("a.test", "", "teleport"), {Kinds: []events.EffectKind{nav}}} {
		expect(t, s, e, "block policy-error")
	}
	refused := traffic("", "", nav)
	refused.Request.Refused = "not http"
	expect(t, s, refused, "block "+events.NetworkRule)
}

func TestStrictestAspectWins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
		var list []string
		for i := range rapid.IntRange(0, 5).Draw(t, "rules") {
			list = append(list, fmt.Sprintf(`{"id":"r%d","action":%s,"domain":%s,"path_prefix":%s}`, i,
				pick(`"allow"`, `"block"`, `"require_human_approval","scope":{"type":"action_only"}`),
				pick("null", `"a.b.test"`, `"*.b.test"`), pick("null", `"/x"`)))
		}
		s := parse(t, "["+strings.Join(list, ",")+"]")
		host, path := pick("a.b.test", "c.b.test", "d.test"), pick("/", "/x")
		decide := func(kinds ...events.EffectKind) events.Decision { return s.Decide(traffic(host, path, kinds...)) }
		if strictness(decide(nav, req)) != max(strictness(decide(nav)), strictness(decide(req))) {
			t.Fatal("a form post is not judged as the stricter of its kinds")
		}
		if d := decide(nav); d.Action != events.Block && s.hasDomain(d.Rule) && decide(conn).Action == events.Block {
			t.Fatal("a page that a rule admits by its domain cannot be connected to")
		}
	})
}

func (s *Set) hasDomain(id string) bool {
	for _, r := range s.rules {
		if r.id == id {
			return r.domain != ""
		}
	}
	return false
}

func TestParseErrors(t *testing.T) {
	const hold = `"action":"require_human_approval",`
	for members, want := range map[string]string{
		`"action":"deny"`:                                                   `action: expected one of allow, block, require_human_approval`,
		`"action":"block","Domain":"a"`:                                     `Domain: unknown key; expected one of id,`,
		`"action":"block","action":"allow"`:                                 `action: expected this key only once`,
		hold + `"scope":{"type":"timeboxed","ms":1,"ms":2}`:                 `scope.ms: expected this key only once`,
		`"action":"block","role":null,"role":"link"`:                        `role: expected this key only once`,
		`"action":"block","z":1,"a":1`:                                      `z: unknown key`,
		`"action":"block","domain":"https://a.test"`:                        `domain: expected a host`,
		`"action":"block","domain":"a.test:80"`:                             `domain: expected a host`,
		`"action":"block","path_prefix":"pay"`:                              `path_prefix: expected a percent-encoded path`,
		`"action":"block","role":3`:                                         `role: expected a string`,
		`"action":"block","text_regex":" "`:                                 `text_regex: expected a string that is not blank`,
		`"action":"block","text_regex":"\bpay"`:                             `text_regex: expected \\b`,
		`"action":"block","context_regex":"("`:                              `context_regex: expected a regular expression: missing closing )`,
		`"action":"block","scope":{"type":"action_only"}`:                   `scope: expected only with`,
		`"action":"block","expires_ms":5`:                                   `expires_ms: expected only with`,
		hold + `"scope":"action_only"`:                                      `scope: expected an object`,
		hold + `"scope":{"type":"timeboxed"}`:                               `scope.ms: expected a whole number`,
		`"action":"allow","outcome_projector":{"warn_if_amount_exceeds":1}`: `outcome_projector.amount_regex: expected`,
		`"action":"allow","outcome_projector":{"amount_regex":"(?<amount>1)","warn_if_amount_exceeds":2,"block_if_amount_exceeds":1}`: `outcome_projector.block_if_amount_exceeds: expected at least`,
	} {
		_, err := Parse("f", []byte("\n[{\"id\":\"a\",\n"+members+"}]"))
		if want = `f:3: rule "a": ` + want; err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for text, want := range map[string]string{
		"":                                      "f: line 1: expected JSON: unexpected EOF",
		"null":                                  "f:1: expected a JSON array",
		"[\n{},\n]":                             "f: line 2: expected JSON: invalid character ',' at start of value; remove the trailing comma before ]",
		"[\n7]":                                 "f:2: rule 1: expected an object",
		`[{"id":"a",` + hold + `"reason":"r"}]`: `f:1: rule "a": scope: expected a scope`,
		`[{"id":"a","action":"allow"},` + "\n" + `{"id":" a "}]`: `f:2: rule "a": id: expected a name that no other`,
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDigestIgnoresLayout(t *testing.T) {
	a := parse(t, `[{"id":"a","action":"block"}]`).Digest()
	if a != parse(t, "[ {\"action\": \"block\",\r\n \"id\": \"a\"} ]").Digest() || a == parse(t, `[{"id":"a","action":"allow"}]`).Digest() {
		t.Error("the digest must follow the rules and nothing else")
	}
}

func TestDocumentedExample(t *testing.T) {
	doc, err := os.ReadFile("../../../../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	s := parse(t, string(regexp.MustCompile("(?s)```json\n(.*?)```").FindSubmatch(doc)[1]))
	expect(t, s, traffic("www.bank.example", "/", conn), "block no-banking")
	expect(t, s, button("Delete", ""), "hold deletions action_only/0/300000")
	expect(t, s, button("Place order", "Total $900"), "hold spending action_only/0/900000 high 900")
}

func FuzzParse(f *testing.F) {
	f.Add(DefaultsFile)
	f.Add([]byte(`[{"id":"a","action":"allow","domain":"*.é","outcome_projector":{"amount_regex":"(?<amount>.)"}}]`))
	f.Add([]byte(`[]`))
	f.Add([]byte(`[{"id":"<a&b>\u2028\ud800\b\u007f","role":null,"action":"allow","outcome_projector":{"amount_regex":"(?<amount>.)","warn_if_amount_exceeds":-0,"block_if_amount_exceeds":1E21}}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		set, err := Parse("f", text)
		if err != nil {
			return
		}
		// Stored logs hold digests of encoding/json's form.
		var doc any
		err = json.Unmarshal(text, &doc)
		canonical, _ := json.Marshal(doc)
		if want := fmt.Sprintf("sha256:%x", sha256.Sum256(canonical)); err != nil || set.Digest() != want {
			t.Errorf("the digest is %s, want %s (%v)", set.Digest(), want, err)
		}
		if d := set.Decide(button("pay", "$5")); (d.Action == events.RequireApproval) != (d.Terms != nil) {
			t.Errorf("terms do not go with the action: %+v", d)
		}
	})
}

func BenchmarkDecide1000Rules(b *testing.B) {
	list := make([]string, 1000)
	for i := range list {
		list[i] = fmt.Sprintf(`{"id":"r%d","action":"block","role":"button","text_regex":"(?i)delete\\s+item%d"}`, i, i)
	}
	s, e := parse(b, "["+strings.Join(list, ",")+"]"), button("Submit expense report", "Total: $900")
	for b.Loop() {
		s.Decide(e)
	}
}
