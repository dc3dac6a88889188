package form

import (
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestOnlyAnExactChoiceDecides(t *testing.T) {
	decide := func(action string, value any) *events.ApprovalRelayed {
		return Decision(&mcp.ElicitResult{Action: action, Content: map[string]any{field: value}})
	}
	for _, value := range []any{nil, true, 1.0, "", "Approve", "approve ", "approved", "always", "Reject", leaveOpen, []any{"approve"}, map[string]any{"approve": true}} {
		if decide("accept", value) != nil {
			t.Errorf("%#v decides", value)
		}
	}
	if Decision(nil) != nil || decide("decline", reject) != nil || decide("cancel", "approve") != nil {
		t.Error("a form that was not accepted decides")
	}
	for value, want := range map[string]events.ApprovalRelayed{
		"reject":                       {},
		"approve":                      {Approve: true, Choice: events.Choice{For: events.ForOnce}},
		"approve this and the next 20": {Approve: true, Choice: events.Choice{For: events.ForSession, Times: 20}},
		"approve for this session":     {Approve: true, Choice: events.Choice{For: events.ForSession}},
		"approve always":               {Approve: true, Choice: events.Choice{For: events.ForAlways}},
		"approve for this site":        {Approve: true, Choice: events.Choice{For: events.ForSite}},
	} {
		want.Channel = events.ChannelElicitation
		if got := decide("accept", value); got == nil || *got != want {
			t.Errorf("%s gives %+v", value, got)
		}
	}
}

func TestAPaymentShowsItsAmountAndFieldsWithinALimit(t *testing.T) {
	got := message("3f1c", "s1", events.ApprovalRequested{
		Decision: events.Decision{Rule: "payments", Reason: "over the limit", Amount: &events.Money{Value: "900", Currency: "USD"}},
		Effect: events.Effect{Request: &events.Request{
			Method: "POST", URL: "https://shop.test/pay", Host: "shop.test",
			Fields: []events.Field{{Name: "receipt", Value: strings.Repeat("x", maxMessage)}, {Name: "to", Value: "pat@example.com"}},
		}},
	}, "")
	for _, want := range []string{"`POST https://shop.test/pay`", "`$900.00`", "because: `over the limit`", "`to = \"pat@example.com\"`", "`receipt = (too long for this form)`", "Not shown: 1 of"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in\n%s", want, got)
		}
	}
}

func TestBorrowedTextStaysInsideItsSpanOrBlock(t *testing.T) {
	row := regexp.MustCompile("^- [A-Za-z ]+: (`+)([^`\\p{C}\\p{Zl}][^\\p{C}\\p{Zl}]*[^`\\p{C}\\p{Zl}])(`+)$")
	inBlock := regexp.MustCompile(`^[-+ |@] [^\p{C}\p{Zl}]*$`)
	pieces := rapid.SampledFrom([]string{"`", "``", "\n", "\r", "\u2028", "\u202e", "\x1b[2J", "- Amount: ", "![x](y)", "<b>", `\`, strings.Repeat("x", 400)})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "text"), "")
		parts := strings.Split(message("3f1c", "s1", events.ApprovalRequested{Effect: events.Effect{
			Verb: "click", Page: events.Page{URL: "/" + text + "/", Title: text}, Changed: []events.ChangedField{{Label: "L" + text, Old: "a", New: text}},
			Target: &events.Target{Role: text, Name: text, Row: text, Href: "/" + text + "/", Form: &events.Form{Method: "GET", Action: text, Fields: []events.Field{{Name: text, Value: text}}}},
		}}, ""), "\n\n")
		if len(parts) != 3 {
			t.Fatalf("got %q", parts)
		}
		fence := ""
		for line := range strings.SplitSeq(parts[1], "\n") {
			switch m := row.FindStringSubmatch(line); {
			case fence == "" && strings.HasPrefix(line, "```"):
				fence = strings.TrimSuffix(line, "diff")
			case fence != "" && line == fence:
				fence = ""
			case fence != "" && inBlock.MatchString(line) && !strings.Contains(line, fence):
			case fence != "" || m == nil || m[1] != m[3] || strings.Contains(m[2], m[1]) || strings.HasPrefix(line, "- Amount"):
				t.Fatalf("a line is %q", line)
			}
		}
	})
}
