package teams

import (
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice/noticetest"
)

func TestCardsStayTextAndWithin28KB(t *testing.T) {
	noticetest.Each(func(n notice.Notice) {
		m := message(n, "https://console.test")
		for i, element := range m["attachments"].([]object)[0]["content"].(object)["body"].([]object) {
			if element["type"] != "RichTextBlock" && (i > 0 || element["text"] != n.Headline()) {
				t.Fatalf("Markdown would be read in %v", element)
			}
		}
		body, err := plainjson.Marshal(m)
		testkit.Must(t, err)
		if strings.Contains(string(body), "{{DATE(") || strings.Contains(string(body), "{{TIME(") {
			t.Fatalf("a function is left in %s", body)
		}
		if len(body) > 28_000 {
			t.Fatalf("the message has %d bytes", len(body))
		}
	})
}

func TestAtMost25CardsGoInFiveMinutes(t *testing.T) {
	pace, start := Channel("", "").Pace, time.Now()
	var sent []time.Time
	for now := start; now.Sub(start) < time.Hour; now = now.Add(100 * time.Millisecond) {
		for pace.AllowN(now, 1) {
			sent = append(sent, now)
		}
	}
	if len(sent) < 150 {
		t.Fatalf("only %d cards went in an hour", len(sent))
	}
	for i, at := range sent[25:] {
		if span := at.Sub(sent[i]); span <= 5*time.Minute {
			t.Fatalf("26 cards went in %v", span)
		}
	}
}
