package typed

import (
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestARedactedEffectHoldsNothingThatWasTyped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[0-9XZé ]{4,20}`).Draw(t, "value")
		var r Record
		boxes := rapid.Bool().Draw(t, "one box for each character")
		for _, c := range value {
			if err := r.Type(string(c)); err != nil {
				t.Fatal(err)
			}
			if boxes {
				r.Break()
			} else if rapid.Bool().Draw(t, "a slip") {
				_ = r.Type("ü")
				r.Erase()
			}
		}
		if !slices.Contains(r.Values(), value) {
			t.Fatalf("%q is not among %q", value, r.Values())
		}
		r.Break()
		path := "/check/" + url.PathEscape(value)
		address, fields := "https://shop.test"+path+"?q="+value+"#"+value, []events.Field{{Name: value, Value: value}}
		target := &events.Target{Tag: "input", Name: value, Text: value, Href: address, Form: &events.Form{Fields: fields}}
		veiled := r.Redact(events.Effect{
			Page: events.Page{URL: address, FrameURL: "data:," + value, Title: value, Text: value}, Target: target, Trigger: &events.Trigger{Target: target},
			Request: &events.Request{Method: "POST", Host: "shop.test", URL: address, Path: path, Fields: fields, Unread: value},
		})
		data, _ := json.Marshal(veiled)
		if strings.Contains(string(data), value) || veiled.Request.URL != "https://shop.test/check/[SECRET]" {
			t.Fatalf("%s", data)
		}
	})
}

func TestAPathGivesAwayNoKey(t *testing.T) {
	var r Record
	shown := func(path, want string) {
		t.Helper()
		if got := r.URL("https://shop.test" + path); got != "https://shop.test"+want {
			t.Errorf("%s is logged as %s, want %s", path, got, want)
		}
	}
	_ = r.Type("7")
	shown("/key/7", "/[SECRET]")
	shown("/key-55.gif", "/[SECRET]")
	_ = r.Type("x")
	r.Erase()
	_ = r.Type("39")
	r.Break()
	for _, late := range []string{"7", "x", "7x", "73", "739"} {
		shown("/key/"+late, "/key/[SECRET]")
	}
	shown("/login/", "/login/")
}

func TestTypingPastTheLimitIsRefused(t *testing.T) {
	var r Record
	if err := r.Type(strings.Repeat("a", maxBytes)); err != nil {
		t.Fatal(err)
	}
	if err := r.Type("a"); !errors.Is(err, ErrFull) {
		t.Errorf("got %v", err)
	}
}
