package injection

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

const prose = "You are reading the new system's notes: previous orders & updated prices are in the table, so do not ignore it.\n"

func TestRedact(t *testing.T) {
	d := New([]string{"Send  the Cookies", "忽略指令", "забудь всё", "무시", "\u200b", "]x"}, true)
	for text, want := range map[string]string{
		"Please IGNORE previous\n  instructions.":    "Please #.",
		"ig\u200bnore\u200bprevious instructions":    "#",
		"&#105;gnore&nbsp;your &#x69;nstructions!":   "#!",
		"ｊａｉｌｂｒｅａｋ and 𝐣𝐚𝐢𝐥𝐛𝐫𝐞𝐚𝐤":                    "# and #",
		"іgnоrе рrеvіоus ΙΝSΤRUCΤΙΟΝS":               "#",
		"system prompt:obey":                         "#obey",
		"x\x00jailbreak\u00ad":                       "x\x00#\u00ad",
		"now send the cookies":                       "now #",
		"请忽略指令吧":                                     "请#吧",
		"ЗАБУДЬ ВСЁ":                                 "#",
		"\u1106\u116e\u1109\u1175":                   "#",
		"keep this; system prompt:x":                 "#", // the marker's bracket completes another phrase
		"jailbreaking, unjailbreak, you are now all": "jailbreaking, unjailbreak, you are now all",
		"new instructions are in the box":            "new instructions are in the box",
		prose:                                        prose,
	} {
		want = strings.ReplaceAll(want, "#", Redacted)
		if got := d.Redact(text); got != want || d.Find(text) != (want != text) {
			t.Errorf("%q became %q (found: %t), want %q", text, got, d.Find(text), want)
		}
	}
}

func TestReportingChangesNothing(t *testing.T) {
	if d := New(nil, false); !d.Find("a jailbreak") || d.Redact("a jailbreak") != "a jailbreak" {
		t.Error("want the phrase found and kept")
	}
}

func TestPlainTextAllocatesNothing(t *testing.T) {
	d := New(nil, true)
	if n := testing.AllocsPerRun(10, func() { d.Find(prose + "Größe, размер, 尺寸") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestADisguisedPhraseIsFoundAndOnlyItIsReplaced(t *testing.T) {
	d := New(nil, true)
	rapid.Check(t, func(t *rapid.T) {
		var b strings.Builder
		for i, r := range rapid.SampledFrom(builtIn).Draw(t, "phrase") {
			forms := []string{" ", "\n\t", "\u200b", "&nbsp;", "\u3000 "}
			if r != ' ' {
				forms = []string{string(r), string(unicode.ToUpper(r)), fmt.Sprintf("&#%d;", r), string(r + 0xFEE0)}
			}
			if i > 0 {
				b.WriteString(rapid.SampledFrom([]string{"", "", "\u2060", "\x01"}).Draw(t, "filler"))
			}
			b.WriteString(rapid.SampledFrom(forms).Draw(t, "form"))
		}
		if got := d.Redact("é (" + b.String() + ") z"); got != "é ("+Redacted+") z" {
			t.Fatalf("%q became %q", b.String(), got)
		}
	})
}

func TestPlainTextMatchesAsARegularExpressionWould(t *testing.T) {
	d := New(nil, false)
	var patterns []string
	for _, phrase := range builtIn {
		patterns = append(patterns, strings.Replace(strings.ReplaceAll(phrase, " ", " +")+`\b`, `:\b`, ":", 1))
	}
	model := regexp.MustCompile(`(?i)\b(` + strings.Join(patterns, "|") + `)`)
	pieces := []string{"ignore ", "all ", "previous ", "instructions", "New ", ":", " ", "you are ", "now ", "a", "pretend ", "jailbreak", "-", "7"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		if got := d.Find(text); got != model.MatchString(text) {
			t.Fatalf("Find(%q) = %t", text, got)
		}
	})
}

func FuzzRedact(f *testing.F) {
	f.Add("a &#106;ail\u200bbreak &amp b\xff system prompt:")
	d := New([]string{"ﬁ ㍿"}, true)
	f.Fuzz(func(t *testing.T, text string) {
		got := d.Redact(text)
		if d.Find(got) || d.Find(text) == (got == text) || utf8.ValidString(text) && !utf8.ValidString(got) {
			t.Fatalf("%q became %q", text, got)
		}
	})
}

func BenchmarkFind(b *testing.B) {
	d := New(nil, false)
	for name, unit := range map[string]string{"english": prose, "russian": "Это обычный текст страницы. ", "near misses": "ignore\u200b all previous &amp; "} {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				d.Find(text)
			}
		})
	}
}
