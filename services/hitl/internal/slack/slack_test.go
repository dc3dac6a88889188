package slack

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice/noticetest"
)

func TestTheReplayWindowIsFiveMinutesEitherWay(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for timestamp, want := range map[string]bool{
		"1800000000": true, "1799999700": true, "1800000300": true, "1799999699": false, "1800000301": false,
		"": false, "1800000000.5": false, "-9223372036854775808": false, "9223372036854775807": false,
	} {
		mac := hmac.New(sha256.New, []byte("secret"))
		mac.Write([]byte("v0:" + timestamp + ":body"))
		header := http.Header{"X-Slack-Request-Timestamp": {timestamp}, "X-Slack-Signature": {fmt.Sprintf("v0=%x", mac.Sum(nil))}}
		if err := verify("secret", header, []byte("body"), now); (err == nil) != want {
			t.Errorf("%q gave %v", timestamp, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"user":{"id":"U1","username":"payables"},"actions":[{"action_id":"approve","value":"3f1c"},{"action_id":"reject"}]}`)
	f.Add(`{"user":{"id":"U1 (finance)"},"actions":[{"action_id":"reject","value":"a"}]}`)
	f.Add(`{"user":{"id":"U1","username":"a) <!here> (b"},"actions":[{"action_id":"reject","value":"a"}]}`)
	f.Add(`{"user":{"id":"U1","username":"Finance"},"actions":[{"action_id":"approve","value":"a"}]}`)
	f.Add(`{"user":{"id":"U1"},"actions":[{"action_id":"approve","value":"a.>"}]}`)
	f.Add(`{"user":{"id":"U1"},"actions":[]}`)
	f.Fuzz(func(t *testing.T, payload string) {
		c, err := parse([]byte(payload))
		if err != nil {
			return
		}
		logged, _ := reviewer(map[string]string{"-": "finance"}, c.User.ID, c.User.Username)
		name, id := shown(logged)
		if id != c.User.ID || name != id && strings.EqualFold(name, "finance") || strings.ContainsAny(name+c.Actions[0].Value, "<>* ") {
			t.Errorf("%+v is logged as %q and shown as %q", c, logged, name)
		}
	})
}

func TestMessagesStayTextAndWithinSlacksLimits(t *testing.T) {
	noticetest.Each(func(n notice.Notice) {
		m := message(n, "https://console.test")
		total := 0
		for _, block := range m["blocks"].([]object) {
			o, ok := block["text"].(object)
			if !ok {
				continue
			}
			text := o["text"].(string)
			if total += len(text); text == "" || len(text) > maxSection {
				t.Fatalf("a section has %d bytes", len(text))
			}
			if text == "<"+n.Link("https://console.test")+"|Open in the console>" {
				continue
			}
			bare := strings.NewReplacer("&amp;", "", "&lt;", "", "&gt;", "").Replace(text)
			if strings.ContainsAny(bare, "<>&") || o["type"] == "mrkdwn" && strings.Contains(text, noticetest.Bold) {
				t.Fatalf("markup in %v", o)
			}
		}
		if total > 12_000 || m["text"] != n.Headline() {
			t.Fatalf("%d bytes, with the notification %q", total, m["text"])
		}
	})
}

func TestTheResolutionIsOneLine(t *testing.T) {
	for reviewer, want := range map[string]string{
		"finance":              "*Resolved:* approved by *finance*",
		"finance@example.com":  "*Resolved:* approved by *finance@example.com*",
		"":                     "*Resolved:* approved",
		"slack:U1":             "*Resolved:* approved by *U1*",
		"slack:U1 (pay_ables)": "*Resolved:* approved by *pay_ables* (Slack user U1)",
		"a* <@U2>\n_b_":        "Resolved: approved by a* &lt;@U2&gt; _b_",
	} {
		if got := resolution(notice.Notice{Approval: approval.Approval{Status: "approved", Reviewer: reviewer}})["text"]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheProjectionKeepsItsCurrency(t *testing.T) {
	amount := 12.5
	for want, d := range map[string]events.Decision{
		"(not available)\nRisk level: (not available)": {},
		"(not available)\nRisk level: Low":             {Projection: &events.Projection{Risk: "low"}},
		"12.50 EUR\nRisk level: High":                  {Projection: &events.Projection{Amount: &amount, Risk: "high"}, Amount: &events.Money{Value: "12.5", Currency: "EUR"}},
		"£7.00\nRisk level: (not available)":           {Amount: &events.Money{Value: "7", Currency: "GBP"}},
	} {
		var n notice.Notice
		if n.Decision = d; projection(n) != "Projected amount: "+want {
			t.Errorf("got %q, want %q", projection(n), want)
		}
	}
}

func TestTheAuditFileHasOneRecordAnID(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.ndjson")
	const before = "\ufeff" + `{"id":"a0"}` + "\r\n\n" + `{"id":"a1","deci`
	testkit.Must(t, os.WriteFile(path, []byte(before), 0o600))
	var writers sync.WaitGroup
	for i := range 9 {
		writers.Go(func() {
			if err := auditFile(path).record(t.Context(), approval.Approval{ID: fmt.Sprint("a", i%3), Status: "approved", Channel: events.ChannelSlack}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	added := strings.Fields(strings.TrimPrefix(string(data), before+"\n"))
	if len(added) != 2 || added[0] == added[1] || !json.Valid([]byte(added[0])) || !json.Valid([]byte(added[1])) {
		t.Errorf("the file has\n%s", data)
	}
}
