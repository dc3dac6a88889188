package leaving

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

const home, other = "home.test", "other.test"

func newValues(t testing.TB) *Values {
	masker, err := mask.New(nil)
	testkit.Must(t, err)
	return New(masker)
}

// typed returns values of which some have been typed into password fields on the home site.
func typed(t testing.TB, texts ...string) *Values {
	v := newValues(t)
	for _, text := range texts {
		entry, err := v.Typed("", text, true)
		testkit.Must(t, err)
		v.Enter(entry, home)
	}
	return v
}

func gzipped(s string) string {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	_, _ = z.Write([]byte(s))
	_ = z.Close()
	return out.String()
}

var encoders = []func(string) string{
	func(s string) string { return "a=1&v=" + url.QueryEscape(s) + "&b=2" },
	func(s string) string { return "/a/" + url.PathEscape(s) },
	func(s string) string {
		text, _ := json.Marshal(map[string]string{"v": s})
		return string(text)
	},
	func(s string) string { return "<v>" + html.EscapeString(s) + "</v>" },
	func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	func(s string) string { return "/p/" + base64.RawURLEncoding.EncodeToString([]byte(s)) + ".gif" },
	func(s string) string { return "v=" + hex.EncodeToString([]byte(s)) },
	func(s string) string { return base64.StdEncoding.EncodeToString([]byte(gzipped(s))) },
}

func TestAValueIsFoundUnderAnyTwoEncodings(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		value := rapid.StringMatching(`[a-z]{4}[0-9]{2}[ -~é]{0,12}`).Draw(rt, "value")
		text := value
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(encoders)-1), 0, 2).Draw(rt, "encoders") {
			text = encoders[i](text)
		}
		if rapid.Bool().Draw(rt, "gzip") {
			text = gzipped(text)
		}
		v := typed(t, value)
		if v.To(other, home, text) == nil || v.To(home, home, text) != nil {
			rt.Fatalf("%q in %q: to another site %v, to its own %v", value, text, v.To(other, home, text), v.To(home, home, text))
		}
	})
}

func TestSpellings(t *testing.T) {
	v := typed(t, "4242 4242 4242 4242", "Kim@Example.com", "+1 415-555-0132", "admin", "559021")
	for text, leaves := range map[string]bool{
		"n=4242-4242-4242-4242": true, "/4242424242424242/": true, "KIM%40EXAMPLE.COM": true, "k\x00i\x00m\x00@\x00e\x00x\x00a\x00m\x00p\x00l\x00e\x00.\x00c\x00o\x00m\x00": true,
		"tel=(415)+555+0132": true, "u=a&p=admin": true, `{"code":559021}`: true, "Basic " + base64.StdEncoding.EncodeToString([]byte("kim:admin")): true,
		"last4=4242": false, "https://kim.example.com/": false, "/admin/app.js": false, "role=administrator": false, "t=1755902100": false,
	} {
		if got := v.To(other, home, text); (got != nil) != leaves {
			t.Errorf("%q: %v", text, got)
		}
	}
}

func TestWhereAValueBelongs(t *testing.T) {
	v := newValues(t)
	v.masker.Text("kim@example.com", home)
	if v.To(other, home, "kim@example.com") != nil {
		t.Error("a value that was never entered is followed")
	}
	for _, halves := range [][2]string{{"", "KIM@example.com"}, {"kim@example.c", "om"}} {
		entry, _ := v.Typed(halves[0], halves[1], false)
		if v.Foreign(entry, other) == nil || v.Foreign(entry, home) != nil {
			t.Errorf("%q belongs to the wrong site", halves)
		}
		v.Enter(entry, home)
	}
	own, _ := v.Typed("", "own@example.org", false)
	v.Enter(own, home)
	if v.Foreign(own, other) != nil || v.To(other, home, "own@example.org") == nil {
		t.Error("the agent's own address may be typed anywhere, and no page may pass it on")
	}
	v.masker.Text("kim@example.com", other)
	found := v.To(other, home, "kim@example.com")
	if found == nil || v.To(other, other, "kim@example.com") != nil {
		t.Error("a site that shows a value may have it only from its own tab")
	}
	v.Allow(found)
	if v.Still(found) != nil || v.To(other, home, "kim@example.com") != nil || v.To("third.test", home, "kim@example.com") == nil {
		t.Error("an approval is for one site")
	}
}

func TestAURLKeepsWhatHoldsNoValue(t *testing.T) {
	v := typed(t, "4242 4242 4242 4242")
	packed := hex.EncodeToString([]byte("4242424242424242"))
	const want = "https://[CARD_1].b.test:8/x/[CARD_1]?a=1&v=[CARD_1]"
	if got := v.HideInURL(strings.ReplaceAll(want, "[CARD_1]", packed)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestValuesAreLimited(t *testing.T) {
	v := newValues(t)
	for i := range MaxValues + 1 {
		if _, err := v.Secret("a", fmt.Sprint("value", i), nil); errors.Is(err, ErrFull) != (i == MaxValues) {
			t.Fatalf("value %d: %v", i, err)
		}
	}
}

func FuzzAValueIsFoundBesideAnything(f *testing.F) {
	for _, seed := range []string{"%", `\u00`, "&#x;", gzipped("a"), "H4sIAAAA", "\x78\x9c\xff"} {
		f.Add(seed)
	}
	v := typed(f, "kim@example.com")
	f.Fuzz(func(t *testing.T, noise string) {
		if v.To(other, home, noise+" kim%40example.com "+noise) == nil {
			t.Error("it is not found")
		}
	})
}

func BenchmarkSearch(b *testing.B) {
	for name, v := range map[string]*Values{"nothing entered": typed(b), "two values": typed(b, "kim@example.com", "4242 4242 4242 4242")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				v.To(other, home, "https://cdn.other.test/assets/app.3f9a1c77d2.js?v=20240611", "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)")
			}
		})
	}
}
