package events_test

import (
	"testing"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestAPlaceholderIsReadAsItIsWritten(t *testing.T) {
	for _, n := range []int{0, 1, 100_000} {
		text := events.Placeholder("ORDER_ID", n)
		if kind, length := events.CutPlaceholder(text + " and more]"); kind != "ORDER_ID" || length != len(text) {
			t.Errorf("%s was read as %q, %d long", text, kind, length)
		}
		if events.AnyPlaceholder.FindString(text) != text || events.NumberedPlaceholder.MatchString(text) != (n > 0) {
			t.Errorf("the patterns are wrong about %s", text)
		}
	}
	for _, text := range []string{"", "[]", "[EMAIL_1", "EMAIL_1]", "[email_1]", "[CARD_4111111111111111]"} {
		if kind, _ := events.CutPlaceholder(text); kind == "EMAIL" || kind == "CARD" {
			t.Errorf("%s was read as a placeholder for %s", text, kind)
		}
	}
}
