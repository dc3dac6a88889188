package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func when(condition string) string {
	return fmt.Sprintf(`[{"id":"c","action":"block","on":["action","request"],"when":%q}]`, condition)
}

func post(path string, fields ...events.Field) events.Effect {
	e := traffic("shop.test", path, events.EffectRequest)
	e.Request.Method, e.Request.Fields = "POST", fields
	return e
}

func TestAFactThatDoesNotApplyIsEmpty(t *testing.T) {
	s := parse(t, when(`request.path == '' && request.fields.x == '' && request.fields['y'] == '' && !('x' in request.fields) &&
		amount == 0.0 && !has_amount && value.sites.size() == 0 && session.spent < 1 && currency == ''`))
	expect(t, s, button("Go", ""), "block c")
	expect(t, s, post("/a"), "allow")
}

func TestAMistakeInAConditionFailsAtLoad(t *testing.T) {
	for condition, want := range map[string]string{
		"request.pth == '/'":      "undeclared reference",
		"amount > '5'":            "no matching overload",
		"amount":                  "not true or false",
		"page.url.matches('(')":   "invalid matches argument",
		"has(request.fields.a)":   "'name' in request.fields",
		"verb == 'clik'":          `no verb "clik"`,
		"verb in ['fill', 'typ']": `no verb "typ"`,
		"amount >":                "at character 9",
	} {
		if _, err := Parse("f", []byte(when(condition))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", condition, err, want)
		}
	}
	_, err := Parse("f", []byte(`[{"id":"a","action":"block","when":"true"},
		{"id":"b","action":"block","on":["requests"]},
		{"id":"c","action":"require_human_approval","scope":{"type":"action_only"},"approvers":["x"],"quorum":2}]`))
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != 3 || !strings.HasPrefix(lines[1], `f:2: rule "b": on:`) || !strings.HasPrefix(lines[2], `f:3: rule "c": quorum:`) {
		t.Errorf("got %v", err)
	}
}

func TestAFailingOrCostlyConditionBlocks(t *testing.T) {
	many := make([]events.Field, 1000)
	for i := range many {
		many[i].Name = fmt.Sprint(i)
	}
	for _, condition := range []string{"int(request.fields.qty) > 5", "request.fields.all(a, request.fields.all(b, request.fields.all(c, a + b != c + '!')))"} {
		s := parse(t, strings.Replace(when(condition), "block", "allow", 1))
		if d := s.Decide(post("/", many...)); d.Action != events.Block || !strings.Contains(d.Reason, "could not be evaluated") {
			t.Errorf("%s gave %+v", condition, d)
		}
	}
}

func TestAShadowRuleOnlyRecords(t *testing.T) {
	s := parse(t, `[{"id":"trial","action":"block","mode":"shadow"},{"id":"real","action":"allow"}]`)
	if d := s.Decide(button("Go", "")); d.Rule != "real" || !slices.Equal(d.Shadow, []events.ShadowDecision{{Rule: "trial", Action: events.Block}}) {
		t.Errorf("got %+v", d)
	}
}

func TestMaskingHidesNoPathFromAStricterRule(t *testing.T) {
	s := parse(t, `[{"id":"fine","action":"allow","path_prefix":"/help"},{"id":"no","action":"block","path_prefix":"/admin"}]`)
	expect(t, s, traffic("shop.test", "/[SECRET_1]/users", events.EffectNavigation), "block no")
	expect(t, s, traffic("shop.test", "/reset/[SECRET_1]", events.EffectNavigation), "allow")
}

func TestWarningsNameRulesThatCannotMatch(t *testing.T) {
	s := parse(t, `[{"id":"wide","action":"block","domain":"*.shop.test"},
		{"id":"inside","action":"allow","domain":"a.shop.test","path_prefix":"/x"},
		{"id":"capital","action":"block","text_regex":"Delete|Remove\\s+All"},
		{"id":"pathless","action":"block","on":["connection"],"path_prefix":"/x"},
		{"id":"false","action":"block","on":["action"],"when":"1 > 2"},
		{"id":"wrong-kind","action":"block","on":["action"],"when":"request.method == 'POST'"},
		{"id":"fine","action":"block","domain":"shop.test","text_regex":"(?i)Delete"}]`)
	warnings := s.Warnings()
	for i, id := range []string{"inside", "capital", "pathless", "false", "wrong-kind"} {
		if len(warnings) != 5 || !strings.HasPrefix(warnings[i], fmt.Sprintf(`rules.json:%d: rule %q can never match`, i+2, id)) {
			t.Fatalf("got %q", warnings)
		}
	}
}

func BenchmarkDecide1000Conditions(b *testing.B) {
	list := make([]string, 1000)
	for i := range list {
		list[i] = fmt.Sprintf(`{"id":"r%d","action":"block","on":["request"],"when":"amount > 500.0 && request.path == '/transfer/%d'"}`, i, i)
	}
	s, e := parse(b, "["+strings.Join(list, ",")+"]"), post("/pay", events.Field{Name: "amount", Value: "900"})
	for b.Loop() {
		s.Decide(e)
	}
}

func BenchmarkDecideByDefault(b *testing.B) {
	s, e := defaults(), post("/login", events.Field{Name: "user", Value: "kim"}, events.Field{Name: "password", Value: "[SECRET_1]"})
	for b.Loop() {
		s.Decide(e)
	}
}
