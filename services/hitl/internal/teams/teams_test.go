package teams

import (
	"strings"
	"testing"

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
