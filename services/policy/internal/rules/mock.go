package rules

import (
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/condition"
)

// maxMockBytes bounds a mock's body, which the log holds with each decision.
const maxMockBytes = 256 << 10

func parseMock(o object, r *rule) {
	if r.action != events.Mock {
		if o.has("response") {
			o.fail("response", "expected only with mock")
		}
		return
	}
	if slices.Contains(r.on, events.EffectAction) || slices.Contains(r.on, events.EffectConnection) {
		o.fail("on", "expected request or navigation with mock")
	}
	if r.projector != nil {
		o.fail("outcome_projector", "expected none with mock")
	}
	if !o.has("response") {
		o.fail("response", `expected a response such as {"status": 200, "body": "ok"} with mock`)
		return
	}
	given := o.object("response", "status", "content_type", "body")
	r.response = &events.Response{Status: http.StatusOK}
	const statuses = "an HTTP status from 200 to 599 that is no redirect"
	if status := &r.response.Status; given.decode("status", status, statuses) && (*status < 200 || *status > 599 || *status/100 == 3) {
		given.fail("status", "expected %s", statuses)
	}
	usualType := "text/plain"
	if body := given.members["body"].raw; given.has("body") && body.Kind() != '"' {
		_ = body.Compact(jsontext.AllowInvalidUTF8(true)) // it has been parsed
		r.response.Body, usualType = string(body), "application/json"
	} else {
		given.decode("body", &r.response.Body, "a string, or any other JSON value")
	}
	if len(r.response.Body) > maxMockBytes {
		given.fail("body", "expected at most %d bytes", maxMockBytes)
	}
	kind, params, err := mime.ParseMediaType(cmp.Or(given.text("content_type"), usualType))
	if err != nil || !strings.Contains(kind, "/") {
		given.fail("content_type", "expected a media type such as application/json")
		return
	}
	params["charset"] = "utf-8" // as the rule file is
	r.response.ContentType = mime.FormatMediaType(kind, params)
}

// judgesReads reports whether the rule has a say on a request that is no write: it is a mock, or an allow that may come before one.
func (r *rule) judgesReads() bool {
	return r.action == events.Mock && (r.on == nil || slices.Contains(r.on, events.EffectRequest)) || r.action == events.Allow && r.judges(events.EffectRequest)
}

// mayMockReads reports whether the rule is a mock that could answer some plain GET to a host.
func (r *rule) mayMockReads(host string) bool {
	if r.action != events.Mock || !r.judgesReads() || !matchesDomain(r.domain, host) {
		return false
	}
	aboutMore := func(fact string) bool { return fact != "request.class" && fact != "request.method" }
	if r.when == nil || slices.ContainsFunc(r.when.Uses(), aboutMore) {
		return true
	}
	return slices.ContainsFunc([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, func(method string) bool {
		holds, err := r.when.Holds(condition.NewFacts(events.Effect{Kinds: []events.EffectKind{events.EffectFetch}, Request: &events.Request{Method: method}}))
		return holds || err != nil
	})
}
