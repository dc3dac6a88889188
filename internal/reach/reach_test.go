package reach_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func save() *events.ApprovalRequested {
	return &events.ApprovalRequested{
		Decision: events.Decision{Class: events.Change, Terms: &events.ApprovalTerms{Scope: events.ReviewerChooses}},
		Effect: events.Effect{
			Page:    events.Page{URL: "https://wiki.test/"},
			Request: &events.Request{Method: "POST", URL: "https://wiki.test/save", Path: "/save", Cause: events.CauseClick},
			Trigger: &events.Trigger{Target: &events.Target{Role: "button", Name: "Save"}},
		},
	}
}

func TestWhatIsOffered(t *testing.T) {
	type request = events.ApprovalRequested
	const all, binary = "once session always site", "a binary or compressed body"
	press := func(r *request) { r.Class, r.Effect.Request, r.Effect.Target = "", nil, r.Effect.Trigger.Target }
	for name, c := range map[string]struct {
		edit func(*request)
		want string
	}{
		"a change":               {func(*request) {}, all},
		"a grave write":          {func(r *request) { r.Class = events.Grave }, "once session×20"},
		"an amount":              {func(r *request) { r.Amount = &events.Money{Value: "1"} }, "once session×20"},
		"grave and unread":       {func(r *request) { r.Class, r.Effect.Request.Unread = events.Grave, binary }, "once"},
		"unread, by a button":    {func(r *request) { r.Effect.Request.Unread = binary }, all},
		"unread, with no button": {func(r *request) { r.Effect.Request.Unread, r.Effect.Trigger = binary, nil }, "once session site"},
		"an upload":              {func(r *request) { r.Effect.Request.Unread, r.Effect.Trigger = "the content of a file", nil }, all},
		"a huge shape":           {func(r *request) { r.Effect.Request.Path = strings.Repeat("/x", 5000) }, "once session site"},
		"a rule's own scope":     {func(r *request) { r.Terms.Scope = events.Timeboxed }, "once"},
		"no terms":               {func(r *request) { r.Terms = nil }, "once"},
		"approvers":              {func(r *request) { r.Terms.Approvers = []string{"finance"} }, "once"},
		"a quorum":               {func(r *request) { r.Terms.Quorum = 2 }, "once"},
		"withheld":               {func(r *request) { r.Effect.Withheld = true }, "once"},
		"no write":               {func(r *request) { r.Class = "" }, "once"},
		"a button":               {press, "once session"},
		"a button that pays":     {func(r *request) { press(r); r.Signs = []events.Sign{{Name: events.SignPays}} }, "once session×20"},
		"typing":                 {func(r *request) { press(r); r.Effect.Value = &events.Value{} }, "once"},
	} {
		r := save()
		c.edit(r)
		var got []string
		for _, choice := range reach.Offered(*r) {
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%s×%d", choice.For, choice.Times), "×0"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

func TestACountGoesOnlyWithASession(t *testing.T) {
	for choice, allowed := range map[events.Choice]bool{
		{For: events.ForSession, Times: 1}: true, {For: events.ForSession, Times: reach.MaxTimes}: true,
		{For: events.ForSession, Times: reach.MaxTimes + 1}: false, {For: events.ForSession, Times: -1}: false,
		{Times: 2}: false, {For: events.ForAlways, Times: 2}: false, {For: "ever"}: false,
	} {
		if err := reach.Check(*save(), choice); (err == nil) != allowed {
			t.Errorf("%+v gives %v", choice, err)
		}
	}
}
