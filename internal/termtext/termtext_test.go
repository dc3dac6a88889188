package termtext

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		" Pay\r\n\t€9 ":          "Pay €9",
		"\x1b[2J\u009b":          `\u001b[2J\u009b`,
		"a\u202eb\U000e0041\xff": `a\u202eb\udb40\udc41` + "\ufffd",
		"日本語の長い長い長い文章":           "日本語の長い長い長い…",
	} {
		if got := Line(in, 10); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestNothingHiddenSurvivesAndJSONKeepsItsMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.String().Draw(t, "s")
		encoded, _ := json.Marshal(s)
		for _, out := range []string{Line(s, 50), string(JSON(encoded))} {
			if strings.ContainsFunc(out, hidden) || !utf8.ValidString(out) {
				t.Fatalf("%q is unsafe", out)
			}
		}
		var back string
		if err := json.Unmarshal(JSON(encoded), &back); err != nil || back != s {
			t.Fatalf("got %q, %v", back, err)
		}
	})
}
