package rules

import (
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestAMocksMistakesAreNamed(t *testing.T) {
	for members, want := range map[string]string{
		`"action":"mock"`:                                                              "response: expected a response",
		`"action":"block","response":{}`:                                               "only with mock",
		`"action":"mock","on":["action"],"response":{}`:                                "on: expected request or navigation",
		`"action":"mock","response":{"status":302}`:                                    "response.status",
		`"action":"mock","response":{"content_type":"text/html\r\nSet-Cookie: a"}`:     "response.content_type",
		`"action":"mock","response":{"headers":{}}`:                                    "unknown key",
		`"action":"mock","response":{"body":"` + strings.Repeat("x", 256<<10+1) + `"}`: "response.body",
	} {
		if _, err := Parse("rules", []byte(`[{"id":"m",`+members+`}]`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", members, err, want)
		}
	}
}

func TestOnlyMocksAndTheirExceptionsSeeAPlainGET(t *testing.T) {
	set, err := Parse("rules", []byte(`[{"id":"no-writes","on":["request"],"action":"block"},
		{"id":"m","domain":"api.example","action":"mock","response":{"body":[1, 2]}},
		{"id":"writes","on":["request"],"when":"request.method == 'POST'","action":"mock","response":{}}]`))
	testkit.Must(t, err)
	if warnings := set.Warnings(); strings.Contains(strings.Join(warnings, ""), `rule "m" can`) {
		t.Errorf("warnings: %q", warnings)
	}
	for host, mocked := range map[string]bool{"api.example": true, "cdn.example": false} {
		decide := func(kind events.EffectKind) events.Decision {
			return set.Decide(events.Effect{Kinds: []events.EffectKind{kind}, Request: &events.Request{Method: "GET", Host: host, Path: "/"}})
		}
		if d := decide(events.EffectConnection); d.Action != events.Allow || d.MocksReads != mocked {
			t.Errorf("a connection to %s: %+v", host, d)
		}
		want := events.Response{Status: 200, ContentType: "application/json; charset=utf-8", Body: "[1,2]"}
		if d := decide(events.EffectFetch); mocked && (d.Action != events.Mock || *d.Response != want) || !mocked && d.Action != events.Allow {
			t.Errorf("a GET to %s: %+v", host, d)
		}
	}
}
