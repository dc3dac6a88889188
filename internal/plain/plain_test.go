package plain

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestMoneyIsGroupedAndNeverRounded(t *testing.T) {
	for want, m := range map[string]events.Money{
		"$900.00":          {Value: "900", Currency: "USD"},
		"€1,234,567.50":    {Value: "1234567.5", Currency: "EUR"},
		"12,000 JPY":       {Value: "12000", Currency: "JPY"},
		"1.500 KWD":        {Value: "1.5", Currency: "KWD"},
		"0.0001":           {Value: "0.0001"},
		"£30.00 (a guess)": {Value: "30", Currency: "GBP", Guessed: true},
	} {
		if got := Money(&m); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheLeadSaysWhatAnEffectDoes(t *testing.T) {
	post := func(changed []events.ChangedField, fields ...events.Field) events.Effect {
		return events.Effect{
			Verb: "request", Request: &events.Request{Method: "POST", URL: "https://a.test/x", Host: "a.test", Path: "/x", Fields: fields}, Changed: changed,
			Trigger: &events.Trigger{Verb: "click", Target: &events.Target{Name: "Go", Row: "Invoice 7"}},
		}
	}
	signed := func(name events.SignName, text string) events.Decision {
		return events.Decision{Signs: []events.Sign{{Name: name, Text: text}}, Amount: &events.Money{Value: "5", Currency: "USD"}}
	}
	click := events.Effect{Verb: "click", Page: events.Page{URL: "https://a.test/"}, Target: &events.Target{Role: "button", Name: "Edit"}}
	emptied, unfollowed := events.Decision{Signs: []events.Sign{{Name: events.SignDeletes, OfEdits: true}}}, post(nil)
	unfollowed.MoreChanged = 1
	for want, got := range map[string]string{
		`Change "Tags" on a.test with "Go"`:        Does(signed(events.SignDeletes, `it deletes: "Remove Docs"`+PressedBefore), post([]events.ChangedField{{Label: "Tags"}})),
		`Change "Bio" on a.test with "Go"`:         Does(emptied, post([]events.ChangedField{{Label: "Bio"}})),
		`Save changes on a.test with "Go"`:         Does(events.Decision{}, unfollowed),
		`Send POST /x to a.test with "Go"`:         Does(events.Decision{}, post(nil)),
		`Change "Role" on a.test with "Go"`:        Does(events.Decision{}, post([]events.ChangedField{{Label: "Role"}})),
		`Delete "Invoice 7" on a.test with "Go"`:   Does(signed(events.SignDeletes, ""), post(nil)),
		`Pay $5.00 to "Ann" on a.test with "Go"`:   Does(signed(events.SignPays, ""), post(nil, events.Field{Name: "payee", Value: "Ann"})),
		`Pay $5.00 on a.test with "Go"`:            Does(signed(events.SignPays, ""), post(nil, events.Field{Name: "payee", Value: "Ann"}, events.Field{Name: "to", Value: "Bob"})),
		`Click button "Edit" on a.test, for $5.00`: Does(signed(events.SignPays, BesideMoney), click),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnOlderLogStillGivesItsChanges(t *testing.T) {
	got := ChangeOf(events.Decision{}, events.Effect{Request: &events.Request{
		Fields: []events.Field{{Name: "n", Value: "Kim"}, {Name: "pw", Value: "[SECRET_1]"}},
		Edits:  []events.Edit{{Name: "n", Label: "Name"}, {Name: "r", Label: "Role", Choice: "Admin"}, {Name: "pw", Type: "password"}},
	}}).Lines
	if !slices.Equal(got, []string{`Name: set to "Kim"`, `Role: set to "Admin"`, "pw: a secret, which is not shown"}) {
		t.Errorf("got %q", got)
	}
}

var texts = rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"a", "word ", "\n", "\n\n\n\n\n", "上海", "  ", strings.Repeat("long ", 30)})),
	func(pieces []string) string { return strings.Join(pieces, "") })

func TestADiffHoldsBothTextsWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		head, tail := texts.Draw(t, "head")+"\n", texts.Draw(t, "tail")
		f := events.ChangedField{Old: head + texts.Draw(t, "old") + tail, New: head + texts.Draw(t, "new") + tail}
		var was, now []string
		for _, hunk := range Diff(f) {
			for _, line := range hunk.Lines {
				if line.Mark != Added {
					was = append(was, line.String()[2:])
				}
				if line.Mark != Removed {
					now = append(now, line.String()[2:])
				}
				if hunk.Folded && line.Mark != Kept {
					t.Fatalf("%q is folded away", line)
				}
			}
		}
		if strings.Join(was, "\n") != f.Old || strings.Join(now, "\n") != f.New {
			t.Fatalf("got %q and %q", was, now)
		}
	})
}

func TestExcerptsOfDifferentTextsDiffer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		head := texts.Draw(t, "head")
		a, b := head+texts.Draw(t, "a"), head+texts.Draw(t, "b")
		x, y, cut := Excerpts(a, b, events.MaxChangeValue)
		if (a == b) != (x == y) || max(len(x), len(y)) > events.MaxChangeValue || !utf8.ValidString(x) || !utf8.ValidString(y) || !cut && (x != a || y != b) {
			t.Fatalf("got %q and %q", x, y)
		}
	})
}
