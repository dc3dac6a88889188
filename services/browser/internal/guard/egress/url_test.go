package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// codeOf returns a refusal's code, or "" for no error.
func codeOf(err error) string {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Code
	}
	if err != nil {
		return "not a refusal: " + err.Error()
	}
	return ""
}

// canonicalCases maps a URL to its canonical form or the code of its refusal.
var canonicalCases = map[string]string{
	" HTTPS://Example.COM.:443\r\n":         "https://example.com/",
	"http://example.com:0080/a?b=%zz c#d#e": "http://example.com/a?b=%zz%20c#d%23e",
	"http://example.com:443/?":              "http://example.com:443/?",
	"http://Bücher.example/ü":               "http://xn--bcher-kva.example/%C3%BC",
	"http://faß.example/":                   "http://xn--fa-hia.example/",
	"http://r3---a_b.example/100%":          "http://r3---a_b.example/100%25",
	"http://a.example/x%2Fy|z":              "http://a.example/x%2Fy%7Cz",
	"http://a.example/b/../c/%2E%2e/d/.":    "http://a.example/d/",
	`http://a.example\@b.example/`:          "http://a.example/@b.example/",
	"http://2130706433":                     "http://127.0.0.1/",
	"http://0X7f.1.":                        "http://127.0.0.1/",
	"http://0177.0x.0.01":                   "http://127.0.0.1/",
	"http://１２７。０。０。１":                      "http://127.0.0.1/",
	"http://[0:0::1]:80":                    "http://[::1]/",
	"http://[::FFFF:7f00:1]":                "http://[::ffff:127.0.0.1]/",

	"file:///etc/hosts":          CodeScheme,
	"JavaScript:alert(1)":        CodeScheme,
	"blob:https://a.example/1":   CodeScheme,
	"http://me:secret@a.example": CodeCredentials,
	"http://@a.example":          CodeCredentials,
	"":                           CodeInvalidURL,
	"example.com":                CodeInvalidURL,
	"localhost:3000":             CodeInvalidURL,
	"http:///a":                  CodeInvalidURL,
	"http://a..example":          CodeInvalidURL,
	"http://a.example:65536":     CodeInvalidURL,
	"http://a.example/\nb":       CodeInvalidURL,
	"http://1.2.3.256":           CodeInvalidURL,
	"http://1.2.3.4.5":           CodeInvalidURL,
	"http://08.1":                CodeInvalidURL,
	"http://a.1":                 CodeInvalidURL,
	"http://[fe80::1%25eth0]":    CodeInvalidURL,

	"http://a.example/" + strings.Repeat("x", maxURLBytes): CodeInvalidURL,
}

func TestCanonical(t *testing.T) {
	for raw, want := range canonicalCases {
		u, err := Canonical(raw)
		got := codeOf(err)
		if err == nil {
			got = u.String()
		} else if strings.Contains(err.Error(), "secret") {
			t.Errorf("the error repeats a password: %v", err)
		}
		if got != want {
			t.Errorf("Canonical(%.80q) = %q, want %q", raw, got, want)
		}
	}
}

func TestEverySpellingOfAnIPv4AddressIsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Uint32().Draw(t, "address")
		base := rapid.SampledFrom([]string{"%d", "0%o", "0x%x", "0X00%X"})
		leading := rapid.IntRange(0, 3).Draw(t, "leading bytes")
		host := ""
		for i := range leading {
			host += fmt.Sprintf(base.Draw(t, "base")+".", byte(n>>(24-8*i)))
		}
		host += fmt.Sprintf(base.Draw(t, "base"), n<<(8*leading)>>(8*leading))
		want := netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}).String()
		if u, err := Canonical("http://" + host); err != nil || u.Host != want {
			t.Fatalf("%s gave %v, %v; want %s", host, u, err, want)
		}
	})
}

func FuzzCanonical(f *testing.F) {
	for raw := range canonicalCases {
		f.Add(raw[:min(len(raw), 100)])
	}
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := Canonical(raw)
		if err != nil {
			if strings.HasPrefix(codeOf(err), "not a refusal") {
				t.Fatal(err)
			}
			return
		}
		if plain, err := url.Parse(u.String()); err != nil || plain.Host != u.Host || plain.Host == "" || plain.User != nil {
			t.Fatalf("%q reads back as %v, %v", u, plain, err)
		}
		if again, err := Canonical(u.String()); err != nil || again.String() != u.String() {
			t.Fatalf("%q is not stable: %v, %v", u, again, err)
		}
	})
}
