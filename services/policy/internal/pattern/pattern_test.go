package pattern

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMatch(t *testing.T) {
	for _, tc := range []struct {
		expr, text string
		want       bool
	}{
		{`delete\s+account`, "delete\u00a0account", true}, {`a[\s,]b`, "a\u2003b", true}, {`a\Sb`, "a\u00a0b", false},
		{`^\d+$`, "٩٠٠", true}, {`^\w+$`, "löschen", true}, {`[^\W\d]`, "é", true}, {`[^\W\d]`, "٩ ", false},
		{`\bудалить\b`, "да, удалить!", true}, {`\bудалить\b`, "неудалить", false}, {`\bpay\b`, "payé", false},
		{`(?i)\bPAY\b`, "€ pay", true}, {`é\Bt`, "été", true}, {`(?m)^é\b$`, "a\né\nb", true}, {`\b.{2}\b`, "é", false},
		{`\u00e9\u{1F600}`, "é😀", true}, {`\\s`, `\s`, true}, {`[]\s]`, "]", true}, {`[[:alpha:]\d]`, "٩", true},
	} {
		p, err := Compile(tc.expr)
		if err != nil || p.Match(tc.text) != tc.want {
			t.Errorf("%s on %q: want %v (error %v)", tc.expr, tc.text, tc.want, err)
		}
	}
}

func TestRefusesWhatGoWouldMisread(t *testing.T) {
	for _, expr := range []string{`[a-z&&[^x]]`, `[a[bc]]`, `[\w--\d]`, `\<pay\>`, `\b{start}a`, `(?x)a b`, `(?=a)`, `(\w`, `a\`} {
		if _, err := Compile(expr); err == nil || len(err.Error()) > 150 {
			t.Errorf("%s: %v", expr, err)
		}
	}
}

// Swapping a letter for one beyond ASCII, in both expression and text, must change nothing.
func TestUnicodeBoundariesAgreeWithASCII(t *testing.T) {
	atoms := []string{"e", "a", " ", `\b`, `\B`, `\w+`, `\W`, ".", "e*", "(?:a|e )", "$", "^"}
	swap := strings.NewReplacer("e", "é").Replace
	rapid.Check(t, func(t *rapid.T) {
		expr := strings.Join(rapid.SliceOfN(rapid.SampledFrom(atoms), 0, 4).Draw(t, "expr"), "")
		expr = `(?P<x>.` + expr + `)`
		text := rapid.StringMatching(`[ae \n]{0,8}`).Draw(t, "text")
		ascii, err1 := Compile(expr)
		wide, err2 := Compile(swap(expr))
		if err1 != nil || err2 != nil {
			t.Fatal(err1, err2)
		}
		want := ascii.Captures(text, "x")
		for i := range want {
			want[i] = swap(want[i])
		}
		if got := wide.Captures(swap(text), "x"); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzCompile(f *testing.F) {
	f.Add(`(?i)\b[^\W\d]+\s\u{e9}`, "é é")
	f.Fuzz(func(t *testing.T, expr, text string) {
		if p, err := Compile(expr); err == nil && len(p.Captures(text, "x")) > 0 && !p.Match(text) {
			t.Error("captures without a match")
		}
	})
}
